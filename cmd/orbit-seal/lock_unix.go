//go:build unix

package main

import (
	"os"

	"golang.org/x/sys/unix"
)

// lockDirectory makes the signers on one machine take turns, where the file system has locks.
func lockDirectory(directory *os.File) { _ = unix.Flock(int(directory.Fd()), unix.LOCK_EX) }
