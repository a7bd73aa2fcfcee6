package faults

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/orbit-tasks/orbit/internal/testdb"
)

// Process is a program that a test runs, signals and restarts. It is killed when the test ends,
// and the end of its output is shown if the test failed. Use it from one goroutine.
type Process struct {
	// Program, Args and Env may be changed between runs. Env is added to the test's environment,
	// less its ORBIT_ settings.
	Program   string
	Args, Env []string

	t       testing.TB
	log     string
	command *exec.Cmd
	exited  chan struct{}
}

// Start runs a program.
func Start(t testing.TB, program string, args, env []string) *Process {
	t.Helper()
	if freezeSignal == nil {
		testdb.Skip(t, "tests that signal processes need Linux")
	}
	p := &Process{Program: program, Args: args, Env: env, t: t, log: filepath.Join(t.TempDir(), "output")}
	p.Restart()
	t.Cleanup(func() {
		p.Kill()
		if output := p.Output(); t.Failed() && output != "" {
			t.Logf("%s %q wrote:\n%s", filepath.Base(p.Program), p.Args, output[max(0, len(output)-3000):])
		}
	})
	return p
}

// Restart kills the process if it is running, and starts it again.
func (p *Process) Restart() {
	p.t.Helper()
	p.Kill()
	log, err := os.OpenFile(p.log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		p.t.Fatal(err)
	}
	defer func() { _ = log.Close() }()
	command, exited := exec.CommandContext(context.Background(), p.Program, p.Args...), make(chan struct{})
	command.Env = append(slices.DeleteFunc(os.Environ(), func(setting string) bool { return strings.HasPrefix(setting, "ORBIT_") }), p.Env...)
	command.Stdout, command.Stderr, command.SysProcAttr = log, log, processSettings()
	if err := command.Start(); err != nil {
		p.t.Fatal(err)
	}
	p.command, p.exited = command, exited
	go func() { _ = command.Wait(); close(exited) }()
}

// Pid is the id of the latest run.
func (p *Process) Pid() int { return p.command.Process.Pid }

// Running reports whether the latest run has not exited.
func (p *Process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// Signal sends a signal, unless the process has exited.
func (p *Process) Signal(signal os.Signal) { _ = p.command.Process.Signal(signal) }

// Kill sends SIGKILL and waits for the exit.
func (p *Process) Kill() {
	if p.command != nil {
		p.Signal(os.Kill)
		<-p.exited
	}
}

// Freeze sends SIGSTOP.
func (p *Process) Freeze() { p.Signal(freezeSignal) }

// Thaw sends SIGCONT.
func (p *Process) Thaw() { p.Signal(thawSignal) }

// Terminate sends SIGTERM and returns the exit status.
func (p *Process) Terminate() int {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	return p.Wait()
}

// Wait returns the exit status, which is -1 after death by a signal.
func (p *Process) Wait() int {
	p.t.Helper()
	Await(p.t, filepath.Base(p.Program)+" to exit", p.exited)
	return p.command.ProcessState.ExitCode()
}

// Output is what all runs have written to standard output and standard error.
func (p *Process) Output() string {
	output, _ := os.ReadFile(p.log)
	return string(output)
}

// AwaitOutput waits until the output holds a text.
func (p *Process) AwaitOutput(text string) {
	p.t.Helper()
	Eventually(p.t, "the output "+text, func() bool { return strings.Contains(p.Output(), text) })
}
