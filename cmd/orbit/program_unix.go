//go:build unix

package main

import (
	"context"
	"os/exec"
	"runtime"
	"syscall"
)

// runWithChildren runs a command in a process group of its own. A Ctrl-C at the terminal then
// reaches only the worker, and the end of ctx reaches all that the command started.
func runWithChildren(ctx context.Context, command *exec.Cmd) error {
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	dieWithWorker(command.SysProcAttr)
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGTERM) }
	// For dieWithWorker the parent is this thread, so it must outlive the command.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err := command.Run()
	if command.Process != nil && ctx.Err() != nil {
		_ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL) // Usually none is left.
	}
	return err
}
