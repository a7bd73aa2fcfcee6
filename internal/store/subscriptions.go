package store

import (
	"context"
	"slices"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/queue"
)

var subscriptions = declare(shape{
	name: "orbit_subscriptions", perQueue: true, keyLength: 1,
	comment: "Each subscription's settings and its place in the journal. Its open deliveries are in orbit_work.",
}, slices.Concat([]column[queue.Subscription]{
	text("name", nameKind, "The subscription's name within its queue.", func(r *queue.Subscription) *string { return &r.Name }),
	number("id", "The tick at which it was made.", func(r *queue.Subscription) *int64 { return &r.ID }),
	number("track", "Its track in orbit_work; a replay takes a new one.", func(r *queue.Subscription) *int64 { return &r.Track }),
	document("settings", "Its settings, as JSON.", func(r *queue.Subscription) *orbit.SubscriptionSettings { return &r.Settings }, nil),
	flags("pushes", "1 if it has a webhook.", func(r *queue.Subscription) *bool { return &r.Pushes }),
	document("secrets", "The keys that sign its webhook's calls, as JSON.", func(r *queue.Subscription) *queue.Secrets { return &r.Secrets }, isZero),
	number("last_taken", "The last event that became a delivery or was passed over.", func(r *queue.Subscription) *int64 { return &r.Cursor }),
	number("unread_count", "Matching events after that one, as far as they are counted.", func(r *queue.Subscription) *int64 { return &r.Unread }),
	number("counted_to", "Events after this one, up to count_until, are still to be counted.", func(r *queue.Subscription) *int64 { return &r.CountedTo }),
	number("count_until", "The newest event when counting began.", func(r *queue.Subscription) *int64 { return &r.CountUntil }),
	number("acked_count", "Deliveries acknowledged so far.", func(r *queue.Subscription) *int64 { return &r.Acked }),
}, floorColumns(deliveriesOf), countColumns(deliveriesOf))...)

func deliveriesOf(r *queue.Subscription) *queue.Summary { return &r.Summary }

var acks = declare(shape{
	name: "orbit_acks", perQueue: true, keyLength: 2,
	comment: "Deliveries that are over. A row lasts as long as its event.",
},
	number("track", "The subscription's track.", func(r *queue.Ack) *int64 { return &r.Track }),
	number("seq", "The event.", func(r *queue.Ack) *int64 { return &r.Seq }),
	number("attempts", "How many attempts it took.", func(r *queue.Ack) *int64 { return &r.Attempts }),
	number("fence", "The tick of the last attempt.", func(r *queue.Ack) *int64 { return &r.Fence }),
	number("ended_at", "When it was acknowledged or skipped.", func(r *queue.Ack) *int64 { return &r.At }),
	flags("skipped", "1 if an operator gave it up.", func(r *queue.Ack) *bool { return &r.Skipped }),
)

// Subscriptions implements queue.Source.
func (tx *Tx) Subscriptions() ([]*queue.Subscription, error) { return subscriptions.read(tx, walk{}) }

// Acks implements queue.Source.
func (tx *Tx) Acks(track int64, seqs []int64) ([]*queue.Ack, error) {
	return tx.readIn(acks, walk{where: []condition{equal("track", track)}}, "seq", seqs)
}

// Webhook names a subscription that pushes.
type Webhook struct {
	Queue        queue.Ref
	Subscription string
}

// Webhooks returns every subscription that pushes.
func (s *Store) Webhooks(ctx context.Context) ([]Webhook, error) {
	return s.glance(ctx, func(tx *Tx) (found []Webhook, err error) {
		var w Webhook
		st := plain("SELECT q.id, q.app, q.name, s.name FROM " + subscriptions.name + " s JOIN " + queues.name + " q ON q.id = s.queue_id WHERE s.pushes = 1")
		err = tx.query(st, []any{&w.Queue.ID, &w.Queue.App, &w.Queue.Name, &w.Subscription}, func() error {
			found = append(found, w)
			return nil
		})
		return found, err
	})
}
