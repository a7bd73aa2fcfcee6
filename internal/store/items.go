package store

import (
	"cmp"
	"slices"

	"github.com/orbit-tasks/orbit/internal/queue"
)

// An item is in exactly one of three places: among its queue's fresh items, in the backlog, or in a
// row of orbit_work. This file makes them one table for the rules.

// enter keeps the transaction within a queue.
func (tx *Tx) enter(header *queue.Header) {
	tx.queue, tx.tick, tx.settings, tx.stock = header.ID, header.Tick, header.Settings, header.Stock
	tx.fresh, tx.backlog = nil, backlog{}
}

func byKey(a, b *queue.Item) int {
	return cmp.Or(cmp.Compare(a.Track, b.Track), cmp.Compare(a.Seq, b.Seq))
}

func byPosition(a, b *queue.Item) int {
	return cmp.Or(cmp.Compare(a.Rank, b.Rank), cmp.Compare(a.Seq, b.Seq))
}

// Items implements queue.Source.
func (tx *Tx) Items(track int64, seqs []int64) ([]*queue.Item, error) {
	fresh, err := tx.freshItems()
	if err != nil {
		return nil, err
	}
	var found []*queue.Item
	take := func(item *queue.Item) bool {
		if item != nil {
			found = append(found, new(*item))
		}
		return item != nil
	}
	seqs = slices.DeleteFunc(slices.Clone(seqs), func(seq int64) bool {
		i, isFresh := fresh.find(track, seq)
		return isFresh && take(&fresh[i].Item)
	})
	if track == queue.TaskTrack {
		if err := tx.loadBundles(seqs); err != nil {
			return nil, err
		}
		seqs = slices.DeleteFunc(seqs, func(seq int64) bool { return take(tx.backlog.find(seq)) })
	}
	rows, err := tx.readIn(items, walk{where: []condition{equal("track", track)}}, "seq", seqs)
	return append(rows, found...), err
}

// ItemRange implements queue.Source.
func (tx *Tx) ItemRange(track, from, through int64, limit int) ([]*queue.Item, error) {
	return tx.readItems(nil, walk{limit: limit, where: []condition{equal("track", track), compare("seq", ">=", from), compare("seq", "<=", through)}},
		byKey, func(item *queue.Item) bool { return item.Track == track && item.Seq >= from && item.Seq <= through })
}

// Lane implements queue.Source.
func (tx *Tx) Lane(track int64, lane queue.LaneID, from queue.Position, limit int) (found []*queue.Item, err error) {
	start := &queue.Item{Rank: from.Rank, Seq: from.Seq}
	if track == queue.TaskTrack && lane == queue.ReadyLane {
		span := Span{From: max(from.Rank, 0), Before: queue.Never}
		if from.Seq > span.From && from.Rank == span.From {
			span.From++
		}
		if found, err = tx.walkBacklog(span, false, limit); err != nil {
			return nil, err
		}
	}
	return tx.readItems(found, walk{index: "by_lane", limit: limit, where: []condition{
		equal("lane", int64(lane)), equal("track", track), tx.dialect.atOrAfter("lane_rank", "seq", from.Rank, from.Seq),
	}}, byPosition, func(item *queue.Item) bool {
		return item.Lane == lane && item.Track == track && byPosition(item, start) >= 0
	})
}

// readItems returns the first of some items, the rows of a walk, and the fresh items that the walk would have met.
func (tx *Tx) readItems(found []*queue.Item, w walk, order func(a, b *queue.Item) int, met func(*queue.Item) bool) ([]*queue.Item, error) {
	fresh, err := tx.freshItems()
	if err != nil {
		return nil, err
	}
	rows, err := items.read(tx, w)
	found = append(found, rows...)
	for i := range fresh {
		if met(&fresh[i].Item) {
			found = append(found, new(fresh[i].Item))
		}
	}
	slices.SortFunc(found, order)
	return found[:min(len(found), w.limit)], err
}

// CountLine implements queue.Source.
func (tx *Tx) CountLine(lane queue.LaneID) (int64, error) {
	fresh, err := tx.freshItems()
	if err != nil {
		return 0, err
	}
	count, err := tx.count(&items.shape, walk{index: "by_lane", where: []condition{equal("lane", int64(lane)), ofTasks}})
	for i := range fresh {
		if fresh[i].Lane == lane && fresh[i].Track == queue.TaskTrack {
			count++
		}
	}
	return count, err
}

// writeItems stores a turn's changes of items, and brings the queue's stock up to date.
func (tx *Tx) writeItems(stock *queue.Stock, delta *queue.Delta[queue.Item]) error {
	fresh, err := tx.freshItems()
	if err != nil {
		return err
	}
	fresh, woken, resting := fresh.after(delta)
	stock.Fresh = pack(freshColumns, fresh)

	var seqs []int64
	for _, item := range woken {
		if item.Track == queue.TaskTrack {
			seqs = append(seqs, item.Seq)
		}
	}
	var rows queue.Delta[queue.Item]
	var leaving, coming []*queue.Item
	needsRow := map[*queue.Item]bool{}
	for _, item := range resting {
		if fitsBacklog(item) {
			coming, seqs = append(coming, item), append(seqs, item.Seq)
		} else {
			needsRow[item] = true
		}
	}
	if err := tx.loadBundles(seqs); err != nil {
		return err
	}
	for _, item := range woken {
		switch {
		case item.Track == queue.TaskTrack && tx.backlog.find(item.Seq) != nil:
			leaving = append(leaving, item)
		case needsRow[item]:
			rows.Changed, needsRow[item] = append(rows.Changed, item), false
		default:
			rows.Removed = append(rows.Removed, item)
		}
	}
	rows.Added = slices.DeleteFunc(resting, func(item *queue.Item) bool { return !needsRow[item] })
	tx.writeBacklog(stock, leaving, coming)
	items.write(tx, &rows)
	return nil
}
