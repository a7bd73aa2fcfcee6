package orbit

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/orbit-tasks/orbit/internal/jsonx"
)

// Job is an attempt with its payload decoded.
type Job[P any] struct {
	Payload P
	*Attempt
}

// Attempt is one run of a task by a handler. Only Progress may be called concurrently.
type Attempt struct {
	Task *Task
	// Fence is higher than that of every earlier attempt in the queue. Pass it to an outside system,
	// and let that refuse a write with a lower one than it has seen.
	Fence int64

	receipt  string
	keyState []byte
	success  Success
	holding  *holding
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
	data, err := encodeItem(Report{Heartbeat: &Heartbeat{Receipt: a.receipt, Checkpoint: value}})
	if err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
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
	}
	a.Task.Checkpoint = value
	return nil
}

// LastCheckpoint stores the newest checkpoint in v. If there is none, v is left as it is.
func (a *Attempt) LastCheckpoint(v any) error { return decodeUnlessNull(a.Task.Checkpoint, v) }
