package store

import (
	"bytes"
	"encoding/binary"
	"io"
)

// Packed rows are their count, and then each row as it differs from the one before: a mask of the
// columns that differ, the first as 1, and those columns. A number is its difference, and anything
// else its length and bytes. All numbers are varints. A change of the columns needs a migration that repacks.

func pack[R any](columns []column[R], rows []*R) []byte {
	if len(rows) == 0 {
		return nil
	}
	return appendPacked(make([]byte, 0, 64+12*len(rows)), columns, rows)
}

func appendPacked[R any](packed []byte, columns []column[R], rows []*R) []byte {
	packed = binary.AppendVarint(packed, int64(len(rows)))
	last := make([]cell, len(columns))
	var values []byte
	for _, row := range rows {
		var mask int64
		values = values[:0]
		for i := range columns {
			switch value := columns[i].get(row); {
			case value.number != last[i].number:
				values, mask, last[i] = binary.AppendVarint(values, value.number-last[i].number), mask|1<<i, value
			case !bytes.Equal(value.bytes, last[i].bytes):
				values, mask, last[i] = append(binary.AppendVarint(values, int64(len(value.bytes))), value.bytes...), mask|1<<i, value
			}
		}
		packed = append(binary.AppendVarint(packed, mask), values...)
	}
	return packed
}

func unpack[R any](columns []column[R], packed []byte) (rows []R, err error) {
	count, _ := binary.Varint(packed)
	rows = make([]R, 0, max(min(count, int64(len(packed))), 0))
	err = eachPacked(columns, packed, func(cells []cell) error {
		rows = rows[:len(rows)+1]
		return setCells(columns, &rows[len(rows)-1], cells)
	})
	return rows, err
}

// eachPacked calls each with the cells of one row after another.
func eachPacked[R any](columns []column[R], packed []byte, each func([]cell) error) (err error) {
	// next returns 0 for a number that is missing or not from least through most.
	next := func(least, most int64) int64 {
		number, length := binary.Varint(packed)
		if length <= 0 || number < least || number > most {
			err = io.ErrUnexpectedEOF
			return 0
		}
		packed = packed[length:]
		return number
	}
	cells := make([]cell, len(columns))
	for left := next(0, int64(len(packed))); left > 0 && err == nil; left-- {
		mask := next(0, 1<<len(columns))
		for i := 0; i < len(columns) && err == nil; i++ {
			if mask&(1<<i) != 0 && columns[i].kind == numberKind {
				cells[i].number += next(-1<<63, 1<<63-1)
			} else if mask&(1<<i) != 0 {
				length := min(next(0, int64(len(packed))), int64(len(packed)))
				cells[i].bytes, packed = packed[:length], packed[length:]
			}
		}
		if err == nil {
			err = each(cells)
		}
	}
	return err
}

func setCells[R any](columns []column[R], row *R, cells []cell) (err error) {
	for i := 0; i < len(columns) && err == nil; i++ {
		if cells[i].number != 0 || len(cells[i].bytes) > 0 {
			err = columns[i].set(row, cells[i])
		}
	}
	return err
}

// within returns the columns of a row that is part of another.
func within[R, Part any](columns []column[Part], part func(*R) *Part) (outer []column[R]) {
	for _, c := range columns {
		outer = append(outer, column[R]{c.field,
			func(r *R) cell { return c.get(part(r)) },
			func(r *R, value cell) error { return c.set(part(r), value) }})
	}
	return outer
}

// packedColumn returns one column that holds several.
func packedColumn[R any](name, comment string, columns []column[R]) column[R] {
	return column[R]{field{name, blobKind, comment},
		func(r *R) cell { return cell{bytes: pack(columns, []*R{r})} },
		func(r *R, c cell) error {
			return eachPacked(columns, c.bytes, func(cells []cell) error { return setCells(columns, r, cells) })
		}}
}
