package store

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/klauspost/compress/s2"

	"github.com/orbit-tasks/orbit/internal/queue"
)

// Tasks and events are written once, and under load many in one commit. A database's work goes by rows
// and bytes, so those with neighbouring ticks share one compressed row.

// block is the records whose ticks differ only in the last blockBits bits.
type block struct {
	id      int64
	members members
	packed  []byte
}

const (
	blockBits = queue.BlockBits
	blockSize = 1 << blockBits
	// largeValue is the most that a payload or an event keeps in its block. It bounds what reading a neighbour costs.
	largeValue = 1 << 10
)

func blockOf(seq int64) int64 { return seq >> blockBits }

// members is a set of the ticks of one block, the first as 1.
type members int64

func member(seq int64) members { return 1 << (seq & (blockSize - 1)) }

// tickSet is a set of ticks, by block.
type tickSet map[int64]members

func setOf(seqs []int64) tickSet {
	set := tickSet{}
	for _, seq := range seqs {
		set.add(seq)
	}
	return set
}

func (s tickSet) add(seq int64) { s[blockOf(seq)] |= member(seq) }

func (s tickSet) has(seq int64) bool { return s[blockOf(seq)]&member(seq) != 0 }

func (s tickSet) blocks() []int64 { return slices.Sorted(maps.Keys(s)) }

// blockTable stores records of type R in blocks. Each has a tick, and one value that may be large.
type blockTable[R any] struct {
	blocks *table[block]
	// columns starts with the tick and ends with the value.
	columns []column[R]
	value   func(*R) *[]byte
}

// declareBlocks takes the record's other columns, of which the first is its tick.
func declareBlocks[R any](name, comment string, value func(*R) *[]byte, columns ...column[R]) *blockTable[R] {
	return &blockTable[R]{
		blocks: declare(shape{name: name, comment: comment, perQueue: true, keyLength: 1},
			number("block", "The records' ticks divided by 16.", func(r *block) *int64 { return &r.id }),
			number("members", "A bit for each of those 16 ticks that has a record, the first as 1.", func(r *block) *members { return &r.members }),
			text("records", blobKind, "The records, packed in order and compressed with Snappy.", func(r *block) *[]byte { return &r.packed })),
		columns: append(columns, valueColumn(value)),
		value:   value,
	}
}

func (t *blockTable[R]) seq(record *R) int64 { return t.columns[0].get(record).number }

// choice tells from a record's cells whether it is wanted, which spares making those that are not.
type choice func([]cell) bool

// place returns where a column is among the cells.
func (t *blockTable[R]) place(name string) int {
	return slices.IndexFunc(t.columns, func(c column[R]) bool { return c.name == name })
}

// open appends the wanted records of a block. Their large values are still elsewhere.
func (t *blockTable[R]) open(tx *Tx, records []*R, b *block, wanted choice) (_ []*R, err error) {
	if tx.opened, err = s2.Decode(tx.opened[:cap(tx.opened)], b.packed); err == nil {
		err = eachPacked(t.columns, tx.opened, func(cells []cell) error {
			if !wanted(cells) {
				return nil
			}
			records = append(records, new(R))
			return setCells(t.columns, records[len(records)-1], cells)
		})
	}
	if err != nil {
		return nil, fmt.Errorf("block %d of %s is damaged: %w", b.id, t.blocks.name, err)
	}
	return records, nil
}

// inBlocks returns the wanted records of some blocks.
func (t *blockTable[R]) inBlocks(tx *Tx, ids []int64, wanted choice) (records []*R, err error) {
	for chunk := range slices.Chunk(ids, packedPerRead) {
		found, err := tx.readIn(t.blocks, walk{}, "block", chunk)
		for i := 0; i < len(found) && err == nil; i++ {
			records, err = t.open(tx, records, found[i], wanted)
		}
		if err != nil {
			return nil, err
		}
	}
	return records, nil
}

// read is inBlocks for records that leave the store.
func (t *blockTable[R]) read(tx *Tx, d depth, ids []int64, wanted choice) ([]*R, error) {
	records, err := t.inBlocks(tx, ids, wanted)
	if err != nil {
		return nil, err
	}
	return records, t.fill(tx, d, records)
}

// at returns the records with these ticks, in order.
func (t *blockTable[R]) at(tx *Tx, d depth, seqs []int64) ([]*R, error) {
	wanted := setOf(seqs)
	return t.read(tx, d, wanted.blocks(), func(cells []cell) bool { return wanted.has(cells[0].number) })
}

// between returns the first records, up to limit, after one tick and through another.
func (t *blockTable[R]) between(tx *Tx, d depth, after, through int64, limit int) (records []*R, err error) {
	wanted := func(cells []cell) bool {
		return cells[0].number > after && cells[0].number <= through
	}
	err = t.blocks.walkPacked(tx, blockOf(after), blockOf(through), false, limit, blockSize, func(b *block) (int, error) {
		records, err = t.open(tx, records, b, wanted)
		return len(records), err
	})
	if err != nil {
		return nil, err
	}
	records = records[:min(len(records), limit)]
	return records, t.fill(tx, d, records)
}

// rewrite is what a write did to the blocks that it touched.
type rewrite[R any] struct {
	// before and after are all records of those blocks, in order, and removed those that are only in before.
	before, after, removed []*R
}

// write stores a turn's changes. A removed record needs only its tick, and no change alters a value.
func (t *blockTable[R]) write(tx *Tx, delta *queue.Delta[R]) (done rewrite[R], err error) {
	touched, changed := tickSet{}, map[int64]*R{}
	for _, record := range delta.Removed {
		touched.add(t.seq(record))
	}
	for _, record := range delta.Changed {
		touched.add(t.seq(record))
		changed[t.seq(record)] = record
	}
	for _, record := range delta.Added {
		// Only a turn that follows the last within microseconds, or a clock that went back, adds to a stored block.
		if seq := t.seq(record); blockOf(seq) <= blockOf(tx.tick) {
			touched.add(seq)
		}
	}
	if done.before, err = t.inBlocks(tx, touched.blocks(), func([]cell) bool { return true }); err != nil {
		return done, err
	}
	done.after = slices.Clone(delta.Added)
	for _, record := range done.before {
		if seq := t.seq(record); !touched.has(seq) || changed[seq] != nil {
			done.after = append(done.after, cmp.Or(changed[seq], record))
		} else {
			done.removed = append(done.removed, record)
		}
	}
	slices.SortFunc(done.after, func(a, b *R) int { return cmp.Compare(t.seq(a), t.seq(b)) })

	stale := t.group(done.before, func([]*R) []byte { return nil })
	var packed []byte
	t.blocks.write(tx, &queue.Delta[block]{Removed: stale, Added: t.group(done.after, func(records []*R) []byte {
		packed = appendPacked(packed[:0], t.columns, records)
		return compress(packed)
	})})
	t.writeLarge(tx, delta.Added, done.removed)
	return done, nil
}

// group makes blocks of records that are in order.
func (t *blockTable[R]) group(records []*R, contents func([]*R) []byte) (blocks []*block) {
	for len(records) > 0 {
		next, count := &block{id: blockOf(t.seq(records[0]))}, 0
		for ; count < len(records) && blockOf(t.seq(records[count])) == next.id; count++ {
			next.members |= member(t.seq(records[count]))
		}
		next.packed = contents(records[:count])
		blocks, records = append(blocks, next), records[count:]
	}
	return blocks
}

func compress(data []byte) []byte { return s2.EncodeSnappy(nil, data) }
