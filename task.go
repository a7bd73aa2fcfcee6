package orbit

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/orbit-tasks/orbit/internal/jsonx"
)

// State is where a task is in its life.
type State string

// A task is pending, running or needs review, and ends succeeded, failed or cancelled.
const (
	StatePending     State = "pending"
	StateRunning     State = "running"
	StateNeedsReview State = "needs_review"
	StateSucceeded   State = "succeeded"
	StateFailed      State = "failed"
	StateCancelled   State = "cancelled"
)

// States lists every state in life order.
func States() []State {
	return []State{StatePending, StateRunning, StateNeedsReview, StateSucceeded, StateFailed, StateCancelled}
}

// Ended reports whether the state is final.
func (s State) Ended() bool { return s == StateSucceeded || s == StateFailed || s == StateCancelled }

// Settled reports whether the task has ended or needs review: waiting longer changes nothing.
func (s State) Settled() bool { return s.Ended() || s == StateNeedsReview }

// Obstacle is what a pending task is waiting for.
type Obstacle string

// What can keep a pending task from running.
const (
	WaitingForTime       Obstacle = "time"
	WaitingForDependency Obstacle = "dependency"
	WaitingForKey        Obstacle = "key"
	WaitingForLimit      Obstacle = "limit"
	WaitingForPause      Obstacle = "pause"
	WaitingForWorker     Obstacle = "worker"
)

// Obstacles lists every obstacle.
func Obstacles() []Obstacle {
	return []Obstacle{WaitingForTime, WaitingForDependency, WaitingForKey, WaitingForLimit, WaitingForPause, WaitingForWorker}
}

// KeyPrefix goes before an idempotency key, to name a task in After before its id is known.
const KeyPrefix = "key:"

// LostPolicy says what follows an attempt whose outcome nobody confirmed.
type LostPolicy string

const (
	// LostRetry runs the task again. It is the default: the handler is safe to repeat.
	LostRetry LostPolicy = "retry"
	// LostReview holds the task until someone checks the outside world and resolves it.
	LostReview LostPolicy = "review"
)

// TaskRequest is a task as it is submitted. Only Type is required.
type TaskRequest struct {
	Type           string            `json:"type"`
	Payload        json.RawMessage   `json:"payload,omitzero"`
	IdempotencyKey string            `json:"idempotency_key,omitzero" doc:"The same key and content returns the first task."`
	SerialKey      string            `json:"serial_key,omitzero" doc:"Tasks with one key run one at a time, in order."`
	BusinessKey    string            `json:"business_key,omitzero" doc:"Your own reference, for search and in events."`
	Labels         map[string]string `json:"labels,omitempty"`
	Priority       int               `json:"priority,omitzero" doc:"Higher runs first; -1000 to 1000."`
	RunAt          time.Time         `json:"run_at,omitzero"`
	Delay          Duration          `json:"delay,omitzero"`
	MaxAttempts    *int              `json:"max_attempts,omitzero" doc:"10 by default."`
	Timeout        *Duration         `json:"timeout,omitzero" doc:"For each attempt; 1h by default."`
	OnLost         LostPolicy        `json:"on_lost,omitzero" enum:"retry,review"`
	After          []string          `json:"after,omitempty" doc:"Tasks of the queue that must end first: ids, or key: and an idempotency key, as of the same batch."`
	RunAnyway      bool              `json:"run_anyway,omitzero" doc:"Run even if a task in after fails or is cancelled."`
	Group          string            `json:"group,omitzero" doc:"Groups, such as customers, take turns and have limits of their own."`
	UniqueKey      string            `json:"unique_key,omitzero" doc:"While an unfinished task has this key, it is returned as a duplicate."`
	Debounce       Duration          `json:"debounce,omitzero" doc:"With unique_key: wait this long, and replace that task if it has not started."`
	Deadline       time.Time         `json:"deadline,omitzero" doc:"Cancel the task if it has not started by then."`
	StartWithin    Duration          `json:"start_within,omitzero" doc:"A deadline, counted from when the task's time comes."`
	Queue          string            `json:"queue,omitzero" doc:"In a follow-up: another queue of the app."`
	Trace          string            `json:"traceparent,omitzero" doc:"A W3C trace context, passed on to the worker and in events."`
}

// Task is a stored task at one moment.
type Task struct {
	ID              string                     `json:"id"`
	Queue           string                     `json:"queue"`
	Type            string                     `json:"type"`
	State           State                      `json:"state" enum:"pending,running,needs_review,succeeded,failed,cancelled"`
	Version         int64                      `json:"version" doc:"Rises with each change other than a heartbeat."`
	Attempt         int                        `json:"attempt" doc:"0 before the first."`
	WaitingFor      Obstacle                   `json:"waiting_for,omitzero" msg:",omitempty" enum:"time,dependency,key,limit,pause,worker"`
	BlockedBy       string                     `json:"blocked_by,omitzero" msg:",omitempty" doc:"The task that this one is waiting for."`
	Payload         json.RawMessage            `json:"payload,omitzero" msg:",omitempty"`
	IdempotencyKey  string                     `json:"idempotency_key,omitzero" msg:",omitempty"`
	SerialKey       string                     `json:"serial_key,omitzero" msg:",omitempty"`
	BusinessKey     string                     `json:"business_key,omitzero" msg:",omitempty"`
	Labels          map[string]string          `json:"labels"`
	Priority        int                        `json:"priority"`
	MaxAttempts     int                        `json:"max_attempts"`
	Timeout         Duration                   `json:"timeout"`
	OnLost          LostPolicy                 `json:"on_lost" enum:"retry,review"`
	After           []string                   `json:"after,omitempty" msg:",omitempty"`
	RunAnyway       bool                       `json:"run_anyway,omitzero" msg:",omitempty"`
	Group           string                     `json:"group,omitzero" msg:",omitempty"`
	UniqueKey       string                     `json:"unique_key,omitzero" msg:",omitempty"`
	Deadline        time.Time                  `json:"deadline,omitzero" msg:",omitempty"`
	Schedule        string                     `json:"schedule,omitzero" msg:",omitempty" doc:"The schedule that made it."`
	ScheduledFor    time.Time                  `json:"scheduled_for,omitzero" msg:",omitempty" doc:"The time of that schedule's tick."`
	Trace           string                     `json:"traceparent,omitzero" msg:",omitempty"`
	Result          json.RawMessage            `json:"result,omitzero" msg:",omitempty"`
	Error           string                     `json:"error,omitzero" msg:",omitempty" doc:"Why the last attempt, or the task, did not succeed."`
	Progress        json.RawMessage            `json:"progress,omitzero" msg:",omitempty"`
	Checkpoint      json.RawMessage            `json:"checkpoint,omitzero" msg:",omitempty"`
	Steps           map[string]json.RawMessage `json:"steps,omitempty" msg:",omitempty" doc:"The results of its finished steps."`
	ReviewSince     time.Time                  `json:"review_since,omitzero" msg:",omitempty"`
	Blocks          int64                      `json:"blocks,omitzero" msg:",omitempty" doc:"For a task that needs review: how many wait for its key or run after it."`
	CancelRequested bool                       `json:"cancel_requested,omitzero" msg:",omitempty"`
	Worker          string                     `json:"worker,omitzero" msg:",omitempty" doc:"The worker of the last attempt."`
	SubmittedBy     string                     `json:"submitted_by" doc:"The name of the credential."`
	CreatedAt       time.Time                  `json:"created_at"`
	RunAt           time.Time                  `json:"run_at,omitzero" msg:",omitempty" doc:"When a delayed task or a retry is due."`
	StartedAt       time.Time                  `json:"started_at,omitzero" msg:",omitempty" doc:"The start of the last attempt."`
	EndedAt         time.Time                  `json:"ended_at,omitzero" msg:",omitempty"`
	Duplicate       bool                       `json:"duplicate,omitzero" msg:",omitempty" doc:"In the reply to a submit: the task was already there."`
}

// DecodeResult stores the result of a succeeded task in v. In any other state it is an error.
func (t *Task) DecodeResult(v any) error {
	if t.State != StateSucceeded {
		return CodeWrongState.Errorf("task %s has no result: it is %s (%q)", t.ID, t.State, t.Error)
	}
	if err := jsonx.DecodeUser(t.Result, v); err != nil {
		return fmt.Errorf("result of task %s: %w", t.ID, err)
	}
	return nil
}

// SubmitResult is the answer for one item of a batch: a task, or why there is none.
type SubmitResult struct {
	Task  *Task  `json:"task,omitzero" msg:",omitempty"`
	Error *Error `json:"error,omitzero" msg:",omitempty"`
}

// BatchResults answers a batch, item by item.
type BatchResults struct {
	Results []SubmitResult `json:"results"`
}

// KeyState is the value kept for a serial key.
type KeyState struct {
	Key     string          `json:"key"`
	Value   json.RawMessage `json:"key_state"`
	Version int64           `json:"version" doc:"Rises with each change."`
}
