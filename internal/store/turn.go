package store

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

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

const meteredColumn = "COALESCE((SELECT metered FROM orbit_apps WHERE orbit_apps.name = orbit_queues.app), 0)"

// Lock starts a transaction that holds a queue's lock, creating the queue if need be.
func (s *Store) Lock(ctx context.Context, ref queue.Ref) (*Tx, Locked, error) {
	syntax := s.dialect.syntax()
	lockRow := statement{fmt.Sprintf(syntax.lockRow, queues.selected+", "+meteredColumn+" AS metered", queues.name, "id = ?"), []any{ref.ID}}
	for {
		tx, err := s.begin(ctx, forWriting, syntax.beginWrite)
		if err != nil {
			return nil, Locked{}, err
		}
		var metered, now int64
		found, err := queues.scan(tx, lockRow, &metered, &now)
		if err == nil && len(found) > 0 && found[0].Ref == ref {
			tx.enter(found[0])
			return tx, Locked{found[0], now, metered != 0}, nil
		}
		if tx.Rollback(); err == nil && len(found) > 0 {
			err = orbit.CodeInvalid.Errorf("queue name %q has the same hash as another; choose a different one", ref.Name)
		} else if err == nil {
			err = s.createQueue(ctx, ref)
		}
		if err != nil {
			return nil, Locked{}, err
		}
	}
}

// clockSlack is how far a presumed time may have fallen behind when the lock is taken.
const clockSlack = time.Second

// Resume is Lock for a node that presumes what Lock would say, and so saves a round trip. The lock is
// taken along with the first read or the commit. If the presumption is wrong, that fails with ErrContended.
func (s *Store) Resume(ctx context.Context, presumed Locked) (*Tx, error) {
	syntax := s.dialect.syntax()
	tx, err := s.begin(ctx, forWriting, syntax.beginWrite)
	if err != nil {
		return nil, err
	}
	var metered int64
	if presumed.Metered {
		metered = 1
	}
	tx.enter(presumed.Header)
	// BETWEEN would read the clock twice.
	halfSlack := clockSlack.Microseconds() / 2
	tx.hold(&queues.shape, equal("id", presumed.ID), equal("token", presumed.Token), equal(meteredColumn, metered),
		condition{"ABS(" + syntax.now + " - ?) <= ?", []any{presumed.Now + halfSlack, halfSlack}})
	return tx, nil
}

// hold queues a statement that locks one row. If there is none, nothing after it runs.
func (tx *Tx) hold(s *shape, conditions ...condition) {
	where, args := joinConditions(conditions)
	tx.session.send(statement{fmt.Sprintf(tx.dialect.syntax().holdRow, s.name+where), args})
}

func (s *Store) createQueue(ctx context.Context, ref queue.Ref) error {
	return s.transact(ctx, func(tx *Tx) error {
		queues.insert(tx, skipOnConflict, new(queue.NewHeader(ref)))
		return nil
	})
}

var (
	updateQueue            = queues.updater("app", "name", "settings")
	updateQueueAndSettings = queues.updater("app", "name")
	updateAppUse           = apps.updater("created_at", "quota", "metered")
)

// Commit writes a turn's changes under a new token, and ends the transaction.
func (tx *Tx) Commit(changes *queue.Changes) error {
	changes.Header.Token = rand.Int64()
	if err := tx.writeItems(&changes.Header.Stock, &changes.Items); err != nil {
		return err
	}
	if err := tx.writeSpecs(&changes.Specs); err != nil {
		return err
	}
	if err := tx.writeEvents(&changes.Events); err != nil {
		return err
	}
	troubles.write(tx, &changes.Troubles)
	lines.write(tx, &changes.Lines)
	keyStates.write(tx, &changes.KeyStates)
	progress.write(tx, &changes.Progress)
	entries.write(tx, &changes.Entries)
	subscriptions.write(tx, &changes.Subscriptions)
	acks.write(tx, &changes.Acks)
	edges.write(tx, &changes.Edges)
	groups.write(tx, &changes.Groups)
	schedules.write(tx, &changes.Schedules)
	ticks.write(tx, &changes.Ticks)
	forwards.write(tx, &changes.Forwards)
	if changes.Account != nil {
		updateAppUse(tx, &App{Name: changes.Header.App, Submits: changes.Account.Submits})
	}
	if changes.Header.Settings == tx.settings {
		updateQueue(tx, changes.Header)
	} else {
		updateQueueAndSettings(tx, changes.Header)
	}
	return tx.commit()
}
