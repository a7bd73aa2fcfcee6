//go:build unix

package main

import (
	"os"
	"syscall"
)

const canFreeze = true

func freeze(process *os.Process) { _ = process.Signal(syscall.SIGSTOP) }

func thaw(process *os.Process) { _ = process.Signal(syscall.SIGCONT) }
