package store

import (
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/queue"
)

// Lock starts a transaction that holds a queue's lock, creating the queue if need be. It returns
// the queue's header and the database's time once the lock was had.
func (s *Store) Lock(ctx context.Context, ref queue.Ref) (tx *Tx, header *queue.Header, now int64, err error) {
	syntax := s.dialect.syntax()
	lock := statement{fmt.Sprintf(syntax.lockRow, queues.selected, queues.name, "id = ?"), []any{ref.ID}}
	for {
		if tx, err = s.begin(ctx, forWriting, syntax.beginWrite); err != nil {
			return nil, nil, 0, err
		}
		tx.queue = ref.ID
		found, err := queues.scan(tx, lock, &now)
		if err == nil && len(found) == 1 && found[0].Ref == ref {
			return tx, found[0], now, nil
		}
		tx.Rollback()
		if len(found) == 1 && err == nil {
			return nil, nil, 0, orbit.CodeInvalid.Errorf("queue name %q has the same hash as another; choose a different one", ref.Name)
		}
		if err == nil {
			err = s.createQueue(ctx, ref)
		}
		if err != nil {
			return nil, nil, 0, err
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
	queues.insert(tx, replaceOnConflict, changes.Header)
	return tx.commit()
}

// Specs implements queue.Source.
func (tx *Tx) Specs(seqs []int64) ([]*queue.Spec, error) {
	return readIn(tx, specs, walk{}, "seq", seqs)
}

// SpecsByKey implements queue.Source.
func (tx *Tx) SpecsByKey(keys []string) ([]*queue.Spec, error) {
	return readIn(tx, specs, walk{index: "by_key"}, "idempotency_key", keys)
}

// Items implements queue.Source.
func (tx *Tx) Items(track int64, seqs []int64) ([]*queue.Item, error) {
	return readIn(tx, items, walk{where: []condition{equal("track", track)}}, "seq", seqs)
}

// ItemRange implements queue.Source.
func (tx *Tx) ItemRange(track, from, through int64, limit int) ([]*queue.Item, error) {
	return items.read(tx, walk{limit: limit, where: []condition{equal("track", track), compare("seq", ">=", from), compare("seq", "<=", through)}})
}

// Lane implements queue.Source.
func (tx *Tx) Lane(track int64, lane queue.LaneID, from queue.Position, limit int) ([]*queue.Item, error) {
	return items.read(tx, walk{index: "by_lane", limit: limit, where: []condition{
		equal("lane", int64(lane)), equal("track", track), tx.dialect.atOrAfter("lane_rank", "seq", from.Rank, from.Seq),
	}})
}

// Lines implements queue.Source.
func (tx *Tx) Lines(track int64, keys []string) ([]*queue.Line, error) {
	return readIn(tx, lines, walk{where: []condition{equal("track", track)}}, "serial_key", keys)
}

// KeyStates implements queue.Source.
func (tx *Tx) KeyStates(keys []string) ([]*queue.KeyState, error) {
	return readIn(tx, keyStates, walk{}, "serial_key", keys)
}

// KeyStatesBetween returns up to limit key states in order, from one key up to but not including another.
func (tx *Tx) KeyStatesBetween(from, before string, limit int) ([]*queue.KeyState, error) {
	return keyStates.read(tx, walk{limit: limit, where: []condition{compare("serial_key", ">=", from), compare("serial_key", "<", before)}})
}

// Progress implements queue.Source.
func (tx *Tx) Progress(seqs []int64) ([]*queue.Progress, error) {
	return readIn(tx, progress, walk{}, "seq", seqs)
}

var endedStates = vectorOf([]string{string(orbit.StateCancelled), string(orbit.StateFailed), string(orbit.StateSucceeded)})

// Endings implements queue.Source.
func (tx *Tx) Endings(seqs []int64) ([]*queue.Event, error) {
	return readIn(tx, events, walk{index: "by_ending", where: []condition{tx.dialect.in("ending", endedStates)}}, "task_seq", seqs)
}

// Entries implements queue.Source.
func (tx *Tx) Entries(ats []int64) ([]*queue.Entry, error) {
	return readIn(tx, entries, walk{}, "tick", ats)
}

// History implements queue.Source.
func (tx *Tx) History(seq int64, limit int) ([]*queue.Entry, error) {
	return entries.read(tx, walk{index: "by_task", where: []condition{equal("task_seq", seq)}, descending: true, limit: limit})
}
