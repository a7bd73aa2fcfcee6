package store

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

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

// tokens is all of a header that a node needs to learn that it has the rest in memory.
var tokens = queues.without(slices.DeleteFunc(fieldNames(queues.fields), func(name string) bool { return name == "token" })...)

const meteredColumn = ", COALESCE((SELECT metered FROM orbit_apps WHERE orbit_apps.name = orbit_queues.app), 0) AS metered"

// Lock starts a transaction that holds a queue's lock, creating the queue if need be.
func (s *Store) Lock(ctx context.Context, ref queue.Ref) (*Tx, Locked, error) {
	for {
		tx, locked, err := s.lock(ctx, ref, queues)
		if err != nil {
			return nil, Locked{}, err
		}
		if locked.Header != nil && locked.Ref == ref {
			tx.enter(locked.Header)
			return tx, locked, nil
		}
		if tx.Rollback(); locked.Header != nil {
			return nil, Locked{}, orbit.CodeInvalid.Errorf("queue name %q has the same hash as another; choose a different one", ref.Name)
		}
		if err := s.createQueue(ctx, ref); err != nil {
			return nil, Locked{}, err
		}
	}
}

// Relock is Lock for a node that has most likely written the queue last. If so, the header is not read again.
func (s *Store) Relock(ctx context.Context, known *queue.Header) (*Tx, Locked, error) {
	tx, locked, err := s.lock(ctx, known.Ref, tokens)
	switch {
	case err != nil:
	case locked.Header == nil:
		tx.Rollback()
		return s.Lock(ctx, known.Ref)
	case locked.Token == known.Token:
		locked.Header = known
	default:
		if locked.Header, err = tx.header(known.ID); err != nil {
			tx.Rollback()
		}
	}
	if err == nil {
		tx.enter(locked.Header)
	}
	return tx, locked, err
}

func (s *Store) lock(ctx context.Context, ref queue.Ref, columns *table[queue.Header]) (*Tx, Locked, error) {
	syntax := s.dialect.syntax()
	tx, err := s.begin(ctx, forWriting, syntax.beginWrite)
	if err != nil {
		return nil, Locked{}, err
	}
	var metered, now int64
	found, err := columns.scan(tx, statement{fmt.Sprintf(syntax.lockRow, columns.selected+meteredColumn, queues.name, "id = ?"), []any{ref.ID}}, &metered, &now)
	if len(found) == 0 || err != nil {
		if err != nil {
			tx.Rollback()
		}
		return tx, Locked{}, err
	}
	return tx, Locked{found[0], now, metered != 0}, nil
}

func (s *Store) createQueue(ctx context.Context, ref queue.Ref) error {
	return s.transact(ctx, func(tx *Tx) error {
		queues.insert(tx, skipOnConflict, new(queue.NewHeader(ref)))
		return nil
	})
}

// Commit writes a turn's changes under a new token, and ends the transaction.
func (tx *Tx) Commit(changes *queue.Changes) (err error) {
	changes.Header.Token = rand.Int64()
	if changes.Header.Fresh, err = tx.writeItems(&changes.Items); err != nil {
		return err
	}
	specs.write(tx, &changes.Specs)
	tags.write(tx, &changes.Tags)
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
		apps.update(tx, tx.app)
	}
	queues.update(tx, changes.Header, "app", "name")
	return tx.commit()
}
