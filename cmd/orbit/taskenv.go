package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/jsonx"
)

// taskEnvironment is what a program is told of its task, beside the payload.
func taskEnvironment(attempt *orbit.Attempt, files taskFiles) (variables []string) {
	task := attempt.Task
	for name, value := range map[string]string{
		"ID": task.ID, "QUEUE": task.Queue, "TYPE": task.Type,
		"ATTEMPT": strconv.Itoa(task.Attempt), "FENCE": strconv.FormatInt(attempt.Fence, 10),
		"IDEMPOTENCY_KEY": task.IdempotencyKey, "SERIAL_KEY": task.SerialKey, "BUSINESS_KEY": task.BusinessKey,
		"GROUP": task.Group, "STATE_FILE": files.state, "DEPENDENCIES_FILE": files.dependencies,
	} {
		// No environment can hold a NUL.
		variables = append(variables, "ORBIT_TASK_"+name+"="+strings.ReplaceAll(value, "\x00", `\0`))
	}
	return variables
}

func keyStateOf(attempt *orbit.Attempt) (state json.RawMessage, err error) {
	err = attempt.KeyState(&state)
	return jsonx.OrNull(state), err
}

// taskFiles is the paths of what is too large for the environment. Each may be empty.
type taskFiles struct{ state, dependencies string }

func writeTaskFiles(ctx context.Context, attempt *orbit.Attempt) (files taskFiles, err error) {
	if attempt.Task.SerialKey != "" {
		state, err := keyStateOf(attempt)
		if err != nil {
			return files, err
		}
		if files.state, err = writeTemporary(state); err != nil {
			return files, err
		}
	}
	dependencies, err := attempt.Dependencies(ctx)
	if err == nil && len(dependencies) > 0 {
		files.dependencies, err = writeTemporary(dependencies)
	}
	return files, err
}

func writeTemporary[T any](value T) (path string, err error) {
	file, err := os.CreateTemp("", "orbit-task-*.json")
	if err != nil {
		return "", err
	}
	return file.Name(), errors.Join(jsonx.Write(file, value), file.Close())
}

func (f taskFiles) remove() {
	for _, path := range []string{f.state, f.dependencies} {
		if path != "" {
			_ = os.Remove(path)
		}
	}
}

func readKeyState(attempt *orbit.Attempt, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("its state file cannot be read: %w", err)
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, orbit.MaxValueBytes+1))
	switch {
	case err != nil:
		return fmt.Errorf("its state file cannot be read: %w", err)
	case len(data) > orbit.MaxValueBytes:
		return fmt.Errorf("its state file is past the limit of %d bytes", orbit.MaxValueBytes)
	case len(bytes.TrimSpace(data)) == 0:
		// A shell's "cmd < file > file" leaves it so, and the state must not be lost to that.
		return errors.New("its state file is empty; write null there to delete the state")
	}
	state, err := checkedJSON("its state file", data)
	if err != nil {
		return err
	}
	if before, err := keyStateOf(attempt); err != nil || bytes.Equal(before, state) {
		return err
	}
	return attempt.SetKeyState(state)
}
