package store

import (
	"reflect"
	"slices"
	"strings"

	"github.com/orbit-tasks/orbit/internal/jsonx"
)

// A table is declared once, with its comments and how each column maps to a field. The DDL and
// every statement of every dialect follow from that.

// kind is a column's type. Users' text is always stored as bytes: text types fold case, ignore
// trailing spaces or refuse NUL, differently on each database.
type kind int

const (
	numberKind kind = iota
	nameKind        // up to 255 ASCII characters, chosen or checked by Orbit
	keyKind         // up to 255 bytes
	blobKind        // up to 16 MiB
)

// field describes a column. None is nullable: 0 and empty mean absent.
type field struct {
	name    string
	kind    kind
	comment string
}

// index orders a table by the named columns. The primary key has no name.
type index struct {
	name    string
	columns []string
}

// shape is all about a table that does not depend on its row type.
type shape struct {
	name, comment string
	// perQueue puts queue_id ahead of the columns, the key and each index.
	perQueue bool
	// keyLength is how many of the first columns are the primary key.
	keyLength int
	indexes   []index

	fields  []field
	primary index
}

// cell is one column of one row on its way to or from a driver.
type cell struct {
	number int64
	bytes  []byte
}

type column[R any] struct {
	field
	get func(*R) cell
	set func(*R, cell) error
}

type table[R any] struct {
	shape
	columns []column[R]
	// selected is the list of columns for a SELECT.
	selected string
}

// shapes lists every table, in the order declared.
var shapes []*shape

const queueColumn = "queue_id"

func declare[R any](s shape, columns ...column[R]) *table[R] {
	t := &table[R]{shape: s, columns: columns}
	if t.perQueue {
		t.fields = []field{{queueColumn, numberKind, "The queue that owns the row."}}
		t.keyLength++
		for i := range t.indexes {
			t.indexes[i].columns = append([]string{queueColumn}, t.indexes[i].columns...)
		}
	}
	for _, c := range columns {
		t.fields = append(t.fields, c.field)
	}
	t.primary.columns = fieldNames(t.fields[:t.keyLength])
	t.selected = strings.Join(fieldNames(t.fields[len(t.fields)-len(columns):]), ", ")
	shapes = append(shapes, &t.shape)
	return t
}

// without returns the table for reading all but the named columns.
func (t *table[R]) without(names ...string) *table[R] {
	part := &table[R]{shape: t.shape, columns: slices.DeleteFunc(slices.Clone(t.columns), func(c column[R]) bool { return slices.Contains(names, c.name) })}
	part.selected = strings.Join(slices.DeleteFunc(strings.Split(t.selected, ", "), func(other string) bool { return slices.Contains(names, other) }), ", ")
	return part
}

func fieldNames(fields []field) []string {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.name
	}
	return names
}

func (s *shape) index(name string) *index {
	for i := range s.indexes {
		if s.indexes[i].name == name {
			return &s.indexes[i]
		}
	}
	return &s.primary
}

func (s *shape) indexName(i *index) string { return s.name + "_" + i.name }

func number[R any, N ~int64](name, comment string, at func(*R) *N) column[R] {
	return column[R]{field{name, numberKind, comment},
		func(r *R) cell { return cell{number: int64(*at(r))} },
		func(r *R, c cell) error { *at(r) = N(c.number); return nil }}
}

// flags stores booleans as the bits of one number, the first as 1.
func flags[R any](name, comment string, bits ...func(*R) *bool) column[R] {
	return column[R]{field{name, numberKind, comment},
		func(r *R) (c cell) {
			for i, at := range bits {
				if *at(r) {
					c.number |= 1 << i
				}
			}
			return c
		},
		func(r *R, c cell) error {
			for i, at := range bits {
				*at(r) = c.number&(1<<i) != 0
			}
			return nil
		}}
}

func text[R any, S ~string | ~[]byte](name string, k kind, comment string, at func(*R) *S) column[R] {
	return column[R]{field{name, k, comment},
		func(r *R) cell { return cell{bytes: []byte(*at(r))} },
		func(r *R, c cell) error { *at(r) = S(c.bytes); return nil }}
}

// document stores a value as JSON. It is left empty if omit, which may be nil, says so.
func document[R, V any](name, comment string, at func(*R) *V, omit func(*V) bool) column[R] {
	return column[R]{field{name, blobKind, comment},
		func(r *R) cell {
			if omit != nil && omit(at(r)) {
				return cell{}
			}
			data, err := jsonx.Encode(at(r))
			if err != nil {
				panic(err) // The value came in as JSON.
			}
			return cell{bytes: data}
		},
		func(r *R, c cell) error {
			if len(c.bytes) == 0 {
				return nil
			}
			return jsonx.Decode(c.bytes, at(r))
		}}
}

func isZero[V any](value *V) bool { return reflect.ValueOf(value).Elem().IsZero() }
