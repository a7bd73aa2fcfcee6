package store

import (
	"cmp"
	"fmt"
	"slices"
	"sort"

	"github.com/orbit-tasks/orbit/internal/queue"
)

// Most items change again, or end, within a few commits. Until an item has rested that long it is
// kept in its queue's row, which every commit writes anyway. So a quick task needs no row in orbit_work.

const (
	// freshCommits is how many commits an item stays fresh for. It bounds how often one is written again.
	freshCommits = 8
	// freshBytes bounds the fresh items of a queue, each counted as its strings and freshOverhead.
	freshBytes, freshOverhead = 160 << 10, 40
)

type freshItem struct {
	queue.Item
	// age is the commits since the item last changed.
	age int64
}

// freshItems is in order of key.
type freshItems []*freshItem

var freshColumns = append(within(items.columns, func(r *freshItem) *queue.Item { return &r.Item }),
	number("age", "", func(r *freshItem) *int64 { return &r.age }))

// restless reports whether an item is small, and likely to change soon.
func restless(item *queue.Item) bool {
	return item.Error == "" && item.Lane != queue.TimerLane && item.Lane != queue.HeldLane && item.Lane != queue.BlockedLane
}

// freshItems returns the queue's fresh items as they are stored.
func (tx *Tx) freshItems() (freshItems, error) {
	if tx.fresh == nil && len(tx.stock.Fresh) > 0 {
		unpacked, err := unpack(freshColumns, tx.stock.Fresh)
		if err != nil {
			return nil, fmt.Errorf("the fresh_work of the queue's row is damaged: %w", err)
		}
		tx.fresh = make(freshItems, len(unpacked))
		for i := range unpacked {
			tx.fresh[i] = &unpacked[i]
		}
	}
	return tx.fresh, nil
}

// find returns where an item is, or would be.
func (f freshItems) find(track, seq int64) (int, bool) {
	return sort.Find(len(f), func(i int) int { return cmp.Or(cmp.Compare(track, f[i].Track), cmp.Compare(seq, f[i].Seq)) })
}

// after uses f up, and returns the fresh items after a turn's changes. The items that were stored elsewhere and
// have changed or ended are woken. Those that must now be stored elsewhere are resting. An item can be both.
func (f freshItems) after(delta *queue.Delta[queue.Item]) (next freshItems, woken, resting []*queue.Item) {
	const replaced = -1
	for _, item := range slices.Concat(delta.Removed, delta.Changed) {
		if i, found := f.find(item.Track, item.Seq); found {
			f[i].age = replaced
		} else {
			woken = append(woken, item)
		}
	}
	room := freshBytes
	fits := func(item *queue.Item) bool {
		room -= freshOverhead + len(item.Key) + len(item.Worker) + len(item.Extra.Group)
		return room >= 0
	}
	changed := make([]freshItem, 0, len(delta.Changed)+len(delta.Added))
	next = make(freshItems, 0, len(f)+cap(changed))
	for _, item := range slices.Concat(delta.Changed, delta.Added) {
		if restless(item) && fits(item) {
			changed = append(changed, freshItem{Item: *item})
			next = append(next, &changed[len(changed)-1])
		} else {
			resting = append(resting, item)
		}
	}
	for _, item := range f {
		if item.age == replaced {
			continue
		}
		if item.age++; item.age < freshCommits && fits(&item.Item) {
			next = append(next, item)
		} else {
			resting = append(resting, &item.Item)
		}
	}
	slices.SortFunc(next, func(a, b *freshItem) int { return byKey(&a.Item, &b.Item) })
	return next, woken, resting
}
