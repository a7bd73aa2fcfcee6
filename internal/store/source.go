package store

import (
	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/queue"
)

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
	fresh, err := tx.freshItems()
	if err != nil {
		return nil, err
	}
	var found []*queue.Item
	var others []int64
	for _, seq := range seqs {
		if i, ok := findFresh(fresh, track, seq); ok {
			found = append(found, new(fresh[i].Item))
		} else {
			others = append(others, seq)
		}
	}
	rested, err := readIn(tx, items, walk{where: []condition{equal("track", track)}}, "seq", others)
	return append(rested, found...), err
}

// ItemRange implements queue.Source.
func (tx *Tx) ItemRange(track, from, through int64, limit int) ([]*queue.Item, error) {
	return tx.readItems(walk{limit: limit, where: []condition{equal("track", track), compare("seq", ">=", from), compare("seq", "<=", through)}},
		byKey, func(item *queue.Item) bool { return item.Track == track && item.Seq >= from && item.Seq <= through })
}

// Lane implements queue.Source.
func (tx *Tx) Lane(track int64, lane queue.LaneID, from queue.Position, limit int) ([]*queue.Item, error) {
	start := &queue.Item{Rank: from.Rank, Seq: from.Seq}
	return tx.readItems(walk{index: "by_lane", limit: limit, where: []condition{
		equal("lane", int64(lane)), equal("track", track), tx.dialect.atOrAfter("lane_rank", "seq", from.Rank, from.Seq),
	}}, byPosition, func(item *queue.Item) bool {
		return item.Lane == lane && item.Track == track && byPosition(item, start) >= 0
	})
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
	return readIn(tx, events, tx.endings(), "task_seq", seqs)
}

func (tx *Tx) endings() walk {
	return walk{index: "by_ending", where: []condition{tx.dialect.in("ending", endedStates)}}
}

// Entries implements queue.Source.
func (tx *Tx) Entries(ats []int64) ([]*queue.Entry, error) {
	return readIn(tx, entries, walk{}, "tick", ats)
}

// History implements queue.Source.
func (tx *Tx) History(seq int64, limit int) ([]*queue.Entry, error) {
	return entries.read(tx, walk{index: "by_task", where: []condition{equal("task_seq", seq)}, descending: true, limit: limit})
}

var (
	specHeads  = specs.without("payload")
	eventHeads = events.without("body")
	entryHeads = entries.without("detail", "late_report")
)

// SpecHeads implements queue.Source.
func (tx *Tx) SpecHeads(seqs []int64) ([]*queue.Spec, error) {
	return readIn(tx, specHeads, walk{}, "seq", seqs)
}

// EndingHeads implements queue.Source.
func (tx *Tx) EndingHeads(seqs []int64) ([]*queue.Event, error) {
	return readIn(tx, eventHeads, tx.endings(), "task_seq", seqs)
}

// EntryHeads implements queue.Source.
func (tx *Tx) EntryHeads(seqs []int64, limit int) ([]*queue.Entry, error) {
	return readIn(tx, entryHeads, walk{index: "by_task", limit: limit}, "task_seq", seqs)
}

// CountLane implements queue.Source.
func (tx *Tx) CountLane(track int64, lane queue.LaneID) (int64, error) {
	fresh, err := tx.freshItems()
	if err != nil {
		return 0, err
	}
	count, err := tx.count(&items.shape, walk{index: "by_lane", where: []condition{equal("lane", int64(lane)), equal("track", track)}})
	for i := range fresh {
		if fresh[i].Lane == lane && fresh[i].Track == track {
			count++
		}
	}
	return count, err
}

// TrackRows implements queue.Source.
func (tx *Tx) TrackRows(track int64, limit int) (rows queue.TrackRows, err error) {
	all := walk{where: []condition{equal("track", track)}, limit: limit}
	if rows.Items, err = tx.ItemRange(track, 0, queue.Never, limit); err == nil {
		rows.Lines, err = lines.read(tx, all)
	}
	if err == nil {
		rows.Acks, err = acks.read(tx, all)
	}
	return rows, err
}
