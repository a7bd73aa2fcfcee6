package orbit

import (
	"context"
	"net/url"
)

// Queue is a handle on one queue. It is safe for concurrent use.
type Queue struct {
	client  *Client
	name    string
	submits coalescer
}

// Rate allows Count starts in any period of length Per. A Count of 0 is no limit.
type Rate struct {
	Count int      `json:"count"`
	Per   Duration `json:"per,omitzero"`
}

// QueueSettings is how a queue behaves.
type QueueSettings struct {
	Lease         Duration `json:"lease"`
	Paused        bool     `json:"paused"`
	Retention     Duration `json:"retention"`
	ManualSuccess bool     `json:"manual_success"`
}

// QueueUpdate changes the settings that are not nil.
type QueueUpdate struct {
	Lease         *Duration `json:"lease,omitzero" doc:"30s by default; 1s to 24h."`
	Paused        *bool     `json:"paused,omitzero" doc:"A paused queue accepts tasks but starts none."`
	Retention     *Duration `json:"retention,omitzero" doc:"How long ended tasks are kept; 720h by default, at least 1s."`
	ManualSuccess *bool     `json:"manual_success,omitzero" doc:"false forbids resolving a task as succeeded."`
}

// QueueInfo is a queue's settings and how many tasks it stores.
type QueueInfo struct {
	Name string `json:"name"`
	QueueSettings
	Counts map[State]int64 `json:"counts"`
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
	return send[QueueList](ctx, c, get("/v1/queues", nil))
}

// Name returns the queue's name.
func (q *Queue) Name() string { return q.name }

func (q *Queue) path(rest string) string { return "/v1/queues/" + url.PathEscape(q.name) + rest }

// Info returns the queue's settings and counts.
func (q *Queue) Info(ctx context.Context) (*QueueInfo, error) {
	return send[QueueInfo](ctx, q.client, get(q.path(""), nil))
}

// Configure changes the given settings and leaves the others.
func (q *Queue) Configure(ctx context.Context, update QueueUpdate) (*QueueInfo, error) {
	return send[QueueInfo](ctx, q.client, put(q.path(""), update))
}

// KeyState returns the state of a serial key, or [ErrNotFound] if it has none.
func (q *Queue) KeyState(ctx context.Context, key string) (*KeyState, error) {
	return send[KeyState](ctx, q.client, get(q.path("/key-state"), KeyQuery{Key: key}))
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
	return send[KeyStatePage](ctx, q.client, get(q.path("/key-states"), KeyStateQuery{prefix, page}))
}
