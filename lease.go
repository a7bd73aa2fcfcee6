package orbit

import (
	"context"
	"encoding/json"
	"net/http"
	"time"
)

// The types and calls in this file are the plain working protocol. A [Worker] does all of it for you.

// Lease is the right to run one attempt of a task.
type Lease struct {
	Receipt      string          `json:"receipt"`
	Fence        int64           `json:"fence" doc:"Higher than that of every earlier attempt in the queue."`
	ExpiresAt    time.Time       `json:"expires_at"`
	ValidFor     Duration        `json:"valid_for" doc:"The queue's lease length. Renew after a third of it."`
	KeyState     json.RawMessage `json:"key_state"`
	Task         Task            `json:"task"`
	Dependencies []Dependency    `json:"dependencies,omitempty" msg:",omitempty" doc:"How the tasks in after ended, in that order."`
}

// Dependency is the outcome of a task that another runs after.
type Dependency struct {
	TaskID  string          `json:"task_id"`
	Type    string          `json:"type,omitzero" msg:",omitempty"`
	State   State           `json:"state" doc:"pending if it has been reopened since."`
	Result  json.RawMessage `json:"result,omitzero" msg:",omitempty"`
	Error   string          `json:"error,omitzero" msg:",omitempty"`
	Omitted bool            `json:"omitted,omitzero" msg:",omitempty" doc:"The results pass 16 MiB together; read this one from its task."`
}

// Claim asks for leases.
type Claim struct {
	Worker string   `json:"worker,omitzero"`
	Max    int      `json:"max,omitzero" doc:"1 by default; at most 1000."`
	Wait   Duration `json:"wait,omitzero" doc:"How long to wait for a first task; at most 5m."`
}

// Heartbeat renews a lease. Absent fields keep their value.
type Heartbeat struct {
	Receipt    string                     `json:"receipt"`
	Progress   json.RawMessage            `json:"progress,omitzero"`
	Checkpoint json.RawMessage            `json:"checkpoint,omitzero" doc:"Handed to the next attempt."`
	Steps      map[string]json.RawMessage `json:"steps,omitempty" doc:"Results of finished steps, added to the task's."`
}

// Renewal answers a heartbeat.
type Renewal struct {
	ExpiresAt       time.Time `json:"expires_at"`
	ValidFor        Duration  `json:"valid_for"`
	CancelRequested bool      `json:"cancel_requested"`
}

// Success is all that commits with a succeeded task.
type Success struct {
	Result    json.RawMessage `json:"result,omitzero"`
	KeyState  json.RawMessage `json:"key_state,omitzero" doc:"Absent: unchanged. null: deleted."`
	FollowUps []TaskRequest   `json:"follow_ups,omitempty"`
}

// Completion reports a success.
type Completion struct {
	Receipt string `json:"receipt"`
	Success
}

// Failure reports an attempt that failed, or whose outcome is not known.
type Failure struct {
	Receipt    string    `json:"receipt"`
	Error      string    `json:"error,omitzero"`
	Permanent  bool      `json:"permanent,omitzero" doc:"Make no further attempt."`
	RetryAfter *Duration `json:"retry_after,omitzero" doc:"Replaces the backoff."`
	Unknown    bool      `json:"unknown,omitzero" doc:"The attempt counts as lost."`
}

// Release hands a lease back at no cost.
type Release struct {
	Receipt   string   `json:"receipt"`
	Delay     Duration `json:"delay,omitzero"`
	NoHandler bool     `json:"no_handler,omitzero" doc:"The worker does not know the type; Orbit picks a growing delay."`
}

// Report is one message about a lease on a worker's WebSocket. Exactly one field is set.
type Report struct {
	Heartbeat *Heartbeat  `json:"heartbeat,omitzero"`
	Complete  *Completion `json:"complete,omitzero"`
	Fail      *Failure    `json:"fail,omitzero"`
	Release   *Release    `json:"release,omitzero"`
}

// Answer is the reply to one report on a WebSocket.
type Answer struct {
	Error   *Error   `json:"error,omitzero" msg:",omitempty"`
	Renewal *Renewal `json:"renewal,omitzero" msg:",omitempty"`
}

// Leases is the reply to a claim.
type Leases struct {
	Leases []Lease `json:"leases"`
}

// Claim leases ready tasks. The caller must renew each lease and report on it.
func (q *Queue) Claim(ctx context.Context, claim Claim) ([]Lease, error) {
	reply, err := q.client.send[Leases](ctx, request{method: http.MethodPost, path: q.path("/claim"), body: claim, wait: claim.Wait})
	if err != nil {
		return nil, err
	}
	return reply.Leases, nil
}

// Heartbeat renews a lease.
func (c *Client) Heartbeat(ctx context.Context, heartbeat Heartbeat) (*Renewal, error) {
	return c.send[Renewal](ctx, post("/v1/leases/heartbeat", heartbeat))
}

// Complete ends a leased task as succeeded.
func (c *Client) Complete(ctx context.Context, completion Completion) (*Task, error) {
	return c.send[Task](ctx, post("/v1/leases/complete", completion))
}

// Fail ends an attempt without success.
func (c *Client) Fail(ctx context.Context, failure Failure) (*Task, error) {
	return c.send[Task](ctx, post("/v1/leases/fail", failure))
}

// Release hands a lease back without using up an attempt.
func (c *Client) Release(ctx context.Context, release Release) (*Task, error) {
	return c.send[Task](ctx, post("/v1/leases/release", release))
}
