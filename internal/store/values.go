package store

import (
	"bytes"
	"fmt"

	"github.com/klauspost/compress/s2"

	"github.com/orbit-tasks/orbit/internal/queue"
)

// value is a payload or an event that is too large for its block.
type value struct {
	seq        int64
	compressed []byte
}

var values = declare(shape{
	name: "orbit_values", perQueue: true, keyLength: 1,
	comment: "The payloads of orbit_tasks and the bodies of orbit_events that are over 1 KiB.",
},
	number("seq", "The tick of the task or event.", func(r *value) *int64 { return &r.seq }),
	text("compressed", blobKind, "The bytes, compressed with Snappy.", func(r *value) *[]byte { return &r.compressed }),
)

// elsewhere stands in a block for a value in orbit_values. No JSON is spelled so.
var elsewhere = []byte{0}

func valueColumn[R any](at func(*R) *[]byte) column[R] {
	return column[R]{field{name: "value", kind: blobKind},
		func(r *R) cell {
			if len(*at(r)) > largeValue {
				return cell{bytes: elsewhere}
			}
			return cell{bytes: *at(r)}
		},
		// A copy, since the next block is opened into the same bytes.
		func(r *R, c cell) error { *at(r) = bytes.Clone(c.bytes); return nil }}
}

// depth says whether records are read with their values.
type depth bool

const (
	heads depth = false
	whole depth = true
)

// fill gives records from blocks all of their values, or none.
func (t *blockTable[R]) fill(tx *Tx, d depth, records []*R) error {
	var seqs []int64
	missing := map[int64]*[]byte{}
	for _, record := range records {
		if place := t.value(record); d == heads {
			*place = nil
		} else if bytes.Equal(*place, elsewhere) {
			seqs, missing[t.seq(record)] = append(seqs, t.seq(record)), place
		}
	}
	found, err := tx.readIn(values, walk{}, "seq", seqs)
	if err != nil {
		return err
	}
	if len(found) < len(seqs) {
		return fmt.Errorf("%s lacks %d values of %s", values.name, len(seqs)-len(found), t.blocks.name)
	}
	for _, v := range found {
		if *missing[v.seq], err = s2.Decode(nil, v.compressed); err != nil {
			return fmt.Errorf("row %d of %s is damaged: %w", v.seq, values.name, err)
		}
	}
	return nil
}

// writeLarge stores the large values of new records, and deletes those of records that were read from blocks.
func (t *blockTable[R]) writeLarge(tx *Tx, added, removed []*R) {
	var delta queue.Delta[value]
	for _, record := range added {
		if data := *t.value(record); len(data) > largeValue {
			delta.Added = append(delta.Added, &value{t.seq(record), compress(data)})
		}
	}
	for _, record := range removed {
		if bytes.Equal(*t.value(record), elsewhere) {
			delta.Removed = append(delta.Removed, &value{seq: t.seq(record)})
		}
	}
	values.write(tx, &delta)
}
