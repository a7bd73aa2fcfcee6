package store_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/queue"
	"github.com/orbit-tasks/orbit/internal/store"
	"github.com/orbit-tasks/orbit/internal/testdb"
)

// blockGame adds ended tasks, ends them anew and deletes them, in the store and in maps.
type blockGame struct {
	*rand.Rand
	specs  map[int64]*queue.Spec
	events map[int64]*queue.Event
	last   int64
}

func pick[T any](g *blockGame, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *blockGame) tick() int64 {
	g.last += pick[int64](g, 1, 1, 1, 1, 1, 1, 2, 40)
	return g.last
}

func (g *blockGame) value() []byte {
	if length := pick(g, 0, 1, 90, 90, 1024, 1025); length > 0 {
		return []byte(testdb.Noise(length+20, "'")[g.IntN(20):][:length])
	}
	return nil
}

func (g *blockGame) change(changes *queue.Changes) {
	var open []int64
	share := pick(g, 0, 3, 60)
	for _, seq := range slices.Sorted(maps.Keys(g.events)) {
		event := *g.events[seq]
		if roll := g.IntN(100); roll < share {
			changes.Events.Removed = append(changes.Events.Removed, &queue.Event{Seq: seq})
			if delete(g.events, seq); event.Ending != "" {
				changes.Specs.Removed = append(changes.Specs.Removed, &queue.Spec{Seq: event.TaskSeq})
				delete(g.specs, event.TaskSeq)
			}
		} else if roll > 96 && event.Ending != "" {
			event.Ending, open = "", append(open, event.TaskSeq)
			changes.Events.Changed, g.events[seq] = append(changes.Events.Changed, &event), &event
		}
	}
	for range pick(g, 0, 1, 3, 400) {
		spec := &queue.Spec{Seq: g.tick(), Type: pick(g, "a", "a", "b"), Payload: g.value(), Labels: pick(g, nil, map[string]string{"k": "v:w"})}
		spec.IdempotencyKey, spec.BusinessKey = fmt.Sprint(spec.Seq), pick(g, "", "", "", "", "", fmt.Sprint(spec.Seq))
		changes.Specs.Added, g.specs[spec.Seq], open = append(changes.Specs.Added, spec), spec, append(open, spec.Seq)
	}
	if g.IntN(2) == 0 {
		g.Shuffle(len(open), func(i, j int) { open[i], open[j] = open[j], open[i] })
	}
	for _, task := range open {
		state := pick(g, orbit.StateSucceeded, orbit.StateFailed)
		event := &queue.Event{Seq: g.tick(), TaskSeq: task, State: state, Ending: state, Body: g.value()}
		changes.Events.Added, g.events[event.Seq] = append(changes.Events.Added, event), event
	}
	changes.Header.Tick = g.last
}

func sameRecords[R any](t *testing.T, what string, want []*R) func([]*R, error) {
	return func(got []*R, err error) {
		t.Helper()
		if check(t, err); !slices.EqualFunc(got, want, func(a, b *R) bool { return reflect.DeepEqual(a, b) }) {
			t.Fatalf("%s: %d were read, and they are not the %d that were written", what, len(got), len(want))
		}
	}
}

func (g *blockGame) compare(t *testing.T, view store.View) {
	var seqs []int64
	var keys []string
	var specs, heads []*queue.Spec
	for seq := g.Int64N(g.last + 1); seq <= g.last; seq += 1 + g.Int64N(3) {
		if seqs, keys = append(seqs, seq), append(keys, fmt.Sprint(seq)); g.specs[seq] != nil {
			head := *g.specs[seq]
			head.Payload, specs, heads = nil, append(specs, g.specs[seq]), append(heads, &head)
		}
	}
	sameRecords(t, "tasks", specs)(view.Specs(seqs))
	sameRecords(t, "tasks by key", specs)(view.SpecsByKey(keys))
	sameRecords(t, "heads", heads)(view.SpecHeads(seqs))

	journal := slices.SortedFunc(maps.Values(g.events), func(a, b *queue.Event) int { return cmp.Compare(a.Seq, b.Seq) })
	endings := slices.DeleteFunc(slices.Clone(journal), func(e *queue.Event) bool { return e.Ending == "" || !slices.Contains(seqs, e.TaskSeq) })
	sameRecords(t, "endings", endings)(view.Endings(seqs))
	for left, after := journal, int64(0); len(left) > 0; {
		page := left[:min(1+g.IntN(500), len(left))]
		sameRecords(t, "the journal", page)(view.EventsAfter(after, len(page)))
		left, after = left[len(page):], page[len(page)-1].Seq
	}

	filter := orbit.TaskFilter{Type: pick(g, "", "b"), State: pick(g, "", orbit.StateFailed), Labels: pick(g, nil, []string{"k:v:w"})}
	span := store.Span{From: g.Int64N(g.last/2 + 1), Before: g.last - g.Int64N(200)}
	var want, got []int64
	for _, e := range journal {
		if spec := g.specs[e.TaskSeq]; e.Ending != "" && e.TaskSeq >= span.From && e.TaskSeq < span.Before &&
			cmp.Or(filter.State, e.Ending) == e.Ending && cmp.Or(filter.Type, spec.Type) == spec.Type && len(spec.Labels) >= len(filter.Labels) {
			want = append(want, e.TaskSeq)
		}
	}
	if slices.Sort(want); g.IntN(2) == 0 {
		view = view.OldestFirst()
	} else {
		slices.Reverse(want)
	}
	check(t, view.Search(&filter, span, pick(g, 5, 100), func(task *queue.Task) bool { got = append(got, task.Spec.Seq); return true }))
	if !slices.Equal(got, want) {
		t.Fatalf("a search for %+v found %d tasks, and not the %d that match", filter, len(got), len(want))
	}
}

func TestTasksAndEventsReadAsWrittenHoweverTheyShareBlocks(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		s := open(t, db)
		g := &blockGame{Rand: rand.New(rand.NewPCG(2, uint64(len(db.Kind)))), specs: map[int64]*queue.Spec{}, events: map[int64]*queue.Event{}}
		for range 30 {
			tx, locked := lock(t, s)
			changes := &queue.Changes{Header: locked.Header}
			g.change(changes)
			check(t, tx.Commit(changes))
			_, err := store.ReadQueue(t.Context(), s, ref.ID, func(view store.View) (none struct{}, _ error) { g.compare(t, view); return none, nil })
			check(t, err)
		}
		tx, locked := lock(t, s)
		check(t, tx.Commit(&queue.Changes{
			Header: locked.Header,
			Specs:  queue.Delta[queue.Spec]{Removed: slices.Collect(maps.Values(g.specs))},
			Events: queue.Delta[queue.Event]{Removed: slices.Collect(maps.Values(g.events))},
		}))
		pool := db.Open(t)
		for _, table := range []string{"orbit_tasks", "orbit_task_keys", "orbit_tags", "orbit_events", "orbit_endings", "orbit_values"} {
			var rows int
			if check(t, pool.QueryRowContext(t.Context(), "SELECT COUNT(*) FROM "+table).Scan(&rows)); rows != 0 {
				t.Errorf("%s still has %d rows", table, rows)
			}
		}
	})
}
