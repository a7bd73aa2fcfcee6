package store_test

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/orbit-tasks/orbit/internal/queue"
	"github.com/orbit-tasks/orbit/internal/store"
	"github.com/orbit-tasks/orbit/internal/testdb"
)

// itemGame changes items at random, in the store and in a map.
type itemGame struct {
	*rand.Rand
	model map[int64]queue.Item
	last  int64
}

func (g *itemGame) place(seq int64) *queue.Item {
	item := &queue.Item{Seq: seq, Lane: queue.ReadyLane, Rank: seq, Version: g.Int64N(9)}
	switch g.IntN(12) {
	case 0:
		item.Rank -= g.Int64N(300)
	case 1:
		item.Lane = queue.LeaseLane
	case 2:
		item.Lane = queue.TimerLane
	case 3:
		item.Error = "failed"
	}
	g.model[seq] = *item
	return item
}

func (g *itemGame) change(turn int) (delta queue.Delta[queue.Item]) {
	share := []int{0, 2, 2, 30}[g.IntN(4)]
	for _, seq := range slices.Sorted(maps.Keys(g.model)) {
		switch roll := g.IntN(100); {
		case roll < share:
			delta.Removed = append(delta.Removed, new(g.model[seq]))
			delete(g.model, seq)
		case roll < share*3/2:
			delta.Changed = append(delta.Changed, g.place(seq))
		}
	}
	count := []int{0, 1, 3, 200}[g.IntN(4)]
	if turn == 20 {
		count = 6000 // More than can be fresh.
	}
	for range count {
		g.last += []int64{1, 1, 1, 1, 1, 2, 5, 400}[g.IntN(8)]
		delta.Added = append(delta.Added, g.place(g.last))
	}
	return delta
}

func (g *itemGame) compare(t *testing.T, tx *store.Tx) {
	same := func(got []*queue.Item, want []queue.Item) {
		t.Helper()
		if !slices.EqualFunc(got, want, func(a *queue.Item, b queue.Item) bool { return *a == b }) {
			t.Fatalf("%d items were read, and they are not the %d that were written", len(got), len(want))
		}
	}
	all := slices.SortedFunc(maps.Values(g.model), func(a, b queue.Item) int { return cmp.Or(cmp.Compare(a.Rank, b.Rank), cmp.Compare(a.Seq, b.Seq)) })
	for _, lane := range []queue.LaneID{queue.ReadyLane, queue.LeaseLane} {
		left := slices.DeleteFunc(slices.Clone(all), func(item queue.Item) bool { return item.Lane != lane })
		for from, more := (queue.Position{Rank: -1000}), true; more; {
			limit := 1 + g.IntN(700)
			page, err := tx.Lane(queue.TaskTrack, lane, from, limit)
			check(t, err)
			same(page, left[:min(limit, len(left))])
			if left, more = left[len(page):], len(page) == limit; more {
				from = queue.Position{Rank: page[limit-1].Rank, Seq: page[limit-1].Seq + 1}
			}
		}
	}
	var seqs []int64
	var want []queue.Item
	for seq := g.Int64N(g.last + 1); len(seqs) < 600; seq++ {
		if seqs = append(seqs, seq); g.model[seq].Seq != 0 {
			want = append(want, g.model[seq])
		}
	}
	got, err := tx.Items(queue.TaskTrack, seqs)
	check(t, err)
	slices.SortFunc(got, func(a, b *queue.Item) int { return cmp.Compare(a.Seq, b.Seq) })
	same(got, want)
}

func TestItemsReadAsOneTableWhereverTheyRest(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		s, g := open(t, db), &itemGame{Rand: rand.New(rand.NewPCG(1, uint64(len(db.Kind)))), model: map[int64]queue.Item{}}
		var mostBundles int64
		for turn := range 50 {
			tx, locked := lock(t, s)
			// A commit must also cope with having read nothing.
			if turn%3 == 0 {
				g.compare(t, tx)
			}
			check(t, tx.Commit(&queue.Changes{Header: locked.Header, Items: g.change(turn)}))
			mostBundles = max(mostBundles, locked.Stock.Bundles)
		}
		var rest queue.Delta[queue.Item]
		for _, item := range g.model {
			rest.Removed = append(rest.Removed, &item)
		}
		tx, locked := lock(t, s)
		check(t, tx.Commit(&queue.Changes{Header: locked.Header, Items: rest}))
		clear(g.model)
		tx, locked = lock(t, s)
		if g.compare(t, tx); mostBundles < 100 || locked.Stock.Bundles != 0 || len(locked.Stock.Fresh) != 0 {
			t.Errorf("there were up to %d bundles, and %+v is left", mostBundles, locked.Stock)
		}
	})
}
