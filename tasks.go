package orbit

import (
	"context"
	"crypto/rand"
	"errors"
	"iter"
	"net/url"
	"time"
)

// TaskFilter selects tasks. A task must match every field that is set.
type TaskFilter struct {
	Queue         string    `json:"queue,omitzero"`
	State         State     `json:"state,omitzero"`
	Type          string    `json:"type,omitzero"`
	BusinessKey   string    `json:"business_key,omitzero"`
	SerialKey     string    `json:"serial_key,omitzero"`
	Labels        []string  `json:"label,omitzero" doc:"name:value; may be repeated."`
	CreatedAfter  time.Time `json:"created_after,omitzero"`
	CreatedBefore time.Time `json:"created_before,omitzero"`
	Group         string    `json:"group,omitzero"`
	Schedule      string    `json:"schedule,omitzero"`
	WaitingFor    Obstacle  `json:"waiting_for,omitzero"`
	Error         string    `json:"error,omitzero" doc:"A part of the error, in any case."`
	Cause         string    `json:"cause,omitzero" doc:"A cause as /v1/tasks/causes gives it."`
	InReviewFor   Duration  `json:"in_review_for,omitzero" doc:"At least this long."`
}

// Page says which part of a listing to return.
type Page struct {
	Limit  int    `json:"limit,omitzero,string" doc:"100 by default; at most 1000."`
	Cursor string `json:"cursor,omitzero" doc:"The next_cursor of the page before."`
}

// TaskQuery is one page of a filter.
type TaskQuery struct {
	TaskFilter
	Page
}

// TaskPage is a page of tasks, newest first. The listing is over when NextCursor is empty.
type TaskPage struct {
	Tasks      []Task `json:"tasks"`
	NextCursor string `json:"next_cursor,omitzero"`
}

// Action is what every manual change of a task records.
type Action struct {
	Reason string `json:"reason,omitzero"`
	// Version guards the action: it is refused if the task has changed since.
	// When it is 0, the SDK reads the current version and sends that.
	Version   int64  `json:"version,omitzero" doc:"Refuse the action if the task has another version."`
	RequestID string `json:"request_id,omitzero" doc:"A repeat with the same id is answered without acting again."`
}

// Outcome is the verdict on a task that needs review.
type Outcome string

// The ways to resolve a review.
const (
	OutcomeSucceeded Outcome = "succeeded"
	OutcomeFailed    Outcome = "failed"
	OutcomeRetry     Outcome = "retry"
)

// Resolution ends a review. The fields of Success go with OutcomeSucceeded only.
type Resolution struct {
	Outcome Outcome `json:"outcome" enum:"succeeded,failed,retry"`
	Action
	Success
}

// HistoryEntry is one attempt of a task, or one manual action on it.
type HistoryEntry struct {
	Kind    string    `json:"kind" enum:"running,succeeded,failed,released,lost,unknown,cancel,retry,resolve"`
	Attempt int       `json:"attempt"`
	Fence   int64     `json:"fence,omitzero"`
	Actor   string    `json:"actor" doc:"The worker, or the credential that acted."`
	At      time.Time `json:"at"`
	EndedAt time.Time `json:"ended_at,omitzero"`
	Text    string    `json:"text,omitzero" doc:"The error, or the reason given."`
	Late    *Report   `json:"late_report,omitzero" doc:"What the worker said after it had lost the lease."`
}

// History is a task's attempts and the manual actions on it, oldest first.
type History struct {
	Entries []HistoryEntry `json:"entries"`
}

// Waiting is the query of a call that may wait.
type Waiting struct {
	Wait Duration `json:"wait,omitzero" doc:"How long to wait; at most 5m."`
}

// longPoll is how long the SDK lets a node hold one waiting request.
const longPoll = Duration(20 * time.Second)

func taskPath(id, rest string) string { return "/v1/tasks/" + url.PathEscape(id) + rest }

// Task returns a task as it is now.
func (c *Client) Task(ctx context.Context, id string) (*Task, error) {
	return c.send[Task](ctx, get(taskPath(id, ""), nil))
}

// Wait returns the task once it has ended or needs review. Check its State.
func (c *Client) Wait(ctx context.Context, id string) (*Task, error) {
	poll := get(taskPath(id, ""), Waiting{Wait: longPoll})
	poll.wait = longPoll
	for {
		task, err := c.send[Task](ctx, poll)
		if err != nil || task.State.Settled() {
			return task, err
		}
	}
}

// History returns a task's latest 1,000 attempts and manual actions.
func (c *Client) History(ctx context.Context, id string) (*History, error) {
	return c.send[History](ctx, get(taskPath(id, "/history"), nil))
}

// ListTasks returns one page of tasks, newest first.
func (c *Client) ListTasks(ctx context.Context, filter TaskFilter, page Page) (*TaskPage, error) {
	return c.send[TaskPage](ctx, get("/v1/tasks", TaskQuery{filter, page}))
}

// Tasks yields every matching task, newest first. It stops after an error.
func (c *Client) Tasks(ctx context.Context, filter TaskFilter) iter.Seq2[*Task, error] {
	return func(yield func(*Task, error) bool) {
		for next := (Page{Limit: MaxBatchItems}); ; {
			page, err := c.ListTasks(ctx, filter, next)
			if err != nil {
				yield(nil, err)
				return
			}
			for i := range page.Tasks {
				if !yield(&page.Tasks[i], nil) {
					return
				}
			}
			if next.Cursor = page.NextCursor; next.Cursor == "" {
				return
			}
		}
	}
}

// Cancel ends a pending task, or asks the worker of a running one to stop.
func (c *Client) Cancel(ctx context.Context, id string, action Action) (*Task, error) {
	return c.act(ctx, id, post(taskPath(id, "/cancel"), &action), &action)
}

// Retry runs a failed, cancelled or reviewed task again, with a fresh allowance of attempts.
func (c *Client) Retry(ctx context.Context, id string, action Action) (*Task, error) {
	return c.act(ctx, id, post(taskPath(id, "/retry"), &action), &action)
}

// Resolve records the true outcome of a task that needs review.
func (c *Client) Resolve(ctx context.Context, id string, resolution Resolution) (*Task, error) {
	return c.act(ctx, id, post(taskPath(id, "/resolve"), &resolution), &resolution.Action)
}

// act sends a manual action, whose body holds action. If the caller gave no version, a change
// between reading the version and acting is not the caller's concern, so it reads again.
func (c *Client) act(ctx context.Context, id string, call request, action *Action) (*Task, error) {
	if action.RequestID == "" {
		action.RequestID = rand.Text()
	}
	if action.Version != 0 {
		return c.send[Task](ctx, call)
	}
	var refusal error
	for {
		current, err := c.Task(ctx, id)
		if err != nil {
			return nil, err
		}
		if current.Version == action.Version {
			return nil, refusal
		}
		action.Version = current.Version
		task, err := c.send[Task](ctx, call)
		if !errors.Is(err, ErrWrongState) {
			return task, err
		}
		refusal = err
	}
}
