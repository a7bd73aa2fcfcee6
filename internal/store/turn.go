package store

import (
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/queue"
)

// Locked is what a transaction learns as it takes a queue's lock.
type Locked struct {
	*queue.Header
	// Now is the database's time once the lock was had.
	Now int64
	// Metered says that the queue's app has a quota.
	Metered bool
}

var lockedColumns = queues.selected + ", COALESCE((SELECT metered FROM orbit_apps WHERE orbit_apps.name = orbit_queues.app), 0) AS metered"

// Lock starts a transaction that holds a queue's lock, creating the queue if need be.
func (s *Store) Lock(ctx context.Context, ref queue.Ref) (*Tx, Locked, error) {
	syntax := s.dialect.syntax()
	lock := statement{fmt.Sprintf(syntax.lockRow, lockedColumns, queues.name, "id = ?"), []any{ref.ID}}
	for {
		tx, err := s.begin(ctx, forWriting, syntax.beginWrite)
		if err != nil {
			return nil, Locked{}, err
		}
		tx.queue = ref.ID
		var metered, now int64
		found, err := queues.scan(tx, lock, &metered, &now)
		if err == nil && len(found) == 1 && found[0].Ref == ref {
			return tx, Locked{found[0], now, metered != 0}, nil
		}
		tx.Rollback()
		if len(found) == 1 && err == nil {
			err = orbit.CodeInvalid.Errorf("queue name %q has the same hash as another; choose a different one", ref.Name)
		}
		if err == nil {
			err = s.createQueue(ctx, ref)
		}
		if err != nil {
			return nil, Locked{}, err
		}
	}
}

func (s *Store) createQueue(ctx context.Context, ref queue.Ref) error {
	return s.transact(ctx, func(tx *Tx) error {
		queues.insert(tx, skipOnConflict, new(queue.NewHeader(ref)))
		return nil
	})
}

// Commit writes a turn's changes under a new token, and ends the transaction.
func (tx *Tx) Commit(changes *queue.Changes) error {
	changes.Header.Token = rand.Int64()
	specs.write(tx, &changes.Specs)
	tags.write(tx, &changes.Tags)
	items.write(tx, &changes.Items)
	lines.write(tx, &changes.Lines)
	keyStates.write(tx, &changes.KeyStates)
	progress.write(tx, &changes.Progress)
	events.write(tx, &changes.Events)
	entries.write(tx, &changes.Entries)
	subscriptions.write(tx, &changes.Subscriptions)
	acks.write(tx, &changes.Acks)
	edges.write(tx, &changes.Edges)
	groups.write(tx, &changes.Groups)
	schedules.write(tx, &changes.Schedules)
	ticks.write(tx, &changes.Ticks)
	forwards.write(tx, &changes.Forwards)
	if changes.Account != nil {
		tx.app.Submits = changes.Account.Submits
		apps.insert(tx, replaceOnConflict, tx.app)
	}
	queues.insert(tx, replaceOnConflict, changes.Header)
	return tx.commit()
}
