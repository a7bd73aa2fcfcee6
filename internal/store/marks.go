package store

import (
	"cmp"
	"slices"
)

// A database cannot index what is inside a block. A mark does that: it says which tasks of one block have a
// term, such as a type or an outcome, and in which block the records are that say so.
type mark struct {
	markKey
	members members
}

type markKey struct {
	term          string
	block, source int64
}

// markTable indexes the records of a blockTable.
type markTable[R any] struct {
	marks   *table[mark]
	records *blockTable[R]
	// entry returns a record's term, or "" to leave it out, and its task.
	entry func(*R) (term string, task int64)
}

func declareMarks[R any](name, comment string, records *blockTable[R], entry func(*R) (string, int64)) *markTable[R] {
	return &markTable[R]{declare(shape{name: name, comment: comment, perQueue: true, keyLength: 3},
		text("term", keyKind, "What the tasks have in common.", func(r *mark) *string { return &r.term }),
		number("block", "The tasks' ticks divided by 32.", func(r *mark) *int64 { return &r.block }),
		number("source", "The block of "+records.blocks.name+" that says so.", func(r *mark) *int64 { return &r.source }),
		number("members", "A bit for each of the tasks, as in orbit_tasks.", func(r *mark) *members { return &r.members }),
	), records, entry}
}

// of returns the marks of some records, in the order of the table's key.
func (t *markTable[R]) of(records []*R) (marks []*mark) {
	byKey := map[markKey]*mark{}
	last := &mark{}
	for _, record := range records {
		term, task := t.entry(record)
		if term == "" {
			continue
		}
		if key := (markKey{term, blockOf(task), blockOf(t.records.seq(record))}); key != last.markKey {
			if last = byKey[key]; last == nil {
				last = &mark{markKey: key}
				marks, byKey[key] = append(marks, last), last
			}
		}
		last.members |= member(task)
	}
	slices.SortFunc(marks, func(a, b *mark) int {
		return cmp.Or(cmp.Compare(a.term, b.term), cmp.Compare(a.block, b.block), cmp.Compare(a.source, b.source))
	})
	return marks
}

// write replaces the marks of the blocks that were rewritten.
func (t *markTable[R]) write(tx *Tx, done *rewrite[R]) {
	for stale := range slices.Chunk(t.of(done.before), min(tx.dialect.syntax().maxList, blocksPerRead)) {
		// Every mark from these sources is stale, so any that the three lists match may go. The sum keeps a
		// database from looking up each combination.
		var terms []string
		var blocks, sources []int64
		for _, m := range stale {
			terms, blocks, sources = append(terms, m.term), append(blocks, m.block), append(sources, m.source)
		}
		tx.removeWhere(&t.marks.shape, equal(queueColumn, tx.queue), tx.dialect.in("term", vectorOf(slices.Compact(terms))),
			tx.dialect.in("block", vectorOf(blocks)), tx.dialect.in("source + 0", vectorOf(sources)))
	}
	t.marks.insert(tx, failOnConflict, t.of(done.after)...)
}

// find returns the records of these tasks that have one of the terms.
func (t *markTable[R]) find(tx *Tx, d depth, terms vector, taskColumn string, tasks []int64) ([]*R, error) {
	wanted := setOf(tasks)
	marks, err := tx.readIn(t.marks, walk{where: []condition{tx.dialect.in("term", terms)}}, "block", wanted.blocks())
	if err != nil {
		return nil, err
	}
	sources := tickSet{}
	for _, m := range marks {
		if m.members&wanted[m.block] != 0 {
			sources[m.source] = 0
		}
	}
	records, err := t.records.inBlocks(tx, sources.blocks(), t.records.where(taskColumn, func(c cell) bool { return wanted.has(c.number) }))
	if err != nil {
		return nil, err
	}
	records = slices.DeleteFunc(records, func(record *R) bool { term, _ := t.entry(record); return term == "" })
	return records, t.records.fill(tx, d, records)
}
