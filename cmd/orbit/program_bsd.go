//go:build unix && !linux

package main

import "syscall"

// dieWithWorker does nothing: macOS has no signal for the death of a parent.
func dieWithWorker(*syscall.SysProcAttr) {}
