package store

import (
	"cmp"
	"errors"
	"slices"

	"github.com/orbit-tasks/orbit/internal/queue"
)

// Most items change again, or end, within a few commits. Until an item has rested that long it is
// kept in its queue's row, which every commit writes anyway, and has no row in orbit_work. So a quick
// task costs that table nothing. An item is in exactly one of the two places, and every read looks in both.

const (
	// freshCommits is how many commits an item stays fresh for. It bounds how often one is written again.
	freshCommits = 8
	// freshBytes bounds the fresh items of a queue, each counted as its strings and freshOverhead.
	freshBytes, freshOverhead = 320 << 10, 48
)

type freshItem struct {
	queue.Item
	// age is the commits since the item last changed.
	age int64
}

var freshColumns = append(within(items.columns, func(r *freshItem) *queue.Item { return &r.Item }),
	number("age", "", func(r *freshItem) *int64 { return &r.age }))

// restless reports whether an item is likely to change soon. Searches by error or bounces rely on it.
func restless(item *queue.Item) bool {
	return item.Error == "" && item.Bounces == 0 && item.Lane != queue.TimerLane && item.Lane != queue.HeldLane && item.Lane != queue.BlockedLane
}

func byKey(a, b *queue.Item) int {
	return cmp.Or(cmp.Compare(a.Track, b.Track), cmp.Compare(a.Seq, b.Seq))
}

func byPosition(a, b *queue.Item) int {
	return cmp.Or(cmp.Compare(a.Rank, b.Rank), cmp.Compare(a.Seq, b.Seq))
}

// enter keeps the transaction within a queue.
func (tx *Tx) enter(header *queue.Header) {
	tx.queue, tx.packedFresh, tx.fresh = header.ID, header.Fresh, nil
}

// freshItems returns the queue's fresh items as they are stored, by key.
func (tx *Tx) freshItems() (_ []freshItem, err error) {
	if tx.fresh == nil && len(tx.packedFresh) > 0 {
		if tx.fresh, err = unpack(freshColumns, tx.packedFresh); err != nil {
			return nil, errors.Join(errors.New("the fresh_work of the queue's row is damaged"), err)
		}
	}
	return tx.fresh, nil
}

func findFresh(fresh []freshItem, track, seq int64) (int, bool) {
	low, high := 0, len(fresh)
	for low < high {
		if middle := (low + high) / 2; fresh[middle].Track < track || fresh[middle].Track == track && fresh[middle].Seq < seq {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low, low < len(fresh) && fresh[low].Track == track && fresh[low].Seq == seq
}

// readItems returns the first items of a walk, in its order. It is told which fresh items the walk would meet.
func (tx *Tx) readItems(w walk, order func(a, b *queue.Item) int, met func(*queue.Item) bool) ([]*queue.Item, error) {
	fresh, err := tx.freshItems()
	if err != nil {
		return nil, err
	}
	found, err := items.read(tx, w)
	for i := range fresh {
		if met(&fresh[i].Item) {
			found = append(found, new(fresh[i].Item))
		}
	}
	slices.SortFunc(found, order)
	return found[:min(len(found), w.limit)], err
}

// writeItems stores a turn's changes of items, and returns the fresh items for the queue's row.
func (tx *Tx) writeItems(delta *queue.Delta[queue.Item]) ([]byte, error) {
	stored, err := tx.freshItems()
	if err != nil {
		return nil, err
	}
	var rows queue.Delta[queue.Item]
	// wasFresh also takes the item out of those that only grow older.
	wasFresh := func(item *queue.Item) bool {
		i, found := findFresh(stored, item.Track, item.Seq)
		if found {
			stored[i].age = -1
		}
		return found
	}
	for _, item := range delta.Removed {
		if !wasFresh(item) {
			rows.Removed = append(rows.Removed, item)
		}
	}
	fresh, room := make([]*freshItem, 0, len(stored)+len(delta.Added)), freshBytes
	fits := func(item *queue.Item) bool {
		room -= freshOverhead + len(item.Key) + len(item.Worker) + len(item.Extra.Group)
		return room >= 0
	}
	changed := make([]freshItem, 0, len(delta.Changed)+len(delta.Added))
	place := func(item *queue.Item, hasRow bool) {
		switch stays := restless(item) && fits(item); {
		case stays && hasRow:
			rows.Removed = append(rows.Removed, item)
			fallthrough
		case stays:
			changed = append(changed, freshItem{Item: *item})
			fresh = append(fresh, &changed[len(changed)-1])
		case hasRow:
			rows.Changed = append(rows.Changed, item)
		default:
			rows.Added = append(rows.Added, item)
		}
	}
	for _, item := range delta.Changed {
		place(item, !wasFresh(item))
	}
	for _, item := range delta.Added {
		place(item, false)
	}
	for i := range stored {
		if item := &stored[i]; item.age < 0 {
			continue
		} else if item.age++; item.age < freshCommits && fits(&item.Item) {
			fresh = append(fresh, item)
		} else {
			rows.Added = append(rows.Added, &item.Item)
		}
	}
	items.write(tx, &rows)
	slices.SortFunc(fresh, func(a, b *freshItem) int { return byKey(&a.Item, &b.Item) })
	return pack(freshColumns, fresh), nil
}
