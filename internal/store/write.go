package store

import (
	"bytes"
	"slices"
	"strings"

	"github.com/orbit-tasks/orbit/internal/queue"
)

// maxStatementBytes bounds the values of one statement, so that no write holds a lock for long.
const maxStatementBytes = 4 << 20

// vector is one column of several rows. One of its fields is in use.
type vector struct {
	numbers []int64
	bytes   [][]byte
}

func vectorOf[V scalar](values []V) (v vector) {
	switch typed := any(values).(type) {
	case []int64:
		v.numbers = typed
	case []string:
		v.bytes = make([][]byte, len(typed))
		for i, value := range typed {
			v.bytes[i] = []byte(value)
		}
	}
	return v
}

func (v vector) len() int { return len(v.numbers) + len(v.bytes) }

func (v vector) at(i int) any {
	if v.numbers != nil {
		return v.numbers[i]
	}
	return v.bytes[i]
}

func (v vector) slice(from, to int) vector {
	if v.numbers != nil {
		return vector{numbers: v.numbers[from:to]}
	}
	return vector{bytes: v.bytes[from:to]}
}

func (v vector) same(i, j int) bool {
	if v.numbers != nil {
		return v.numbers[i] == v.numbers[j]
	}
	return bytes.Equal(v.bytes[i], v.bytes[j])
}

func (v vector) constant() bool {
	for i := 1; i < v.len(); i++ {
		if !v.same(0, i) {
			return false
		}
	}
	return true
}

func (v vector) empty() bool {
	return v.constant() && (v.numbers != nil && v.numbers[0] == 0 || v.bytes != nil && len(v.bytes[0]) == 0)
}

// batch is rows of one table, by column.
type batch struct {
	shape   *shape
	columns []vector
}

func (b *batch) len() int { return b.columns[0].len() }

// tuples returns "(?, ?), (?, ?)" for a number of rows.
func (b *batch) tuples(count int) string {
	return strings.Repeat(",("+placeholders(len(b.columns))+")", count)[1:]
}

// arguments returns the values of some of the rows. One that repeats the value above it shares its allocation.
func (b *batch) arguments(from, to int) []any {
	args := make([]any, 0, (to-from)*len(b.columns))
	for row := from; row < to; row++ {
		for _, column := range b.columns {
			if row > from && column.same(row-1, row) {
				args = append(args, args[len(args)-len(b.columns)])
			} else {
				args = append(args, column.at(row))
			}
		}
	}
	return args
}

func placeholders(count int) string { return strings.Repeat(",?", count)[1:] }

func (s *shape) insertInto() string {
	return "INSERT INTO " + s.name + " (" + strings.Join(fieldNames(s.fields), ", ") + ") "
}

// assignments sets each column outside the key by a pattern in which @ is the column.
func (s *shape) assignments(pattern string) string {
	names := fieldNames(s.fields[s.keyLength:])
	for i, name := range names {
		names[i] = strings.ReplaceAll(pattern, "@", name)
	}
	return strings.Join(names, ", ")
}

// onConflict is the standard clause for a mode.
func (s *shape) onConflict(mode conflictMode) string {
	switch mode {
	case replaceOnConflict:
		return " ON CONFLICT (" + strings.Join(s.primary.columns, ", ") + ") DO UPDATE SET " + s.assignments("@ = excluded.@")
	case skipOnConflict:
		return " ON CONFLICT DO NOTHING"
	default:
		return ""
	}
}

// notNull returns the cell's bytes, but not nil, which drivers would send as NULL.
func (c cell) notNull() []byte {
	if c.bytes == nil {
		return []byte{}
	}
	return c.bytes
}

// gather takes as many rows as fit one statement, with the first width columns of each.
func (t *table[R]) gather(queueID int64, rows []*R, width int) *batch {
	b := &batch{&t.shape, make([]vector, width)}
	own := b.columns[len(t.fields)-len(t.columns):]
	for i := range own {
		if t.columns[i].kind == numberKind {
			own[i].numbers = make([]int64, 0, len(rows))
		} else {
			own[i].bytes = make([][]byte, 0, len(rows))
		}
	}
	count, size := 0, 0
	for ; count < len(rows) && size < maxStatementBytes; count++ {
		for i := range own {
			value := t.columns[i].get(rows[count])
			if size += 20 + len(value.bytes); own[i].numbers != nil {
				own[i].numbers = append(own[i].numbers, value.number)
			} else {
				own[i].bytes = append(own[i].bytes, value.notNull())
			}
		}
	}
	if t.perQueue {
		b.columns[0].numbers = slices.Repeat([]int64{queueID}, count)
	}
	return b
}

// insert queues the rows. Like every write, it travels with the transaction's next read or its commit.
func (t *table[R]) insert(tx *Tx, mode conflictMode, rows ...*R) {
	for len(rows) > 0 {
		b := t.gather(tx.queue, rows, len(t.fields))
		tx.session.send(tx.dialect.insert(b, mode)...)
		rows = rows[b.len():]
	}
}

// updater returns a function that writes one stored row, apart from the fixed columns. The key must be the first column alone.
func (t *table[R]) updater(fixed ...string) func(*Tx, *R) {
	columns := t.without(fixed...).columns
	columns = append(columns[1:], columns[0])
	terms := make([]string, len(columns))
	for i, c := range columns {
		terms[i] = c.name + " = ?"
	}
	sql := "UPDATE " + t.name + " SET " + strings.Join(terms[:len(terms)-1], ", ") + " WHERE " + terms[len(terms)-1]
	return func(tx *Tx, row *R) {
		args := make([]any, len(columns))
		for i, c := range columns {
			if value := c.get(row); c.kind == numberKind {
				args[i] = value.number
			} else {
				args[i] = value.notNull()
			}
		}
		tx.session.send(statement{sql, args})
	}
}

// remove deletes rows by key: one statement for each run that differs only in the key's last column.
func (t *table[R]) remove(tx *Tx, rows ...*R) {
	for len(rows) > 0 {
		keys := t.gather(tx.queue, rows, t.keyLength)
		last := t.keyLength - 1
		for start, end := 0, 1; start < keys.len(); start, end = end, end+1 {
			for end < keys.len() && end-start < tx.dialect.syntax().maxList &&
				!slices.ContainsFunc(keys.columns[:last], func(v vector) bool { return !v.same(start, end) }) {
				end++
			}
			var where []condition
			for i, prefix := range keys.columns[:last] {
				where = append(where, condition{t.fields[i].name + " = ?", []any{prefix.at(start)}})
			}
			tx.removeWhere(&t.shape, append(where, tx.dialect.in(t.fields[last].name, keys.columns[last].slice(start, end)))...)
		}
		rows = rows[keys.len():]
	}
}

func (tx *Tx) removeWhere(s *shape, where ...condition) {
	sql, args := joinConditions(where)
	tx.session.send(statement{tx.dialect.deleteFrom(s) + sql, args})
}

func (t *table[R]) write(tx *Tx, delta *queue.Delta[R]) {
	if tx.dialect.syntax().rewritesRows && len(delta.Changed) > 1 {
		t.remove(tx, slices.Concat(delta.Removed, delta.Changed)...)
		t.insert(tx, failOnConflict, slices.Concat(delta.Added, delta.Changed)...)
		return
	}
	t.remove(tx, delta.Removed...)
	t.insert(tx, failOnConflict, delta.Added...)
	t.insert(tx, replaceOnConflict, delta.Changed...)
}
