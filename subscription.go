package orbit

import (
	"context"
	"net/url"
	"time"
)

// Subscription is a handle on a durable, named position in a queue's events. Its consumers share
// them: each event goes to one consumer at a time, until it is acknowledged.
type Subscription struct {
	queue *Queue
	name  string
}

// Where a new subscription starts.
const (
	FromStart = "start"
	FromNow   = "now"
)

// Webhook makes a subscription push its events, signed as Standard Webhooks.
type Webhook struct {
	URL     string   `json:"url" doc:"Empty turns the webhook off."`
	Timeout Duration `json:"timeout,omitzero" doc:"15s by default; 1s to 5m."`
	Secret  string   `json:"secret,omitzero" doc:"whsec_ and 24 to 64 bytes in base64; generated if absent. Shown only in the replies to changes of the webhook."`
}

// SubscriptionSettings is how a subscription behaves.
type SubscriptionSettings struct {
	Ordered     bool     `json:"ordered"`
	States      []State  `json:"states"`
	Types       []string `json:"types"`
	Lease       Duration `json:"lease"`
	MaxAttempts int      `json:"max_attempts"`
	Paused      bool     `json:"paused"`
	Webhook     *Webhook `json:"webhook,omitzero"`
	Owner       string   `json:"owner" doc:"The credential that answers for it."`
}

// SubscriptionUpdate makes a subscription, or changes the settings that are not nil.
type SubscriptionUpdate struct {
	From        string    `json:"from,omitzero" enum:"start,now" doc:"Where a new subscription starts; start by default."`
	Ordered     *bool     `json:"ordered,omitzero" doc:"One event at a time for each serial key; true by default."`
	States      *[]State  `json:"states,omitzero" doc:"Only events of tasks that entered these states; all if empty."`
	Types       *[]string `json:"types,omitzero" doc:"Only events of these task types; all if empty."`
	Lease       *Duration `json:"lease,omitzero" doc:"30s by default; 1s to 24h."`
	MaxAttempts *int      `json:"max_attempts,omitzero" doc:"After these, a delivery is dead; 20 by default."`
	Paused      *bool     `json:"paused,omitzero"`
	Webhook     *Webhook  `json:"webhook,omitzero"`
	Owner       *string   `json:"owner,omitzero" doc:"Only the admin token can name a credential other than the caller."`
}

// SubscriptionInfo is a subscription's settings and backlog.
type SubscriptionInfo struct {
	Name  string `json:"name"`
	Queue string `json:"queue"`
	SubscriptionSettings
	Pending  int64 `json:"pending" doc:"Events not yet acknowledged, apart from the dead."`
	Counting bool  `json:"counting,omitzero" doc:"pending is still being counted, after a start or replay far back."`
	Leased   int64 `json:"leased"`
	Dead     int64 `json:"dead"`
	Acked    int64 `json:"acked"`
	// OldestAt and OldestAge are set when a subscription is read, not when it is changed.
	OldestAt  time.Time `json:"oldest_at,omitzero" doc:"The time of the oldest event that is pending or dead."`
	OldestAge Duration  `json:"oldest_age,omitzero"`
	CreatedAt time.Time `json:"created_at"`
}

// SubscriptionList is a queue's subscriptions, by name.
type SubscriptionList struct {
	Subscriptions []SubscriptionInfo `json:"subscriptions"`
}

// Replay says from when events are delivered again.
type Replay struct {
	From time.Time `json:"from,omitzero" doc:"The oldest stored event by default."`
}

// Rotation says for how long an old secret or token stays good beside the new one.
type Rotation struct {
	Overlap *Duration `json:"overlap,omitzero" doc:"24h by default."`
}

// Subscription returns the handle on a subscription. [Subscription.Configure] makes it.
func (q *Queue) Subscription(name string) *Subscription { return &Subscription{q, name} }

// Subscriptions lists the queue's subscriptions.
func (q *Queue) Subscriptions(ctx context.Context) (*SubscriptionList, error) {
	return q.client.send[SubscriptionList](ctx, get(q.path("/subscriptions"), nil))
}

// Name returns the subscription's name.
func (s *Subscription) Name() string { return s.name }

func (s *Subscription) path(rest string) string {
	return s.queue.path("/subscriptions/" + url.PathEscape(s.name) + rest)
}

// Configure makes the subscription, or changes the given settings and leaves the others.
func (s *Subscription) Configure(ctx context.Context, update SubscriptionUpdate) (*SubscriptionInfo, error) {
	return s.queue.client.send[SubscriptionInfo](ctx, put(s.path(""), update))
}

// Info returns the subscription's settings and backlog.
func (s *Subscription) Info(ctx context.Context) (*SubscriptionInfo, error) {
	return s.queue.client.send[SubscriptionInfo](ctx, get(s.path(""), nil))
}

// Pause stops new deliveries. Events are kept until they are acknowledged.
func (s *Subscription) Pause(ctx context.Context) (*SubscriptionInfo, error) {
	return s.queue.client.send[SubscriptionInfo](ctx, post(s.path("/pause"), nil))
}

// Resume undoes Pause.
func (s *Subscription) Resume(ctx context.Context) (*SubscriptionInfo, error) {
	return s.queue.client.send[SubscriptionInfo](ctx, post(s.path("/resume"), nil))
}

// Replay starts over from a time, or from the oldest unacknowledged event if that is older.
// Deliveries under way lose their leases, and dead ones get new attempts.
func (s *Subscription) Replay(ctx context.Context, from time.Time) (*SubscriptionInfo, error) {
	return s.queue.client.send[SubscriptionInfo](ctx, post(s.path("/replay"), Replay{From: from}))
}

// RotateSecret gives the webhook a new secret. For the overlap, events carry a signature by each.
func (s *Subscription) RotateSecret(ctx context.Context, overlap time.Duration) (*SubscriptionInfo, error) {
	return s.queue.client.send[SubscriptionInfo](ctx, post(s.path("/rotate-secret"), Rotation{new(Duration(overlap))}))
}

// Delete removes the subscription and its deliveries. It is not an error if there is none.
func (s *Subscription) Delete(ctx context.Context) error {
	return s.queue.client.remove(ctx, s.path(""))
}
