package main

import (
	"context"
	"os/exec"
)

// runWithChildren runs a command. Windows has no SIGTERM: the end of ctx kills the command alone.
func runWithChildren(_ context.Context, command *exec.Cmd) error { return command.Run() }
