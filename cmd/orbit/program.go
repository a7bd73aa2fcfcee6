package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/cli"
	"github.com/orbit-tasks/orbit/internal/jsonx"
)

const (
	// killDelay is how long a program has to end after it is told to, and its children to close its output.
	killDelay = 5 * time.Second
	// errorTailBytes is how much of standard error a failed attempt keeps.
	errorTailBytes = 4 << 10
)

// program runs a command as the handler of a task.
type program struct {
	args                    []string
	jsonResult, textPayload bool
}

func (p *program) run(ctx context.Context, job *orbit.Job[json.RawMessage]) (json.RawMessage, error) {
	command := exec.CommandContext(ctx, p.args[0], p.args[1:]...)
	command.Stdin = bytes.NewReader(job.Payload)
	if p.textPayload {
		command.Stdin = strings.NewReader(cli.Plain(job.Payload))
	}
	stdout, stderr := &tail{limit: orbit.MaxValueBytes}, &tail{limit: errorTailBytes}
	command.Stdout, command.Stderr, command.WaitDelay = stdout, stderr, killDelay
	files, err := writeTaskFiles(ctx, job.Attempt)
	defer files.remove()
	if err != nil {
		return nil, err
	}
	command.Env = append(os.Environ(), taskEnvironment(job.Attempt, files)...)

	err = runWithChildren(ctx, command)
	if command.ProcessState == nil {
		return nil, err
	}
	if !command.ProcessState.Success() {
		return nil, programFailure(ctx, command.ProcessState, stderr)
	}
	result, err := p.result(stdout)
	if err == nil && files.state != "" {
		err = readKeyState(job.Attempt, files.state)
	}
	if err != nil {
		// The work is done, so another attempt would repeat it and "failed" would be untrue.
		return nil, orbit.Permanent(orbit.Unknown(fmt.Errorf("the program exited with status 0, but %w", err)))
	}
	return result, nil
}

func programFailure(ctx context.Context, state *os.ProcessState, stderr *tail) error {
	text := state.String()
	if said := strings.TrimSpace(strings.ToValidUTF8(string(stderr.bytes()), "\uFFFD")); said != "" {
		text += ": " + said
	}
	// If the signal was this worker's own, the SDK judges the attempt by why its context ended.
	if !state.Exited() && ctx.Err() == nil {
		return orbit.Unknown(errors.New(text))
	}
	return errors.New(text)
}

func (p *program) result(stdout *tail) (json.RawMessage, error) {
	output := stdout.bytes()
	switch {
	case stdout.written > orbit.MaxValueBytes:
		return nil, fmt.Errorf("it printed %d bytes and the limit of a result is %d; store them elsewhere and print a reference", stdout.written, orbit.MaxValueBytes)
	case p.jsonResult:
		return checkedJSON("its output", output)
	case !utf8.Valid(output):
		return nil, errors.New("its output is not UTF-8 text; have it print Base64, or a reference to a file")
	}
	return jsonx.EncodeUser(string(output))
}

// checkedJSON returns the one JSON value that a program wrote. Nothing at all is null.
func checkedJSON(what string, data []byte) (json.RawMessage, error) {
	data = jsonx.OrNull(bytes.TrimSpace(jsonx.TrimBOM(data)))
	if err := jsonx.Check(data); err != nil {
		return nil, fmt.Errorf("%s is not one JSON value (%w): %.200q", what, err, data)
	}
	return data, nil
}

// tail is a writer that keeps the last bytes written to it.
type tail struct {
	limit   int
	written int64
	data    []byte
}

func (t *tail) Write(data []byte) (int, error) {
	t.written += int64(len(data))
	if t.data = append(t.data, data...); len(t.data) > 2*t.limit {
		t.data = append(t.data[:0], t.bytes()...)
	}
	return len(data), nil
}

func (t *tail) bytes() []byte { return t.data[max(0, len(t.data)-t.limit):] }
