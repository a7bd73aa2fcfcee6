//go:build !linux

package testdb

import "syscall"

func processSettings() *syscall.SysProcAttr { return nil }

func giveAway(string) error { return nil }
