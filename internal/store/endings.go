package store

import (
	"cmp"
	"slices"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/queue"
)

// ending says which tasks of one block have ended in a state, by events of one block.
type ending struct {
	endingKey
	members members
}

type endingKey struct {
	state             orbit.State
	block, eventBlock int64
}

var endings = declare(shape{
	name: "orbit_endings", perQueue: true, keyLength: 3,
	comment: "Finds ended tasks by state, and the event that is a task's outcome.",
},
	text("state", nameKind, "succeeded, failed or cancelled.", func(r *ending) *orbit.State { return &r.state }),
	number("block", "The tasks' block in orbit_tasks.", func(r *ending) *int64 { return &r.block }),
	number("event_block", "The block in orbit_events of the events that ended them.", func(r *ending) *int64 { return &r.eventBlock }),
	number("members", "A bit for each of the tasks, as in orbit_tasks.", func(r *ending) *members { return &r.members }),
)

var endedStates = vectorOf([]string{string(orbit.StateCancelled), string(orbit.StateFailed), string(orbit.StateSucceeded)})

// Endings implements queue.Source.
func (tx *Tx) Endings(seqs []int64) ([]*queue.Event, error) { return tx.endings(whole, seqs) }

// EndingHeads implements queue.Source.
func (tx *Tx) EndingHeads(seqs []int64) ([]*queue.Event, error) { return tx.endings(heads, seqs) }

func (tx *Tx) endings(d depth, seqs []int64) ([]*queue.Event, error) {
	tasks, sources := setOf(seqs), tickSet{}
	rows, err := tx.readIn(endings, walk{where: []condition{tx.dialect.in("state", endedStates)}}, "block", tasks.blocks())
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		if row.members&tasks[row.block] != 0 {
			sources[row.eventBlock] = 0
		}
	}
	taskSeq, outcome := events.place("task_seq"), events.place("ending")
	return events.read(tx, d, sources.blocks(), func(cells []cell) bool { return tasks.has(cells[taskSeq].number) && len(cells[outcome].bytes) > 0 })
}

// endingsOf returns the rows for some events, in the order of their key.
func endingsOf(records []*queue.Event) (rows []*ending) {
	byKey := map[endingKey]*ending{}
	for _, event := range records {
		if event.Ending == "" {
			continue
		}
		key := endingKey{event.Ending, blockOf(event.TaskSeq), blockOf(event.Seq)}
		row := byKey[key]
		if row == nil {
			row = &ending{endingKey: key}
			rows, byKey[key] = append(rows, row), row
		}
		row.members |= member(event.TaskSeq)
	}
	slices.SortFunc(rows, func(a, b *ending) int {
		return cmp.Or(cmp.Compare(a.state, b.state), cmp.Compare(a.block, b.block), cmp.Compare(a.eventBlock, b.eventBlock))
	})
	return rows
}

func (tx *Tx) writeEndings(done *rewrite[queue.Event]) {
	// Every row from a rewritten block of events is stale, so any that both lists match may go.
	// The sum keeps the database from looking up each pair.
	for stale := range slices.Chunk(endingsOf(done.before), min(tx.dialect.syntax().maxList, packedPerRead)) {
		var blocks, eventBlocks []int64
		for _, row := range stale {
			blocks, eventBlocks = append(blocks, row.block), append(eventBlocks, row.eventBlock)
		}
		tx.removeWhere(&endings.shape, equal(queueColumn, tx.queue), tx.dialect.in("state", endedStates),
			tx.dialect.in("block", vectorOf(blocks)), tx.dialect.in("event_block + 0", vectorOf(eventBlocks)))
	}
	endings.insert(tx, failOnConflict, endingsOf(done.after)...)
}
