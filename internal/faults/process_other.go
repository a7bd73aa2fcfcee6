//go:build !linux

package faults

import (
	"os"
	"syscall"
)

var freezeSignal, thawSignal os.Signal

func processSettings() *syscall.SysProcAttr { return nil }
