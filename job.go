package orbit

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/orbit-tasks/orbit/internal/jsonx"
)

// Job is an attempt with its payload decoded.
type Job[P any] struct {
	Payload P
	*Attempt
}

// Attempt is one run of a task by a handler. Only Progress and Step may be called concurrently.
type Attempt struct {
	Task *Task
	// Fence is higher than that of every earlier attempt in the queue. Pass it to an outside system,
	// and let that refuse a write with a lower one than it has seen.
	Fence int64

	receipt      string
	keyState     []byte
	success      Success
	holding      *holding
	client       *Client
	dependencies []Dependency
	stepsMu      sync.Mutex
	stepsBegun   map[string]bool
	// progress is the newest that no heartbeat has carried yet.
	progress atomic.Pointer[[]byte]
}

// KeyState stores the state of the task's serial key in v. If the key has none, v is left as it is.
func (a *Attempt) KeyState(v any) error { return decodeUnlessNull(a.keyState, v) }

func decodeUnlessNull(data []byte, v any) error {
	if jsonx.IsNull(jsonx.OrNull(data)) {
		return nil
	}
	return jsonx.DecodeUser(data, v)
}

// SetKeyState replaces the key's state if, and only if, this attempt succeeds. nil deletes it.
func (a *Attempt) SetKeyState(v any) error {
	if a.Task.SerialKey == "" {
		return Permanent(CodeInvalid.Errorf("the task has no serial key to keep a state under"))
	}
	data, err := encodeValue("key_state", v)
	if err == nil {
		a.keyState, a.success.KeyState = data, data
	}
	return err
}

// FollowUp submits a task if, and only if, this attempt succeeds. The token needs the submit scope.
func (a *Attempt) FollowUp(taskType string, payload any, options ...TaskOption) error {
	request, err := NewTask(taskType, payload, options...)
	if err == nil {
		a.success.FollowUps = append(a.success.FollowUps, request)
	}
	return err
}

// Progress shows v on the task. It does not wait, and a newer value may replace one not yet sent.
func (a *Attempt) Progress(v any) error {
	data, err := encodeValue("progress", v)
	if err != nil {
		return err
	}
	if len(data) > MaxProgressBytes || jsonx.Deeper(data, MaxDepth) {
		return CodeTooLarge.Errorf("progress must be at most %d bytes and %d levels deep", MaxProgressBytes, MaxDepth)
	}
	a.progress.Store(&data)
	a.holding.renew()
	return nil
}

func (a *Attempt) heartbeat() []byte {
	heartbeat := &Heartbeat{Receipt: a.receipt}
	if progress := a.progress.Swap(nil); progress != nil {
		heartbeat.Progress = *progress
	}
	data, _ := jsonx.Encode(Report{Heartbeat: heartbeat}) // Its parts are checked.
	return data
}

// flushProgress sends the last progress ahead of the outcome.
func (a *Attempt) flushProgress() {
	if a.progress.Load() != nil {
		a.holding.send(&report{data: a.heartbeat(), answered: func(Answer, time.Time) {}})
	}
}

// Checkpoint stores v for later attempts, and returns once that is durable.
func (a *Attempt) Checkpoint(ctx context.Context, v any) error {
	value, err := encodeValue("checkpoint", v)
	if err != nil {
		return err
	}
	if err := a.save(ctx, &Heartbeat{Receipt: a.receipt, Checkpoint: value}); err != nil {
		return err
	}
	a.Task.Checkpoint = value
	return nil
}

// save sends a heartbeat and waits for its commit. It is sent even if ctx has ended: what it records has happened.
func (a *Attempt) save(ctx context.Context, heartbeat *Heartbeat) error {
	data, err := encodeItem(Report{Heartbeat: heartbeat})
	if err != nil {
		return err
	}
	answered := make(chan *Error, 1)
	a.holding.send(&report{data: data, answered: func(answer Answer, _ time.Time) { answered <- answer.Error }})
	select {
	case <-ctx.Done():
		return ctx.Err()
	case refusal := <-answered:
		if refusal != nil {
			return refusal
		}
		return nil
	}
}

// Dependencies returns how the tasks in After ended. Results too large for the lease are read now,
// which needs the read scope.
func (a *Attempt) Dependencies(ctx context.Context) ([]Dependency, error) {
	for i := range a.dependencies {
		if dependency := &a.dependencies[i]; dependency.Omitted {
			task, err := a.client.Task(ctx, dependency.TaskID)
			if err != nil {
				return nil, err
			}
			*dependency = Dependency{TaskID: task.ID, Type: task.Type, State: task.State, Result: task.Result, Error: task.Error}
		}
	}
	return a.dependencies, nil
}

// DecodeResult stores the result of a dependency that succeeded in v. In any other state it is an error.
func (d *Dependency) DecodeResult(v any) error {
	return (&Task{ID: d.TaskID, State: d.State, Result: d.Result, Error: d.Error}).DecodeResult(v)
}

// LastCheckpoint stores the newest checkpoint in v. If there is none, v is left as it is.
func (a *Attempt) LastCheckpoint(v any) error { return decodeUnlessNull(a.Task.Checkpoint, v) }
