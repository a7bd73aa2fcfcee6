package orbit

import (
	"context"
	"net/url"
	"time"
)

// Queue is a handle on one queue. It is safe for concurrent use.
type Queue struct {
	client  *Client
	name    string
	submits coalescer
}

// QueueSettings is how a queue behaves.
type QueueSettings struct {
	Lease         Duration `json:"lease"`
	Paused        bool     `json:"paused"`
	Retention     Duration `json:"retention"`
	ManualSuccess bool     `json:"manual_success"`
	Limits
	GroupMaxRunning int  `json:"group_max_running"`
	GroupRate       Rate `json:"group_rate"`
}

// QueueUpdate changes the settings that are not nil.
type QueueUpdate struct {
	Lease           *Duration `json:"lease,omitzero" doc:"30s by default; 1s to 24h."`
	Paused          *bool     `json:"paused,omitzero" doc:"A paused queue accepts tasks but starts none."`
	Retention       *Duration `json:"retention,omitzero" doc:"How long ended tasks are kept; 720h by default, at least 1s."`
	ManualSuccess   *bool     `json:"manual_success,omitzero" doc:"false forbids resolving a task as succeeded."`
	MaxRunning      *int      `json:"max_running,omitzero" doc:"Across all workers; 0 is no limit."`
	Rate            *Rate     `json:"rate,omitzero" doc:"Of starts, across all workers; a count of 0 is no limit."`
	GroupMaxRunning *int      `json:"group_max_running,omitzero" doc:"max_running for each group."`
	GroupRate       *Rate     `json:"group_rate,omitzero" doc:"rate for each group."`
}

// QueueInfo is a queue's settings and how many tasks it stores.
type QueueInfo struct {
	Name string `json:"name"`
	QueueSettings
	Counts     map[State]int64 `json:"counts"`
	Totals     Totals          `json:"totals"`
	Bytes      int64           `json:"bytes"`
	ReadySince time.Time       `json:"ready_since,omitzero" doc:"Since when the next task to start has been due."`
}

// Totals counts what has ever happened in a queue. Retention does not lower them.
type Totals struct {
	Submitted      int64 `json:"submitted"`
	Started        int64 `json:"started" doc:"Attempts."`
	Succeeded      int64 `json:"succeeded"`
	Failed         int64 `json:"failed"`
	Cancelled      int64 `json:"cancelled"`
	FailedAttempts int64 `json:"failed_attempts"`
	LostAttempts   int64 `json:"lost_attempts"`
	FirstStarts    int64 `json:"first_starts"`
	WaitedMicros   int64 `json:"waited_micros" doc:"From due to started, summed over first starts."`
}

// QueueList is the queues that a token reaches, by name.
type QueueList struct {
	Queues []QueueInfo `json:"queues"`
}

// KeyQuery names a serial key.
type KeyQuery struct {
	Key string `json:"key"`
}

// Queue returns the handle on a queue. The queue comes into being on its first write or claim.
func (c *Client) Queue(name string) *Queue {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.queues[name] == nil {
		c.queues[name] = &Queue{client: c, name: name}
	}
	return c.queues[name]
}

// Queues lists the queues that the token reaches.
func (c *Client) Queues(ctx context.Context) (*QueueList, error) {
	return c.send[QueueList](ctx, get("/v1/queues", nil))
}

// Name returns the queue's name.
func (q *Queue) Name() string { return q.name }

func (q *Queue) path(rest string) string { return "/v1/queues/" + url.PathEscape(q.name) + rest }

// Info returns the queue's settings and counts.
func (q *Queue) Info(ctx context.Context) (*QueueInfo, error) {
	return q.client.send[QueueInfo](ctx, get(q.path(""), nil))
}

// Configure changes the given settings and leaves the others.
func (q *Queue) Configure(ctx context.Context, update QueueUpdate) (*QueueInfo, error) {
	return q.client.send[QueueInfo](ctx, put(q.path(""), update))
}

// KeyState returns the state of a serial key, or [ErrNotFound] if it has none.
func (q *Queue) KeyState(ctx context.Context, key string) (*KeyState, error) {
	return q.client.send[KeyState](ctx, get(q.path("/key-state"), KeyQuery{Key: key}))
}

// KeyStateQuery asks for the states of the keys that start with Prefix.
type KeyStateQuery struct {
	Prefix string `json:"prefix,omitzero"`
	Page
}

// KeyStatePage is a page of key states, in the order of their keys' bytes.
type KeyStatePage struct {
	KeyStates  []KeyState `json:"key_states"`
	NextCursor string     `json:"next_cursor,omitzero"`
}

// ListKeyStates returns one page of the states of the keys that start with prefix.
func (q *Queue) ListKeyStates(ctx context.Context, prefix string, page Page) (*KeyStatePage, error) {
	return q.client.send[KeyStatePage](ctx, get(q.path("/key-states"), KeyStateQuery{prefix, page}))
}
