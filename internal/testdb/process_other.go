//go:build !linux

package testdb

import "syscall"

func processSettings() *syscall.SysProcAttr { return nil }

func giveAway(string) error { return nil }

// killPostgres has the server end its children, with no checkpoint.
func (s *Server) killPostgres() { _ = s.process.Process.Signal(syscall.SIGQUIT) }
