package orbit

import (
	"context"
	"crypto/rand"
	"iter"
	"time"

	"github.com/orbit-tasks/orbit/internal/jsonx"
)

// Verb is a manual action.
type Verb string

// The manual actions.
const (
	VerbCancel  Verb = "cancel"
	VerbRetry   Verb = "retry"
	VerbResolve Verb = "resolve"
)

// BulkItem is one task of a bulk action. Its outcome and reason default to the request's.
type BulkItem struct {
	ID      string  `json:"id"`
	Version int64   `json:"version,omitzero"`
	Outcome Outcome `json:"outcome,omitzero" enum:"succeeded,failed,retry"`
	Reason  string  `json:"reason,omitzero"`
	Success
}

// BulkRequest is one action on many tasks: those of Filter, or those of Tasks.
type BulkRequest struct {
	Action  Verb        `json:"action" enum:"cancel,retry,resolve"`
	Filter  *TaskFilter `json:"filter,omitzero"`
	Cursor  string      `json:"cursor,omitzero" doc:"With a filter: the next_cursor of the call before."`
	Tasks   []BulkItem  `json:"tasks,omitempty"`
	Outcome Outcome     `json:"outcome,omitzero" enum:"succeeded,failed,retry"`
	Reason  string      `json:"reason,omitzero"`
	// RequestID makes the action safe to repeat: no task is acted on twice under one id.
	RequestID string `json:"request_id,omitzero" doc:"No task is acted on twice under one id."`
	DryRun    bool   `json:"dry_run,omitzero" doc:"Change nothing, and count the tasks."`
}

// BulkResult is what became of one task.
type BulkResult struct {
	ID      string `json:"id"`
	State   State  `json:"state,omitzero"`
	Version int64  `json:"version,omitzero"`
	Error   *Error `json:"error,omitzero"`
}

// BulkPage answers one call of a bulk action, which covers up to 1,000 tasks.
type BulkPage struct {
	Count      int64        `json:"count" doc:"The tasks acted on. In a dry run, all that match or exist."`
	Results    []BulkResult `json:"results"`
	NextCursor string       `json:"next_cursor,omitzero"`
}

// TaskCount is how many tasks match a filter.
type TaskCount struct {
	Count int64 `json:"count"`
}

// Cause is the tasks of one type that need review for the same reason.
type Cause struct {
	Queue  string    `json:"queue"`
	Type   string    `json:"type"`
	Cause  string    `json:"cause" doc:"Their error without its particulars. It is a value for the filter cause."`
	Count  int64     `json:"count"`
	Blocks int64     `json:"blocks" doc:"The tasks that wait for them."`
	Since  time.Time `json:"since" doc:"When the first came to need review."`
}

// Causes is the causes of review, commonest first.
type Causes struct {
	Causes []Cause `json:"causes"`
}

// CountTasks counts the tasks that match a filter.
func (c *Client) CountTasks(ctx context.Context, filter TaskFilter) (*TaskCount, error) {
	return c.send[TaskCount](ctx, get("/v1/tasks/count", filter))
}

// ReviewCauses groups the matching tasks that need review by their cause.
func (c *Client) ReviewCauses(ctx context.Context, filter TaskFilter) (*Causes, error) {
	return c.send[Causes](ctx, get("/v1/tasks/causes", filter))
}

// Bulk acts on any number of tasks, and yields the results page by page. It stops after an error.
func (c *Client) Bulk(ctx context.Context, bulk BulkRequest) iter.Seq2[*BulkPage, error] {
	if bulk.RequestID == "" {
		bulk.RequestID = rand.Text()
	}
	return func(yield func(*BulkPage, error) bool) {
		for call, rest := bulk, bulk.Tasks; ; {
			count := fitting(rest, func(item BulkItem) int {
				data, _ := jsonx.Encode(item) // Sending it reports an error.
				return len(data)
			})
			call.Tasks, rest = rest[:count], rest[count:]
			page, err := c.send[BulkPage](ctx, post("/v1/tasks/bulk", call))
			if !yield(page, err) || err != nil {
				return
			}
			if call.Cursor = page.NextCursor; call.Cursor == "" && len(rest) == 0 {
				return
			}
		}
	}
}
