package store

import (
	"context"
	"errors"

	"github.com/orbit-tasks/orbit/internal/queue"
)

var queueHeads = queues.without("fresh_work")

// Queue returns a queue's header, or nil if it has not come into being.
func (s *Store) Queue(ctx context.Context, id int64) (*queue.Header, error) {
	return s.glance(ctx, func(tx *Tx) (*queue.Header, error) {
		return queueHeads.first(tx, walk{where: []condition{equal("id", id)}})
	})
}

func (tx *Tx) header(id int64) (*queue.Header, error) {
	return queues.first(tx, walk{where: []condition{equal("id", id)}})
}

// Queues returns the headers of an app's queues by name, or of all queues if app is empty.
func (s *Store) Queues(ctx context.Context, app string) ([]*queue.Header, error) {
	all := walk{}
	if app != "" {
		all = walk{index: "by_app", where: []condition{equal("app", app)}}
	}
	return s.glance(ctx, func(tx *Tx) ([]*queue.Header, error) { return queueHeads.read(tx, all) })
}

// View is one queue at one moment, read with no lock.
type View struct {
	*Tx
	*queue.State
	turned bool
}

// ReadQueue calls read with a view of a queue. It returns the zero T if there is no such queue.
func ReadQueue[T any](ctx context.Context, s *Store, id int64, read func(View) (T, error)) (T, error) {
	return s.snapshot(ctx, func(tx *Tx) (none T, err error) {
		header, err := tx.header(id)
		if header == nil {
			return none, err
		}
		tx.enter(header)
		return read(View{Tx: tx, State: queue.Open(*header, tx)})
	})
}

// Pulse is what a poll tells of one queue.
type Pulse struct {
	queue.Ref
	queue.Signals
}

// Poll returns the database's time and the queues that have changed since a time or are due.
func (s *Store) Poll(ctx context.Context, since int64) (now int64, pulses []Pulse, err error) {
	// The clock is the first row of a union, so that one statement returns it whatever else matches.
	clock := s.dialect.syntax().now
	st := statement{"SELECT 0, '', '', " + clock + ", " + s.dialect.syntax().readOnly + ", 0, 0, 0 UNION ALL " +
		"SELECT id, app, name, wake_at, last_offer, last_event, last_cancel, writer FROM " + queues.name +
		" WHERE updated_at >= ? OR wake_at <= (SELECT " + clock + ")", []any{since}}
	reign := s.primary.currentReign()
	pulses, err = s.glanceFor(ctx, forPolling, func(tx *Tx) (found []Pulse, err error) {
		var p Pulse
		err = tx.query(st, []any{&p.ID, &p.App, &p.Name, &p.WakeAt, &p.Offer, &p.LastEvent, &p.LastCancel, &p.Writer}, func() error {
			if p.App != "" {
				found = append(found, p)
			} else if now = p.WakeAt; p.Offer != 0 {
				return errors.New("the server has become read-only")
			}
			return nil
		})
		return found, err
	})
	if err != nil {
		// The other connections lead to the same server, and each would take its own time to fail.
		s.primary.doubt(reign)
		s.dialect.reset()
	}
	return now, pulses, err
}

// Unsettled returns which of a queue's tasks are pending or running.
func (s *Store) Unsettled(ctx context.Context, queueID int64, seqs []int64) (map[int64]bool, error) {
	return s.snapshotFor(ctx, forPolling, func(tx *Tx) (map[int64]bool, error) {
		header, err := tx.header(queueID)
		if header == nil {
			return nil, err
		}
		tx.enter(header)
		found, err := tx.Items(queue.TaskTrack, seqs)
		unsettled := make(map[int64]bool, len(found))
		for _, item := range found {
			unsettled[item.Seq] = !item.State().Settled()
		}
		return unsettled, err
	})
}
