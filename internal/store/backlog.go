package store

import (
	"cmp"
	"maps"
	"slices"
	"sort"

	"github.com/orbit-tasks/orbit/internal/queue"
)

// Most of a backlog is tasks that are ready and run in the order of their numbers. Those rest in
// orbit_backlog, many to a row, so that storing and draining them writes few rows.

// bundle is the backlog's tasks whose numbers differ only in the last bundleBits bits.
type bundle struct {
	id     int64
	packed []byte
}

const bundleBits = 7

func bundleOf(seq int64) int64 { return seq >> bundleBits }

var bundles = declare(shape{
	name: "orbit_backlog", perQueue: true, keyLength: 1,
	comment: "Stands in for the rows of orbit_work of ready tasks that are ranked by their number alone.",
},
	number("bundle", "The tasks' numbers divided by 128.", func(r *bundle) *int64 { return &r.id }),
	text("work", blobKind, "Their rows of orbit_work, packed in order.", func(r *bundle) *[]byte { return &r.packed }),
)

func fitsBacklog(item *queue.Item) bool {
	return item.Track == queue.TaskTrack && item.Lane == queue.ReadyLane && item.Rank == item.Seq && restless(item)
}

// backlog is the bundles that a transaction has read, as they are stored. One that does not exist is empty.
type backlog map[int64][]queue.Item

func (tx *Tx) keepBundles(found []*bundle) (err error) {
	for i := 0; i < len(found) && err == nil; i++ {
		tx.backlog[found[i].id], err = unpack(items.columns, found[i].packed)
	}
	return err
}

// loadBundles reads the bundles that would hold these tasks.
func (tx *Tx) loadBundles(seqs []int64) error {
	var missing []int64
	for _, seq := range seqs {
		if _, read := tx.backlog[bundleOf(seq)]; !read && tx.stock.Bundles > 0 && bundleOf(seq) <= tx.stock.TopBundle {
			tx.backlog[bundleOf(seq)], missing = nil, append(missing, bundleOf(seq))
		}
	}
	found, err := tx.readIn(bundles, walk{}, "bundle", missing)
	if err != nil {
		return err
	}
	return tx.keepBundles(found)
}

// find returns a task's item, or nil. Its bundle must have been loaded.
func (b backlog) find(seq int64) *queue.Item {
	bundled := b[bundleOf(seq)]
	if i, found := sort.Find(len(bundled), func(i int) int { return cmp.Compare(seq, bundled[i].Seq) }); found {
		return &bundled[i]
	}
	return nil
}

// walkBacklog returns at least limit of the backlog's tasks in a span, if there are that many, from its start or its end.
func (tx *Tx) walkBacklog(span Span, descending bool, limit int) (found []*queue.Item, err error) {
	if tx.stock.Bundles == 0 {
		return nil, nil
	}
	err = bundles.walkPacked(tx, bundleOf(span.From), bundleOf(span.Before-1), descending, limit, 1<<bundleBits, func(b *bundle) (int, error) {
		err := tx.keepBundles([]*bundle{b})
		for _, item := range tx.backlog[b.id] {
			if item.Seq >= span.From && item.Seq < span.Before {
				found = append(found, &item)
			}
		}
		return len(found), err
	})
	return found, err
}

// writeBacklog takes some tasks out of the backlog and then puts some in. Their bundles must have been loaded.
func (tx *Tx) writeBacklog(stock *queue.Stock, leaving, coming []*queue.Item) {
	left, changed := make(map[int64]bool, len(leaving)), map[int64][]*queue.Item{}
	for _, item := range leaving {
		left[item.Seq], changed[bundleOf(item.Seq)] = true, nil
	}
	for _, item := range coming {
		changed[bundleOf(item.Seq)] = append(changed[bundleOf(item.Seq)], item)
	}
	var delta queue.Delta[bundle]
	for _, id := range slices.Sorted(maps.Keys(changed)) {
		stored, next := tx.backlog[id], changed[id]
		for i := range stored {
			if !left[stored[i].Seq] {
				next = append(next, &stored[i])
			}
		}
		slices.SortFunc(next, byKey)
		switch row := (&bundle{id, pack(items.columns, next)}); {
		case len(stored) == 0:
			delta.Added, stock.TopBundle = append(delta.Added, row), max(stock.TopBundle, id)
		case len(next) == 0:
			delta.Removed = append(delta.Removed, row)
		default:
			delta.Changed = append(delta.Changed, row)
		}
	}
	stock.Bundles += int64(len(delta.Added) - len(delta.Removed))
	bundles.write(tx, &delta)
}
