package orbit

import "time"

// TaskOption sets one field of a task.
type TaskOption func(*TaskRequest)

// IdempotencyKey makes a repeated submit return the first task, even from another process.
func IdempotencyKey(key string) TaskOption { return func(r *TaskRequest) { r.IdempotencyKey = key } }

// SerialKey makes tasks with the same key run one at a time, in order, and share a key state.
func SerialKey(key string) TaskOption { return func(r *TaskRequest) { r.SerialKey = key } }

// BusinessKey attaches your own reference, for search and in events.
func BusinessKey(key string) TaskOption { return func(r *TaskRequest) { r.BusinessKey = key } }

// Label attaches a name and value to search by.
func Label(name, value string) TaskOption {
	return func(r *TaskRequest) {
		if r.Labels == nil {
			r.Labels = map[string]string{}
		}
		r.Labels[name] = value
	}
}

// Priority lets a task pass those with a lower one. The default is 0.
func Priority(priority int) TaskOption { return func(r *TaskRequest) { r.Priority = priority } }

// RunAt holds a task until a time on the database's clock.
func RunAt(at time.Time) TaskOption { return func(r *TaskRequest) { r.RunAt = at } }

// Delay holds a task for a while.
func Delay(delay time.Duration) TaskOption { return func(r *TaskRequest) { r.Delay = Duration(delay) } }

// MaxAttempts bounds a task's attempts. The default is 10.
func MaxAttempts(count int) TaskOption { return func(r *TaskRequest) { r.MaxAttempts = &count } }

// Timeout bounds each attempt. The default is an hour.
func Timeout(limit time.Duration) TaskOption {
	return func(r *TaskRequest) { r.Timeout = new(Duration(limit)) }
}

// OnLost says what follows an attempt whose outcome nobody confirmed.
func OnLost(policy LostPolicy) TaskOption { return func(r *TaskRequest) { r.OnLost = policy } }

// After holds a task until others of its queue have succeeded. Each is a task's id, or [KeyPrefix]
// and its idempotency key. If one fails or is cancelled, so is this task, unless it has [RunAnyway].
func After(tasks ...string) TaskOption {
	return func(r *TaskRequest) { r.After = append(r.After, tasks...) }
}

// RunAnyway runs a task once those in [After] have ended, however they did.
func RunAnyway() TaskOption { return func(r *TaskRequest) { r.RunAnyway = true } }

// Group puts a task in a group, such as a customer. Groups take turns, and can be limited.
func Group(name string) TaskOption { return func(r *TaskRequest) { r.Group = name } }

// UniqueKey makes a submit return the unfinished task with this key, if there is one.
func UniqueKey(key string) TaskOption { return func(r *TaskRequest) { r.UniqueKey = key } }

// Debounce delays a task, and has it replace the one with its [UniqueKey] if that has not started.
func Debounce(quiet time.Duration) TaskOption {
	return func(r *TaskRequest) { r.Debounce = Duration(quiet) }
}

// Deadline cancels a task that has not started by a time.
func Deadline(at time.Time) TaskOption { return func(r *TaskRequest) { r.Deadline = at } }

// StartWithin cancels a task that has not started this long after its time came.
func StartWithin(limit time.Duration) TaskOption {
	return func(r *TaskRequest) { r.StartWithin = Duration(limit) }
}

// InQueue sends a follow-up to another queue of the app.
func InQueue(name string) TaskOption { return func(r *TaskRequest) { r.Queue = name } }

// NewTask builds a request. The payload is encoded as by encoding/json; nil is no payload.
func NewTask(taskType string, payload any, options ...TaskOption) (request TaskRequest, err error) {
	if request.Type = taskType; payload != nil {
		if request.Payload, err = encodeValue("payload", payload); err != nil {
			return request, err
		}
	}
	for _, option := range options {
		option(&request)
	}
	return request, nil
}
