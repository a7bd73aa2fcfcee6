package store

import (
	"context"
	"slices"
	"strings"
)

// condition is one term of a WHERE clause.
type condition statement

// scalar is a value that a column can be compared with.
type scalar interface{ int64 | string }

func compare[V scalar](column, operator string, value V) condition {
	return condition{column + " " + operator + " ?", []any{vectorOf([]V{value}).at(0)}}
}

func equal[V scalar](column string, value V) condition { return compare(column, "=", value) }

func joinConditions(conditions []condition) (sql string, args []any) {
	if len(conditions) == 0 {
		return "", nil
	}
	terms := make([]string, len(conditions))
	for i, c := range conditions {
		terms[i], args = c.sql, append(args, c.args...)
	}
	return " WHERE " + strings.Join(terms, " AND "), args
}

// walk is a read along one index. Orbit uses no other kind: no joins, and no choice of plan.
type walk struct {
	// index is "" for the primary key.
	index      string
	where      []condition
	descending bool
	// limit is 0 for all rows.
	limit int
	// lock takes the rows' locks until the transaction ends.
	lock bool
}

func (tx *Tx) selectStatement(s *shape, columns string, w walk) statement {
	index := s.index(w.index)
	where, args := joinConditions(tx.scoped(s, w.where))
	direction := ""
	if w.descending {
		direction = " DESC"
	}
	sql := "SELECT " + columns + " FROM " + tx.dialect.useIndex(s, index) + where +
		" ORDER BY " + strings.Join(index.columns, direction+", ") + direction
	if w.limit > 0 {
		sql, args = sql+" LIMIT ?", append(args, int64(w.limit))
	}
	if w.lock {
		sql += tx.dialect.syntax().forUpdate
	}
	return statement{sql, args}
}

// scoped keeps a statement on a per-queue table within the transaction's queue.
func (tx *Tx) scoped(s *shape, where []condition) []condition {
	if !s.perQueue {
		return where
	}
	return append([]condition{equal(queueColumn, tx.queue)}, where...)
}

// read returns the rows of a walk.
func (t *table[R]) read(tx *Tx, w walk) ([]*R, error) {
	return t.scan(tx, tx.selectStatement(&t.shape, t.selected, w))
}

// first returns the first row of a walk, or nil.
func (t *table[R]) first(tx *Tx, w walk) (*R, error) {
	w.limit = 1
	found, err := t.read(tx, w)
	if len(found) == 0 {
		return nil, err
	}
	return found[0], err
}

// readIn returns the rows of a walk whose column has one of the values.
func (tx *Tx) readIn[R any, V scalar](t *table[R], w walk, column string, values []V) ([]*R, error) {
	var found []*R
	where := slices.Clip(w.where)
	for chunk := range slices.Chunk(values, tx.dialect.syntax().maxList) {
		w.where = append(where, tx.dialect.in(column, vectorOf(chunk)))
		rows, err := t.read(tx, w)
		if err != nil {
			return nil, err
		}
		if found = append(found, rows...); w.limit > 0 && len(found) >= w.limit {
			return found[:w.limit], nil
		}
	}
	return found, nil
}

// packedPerRead bounds the memory of one read of rows that each hold many records.
const packedPerRead = 512

// walkPacked reads rows that each hold up to most records, by a key from one number through another, until
// take says that it has limit records so far.
func (t *table[R]) walkPacked(tx *Tx, from, through int64, descending bool, limit, most int, take func(*R) (int, error)) error {
	key := t.columns[0]
	// The first read expects full rows, and each later one rows like those so far.
	for count, read, taken := limit/most+2, 0, 0; ; count = (limit-taken)*read/max(taken, 1) + 1 {
		count = min(count, packedPerRead)
		rows, err := t.read(tx, walk{descending: descending, limit: count, where: []condition{compare(key.name, ">=", from), compare(key.name, "<=", through)}})
		for i := 0; i < len(rows) && err == nil && taken < limit; i++ {
			taken, err = take(rows[i])
		}
		if read += count; len(rows) < count || taken >= limit || err != nil {
			return err
		} else if last := key.get(rows[count-1]).number; descending {
			through = last - 1
		} else {
			from = last + 1
		}
	}
}

// numbers returns one numeric column of a walk.
func (tx *Tx) numbers(s *shape, column string, w walk) ([]int64, error) {
	var found []int64
	var value int64
	err := tx.query(tx.selectStatement(s, column, w), []any{&value}, func() error {
		found = append(found, value)
		return nil
	})
	return found, err
}

// count returns how many rows a walk has.
func (tx *Tx) count(s *shape, w walk) (int64, error) {
	where, args := joinConditions(tx.scoped(s, w.where))
	return tx.number(statement{"SELECT COUNT(*) FROM " + tx.dialect.useIndex(s, s.index(w.index)) + where, args})
}

// number returns the one number that a statement selects, or 0 if it selects no row.
func (tx *Tx) number(st statement) (value int64, err error) {
	err = tx.query(st, []any{&value}, func() error { return nil })
	return value, err
}

// destination returns where to scan the table's columns and then the extra ones, and how to make a row of them.
func (t *table[R]) destination(extra ...any) (dest []any, decode func() (*R, error)) {
	cells := make([]cell, len(t.columns))
	dest = make([]any, len(cells), len(cells)+len(extra))
	for i, c := range t.columns {
		if dest[i] = &cells[i].bytes; c.kind == numberKind {
			dest[i] = &cells[i].number
		}
	}
	return append(dest, extra...), func() (*R, error) {
		row := new(R)
		for i := range t.columns {
			if err := t.columns[i].set(row, cells[i]); err != nil {
				return row, err
			}
		}
		return row, nil
	}
}

// scan runs a statement that selects the table's columns, and then the extra ones.
func (t *table[R]) scan(tx *Tx, st statement, extra ...any) (found []*R, err error) {
	dest, decode := t.destination(extra...)
	err = tx.query(st, dest, func() error {
		row, err := decode()
		if err == nil {
			found = append(found, row)
		}
		return err
	})
	return found, err
}

func (tx *Tx) query(st statement, dest []any, each func() error) error {
	return tx.check(tx.session.query(tx.ctx, st, dest, each))
}

// snapshot runs reads that see one moment of the database and take no locks.
func (s *Store) snapshot[T any](ctx context.Context, read func(*Tx) (T, error)) (T, error) {
	return s.snapshotFor(ctx, forReading, read)
}

func (s *Store) snapshotFor[T any](ctx context.Context, p purpose, read func(*Tx) (T, error)) (result T, err error) {
	tx, err := s.begin(ctx, p, s.dialect.syntax().beginSnapshot)
	if err != nil {
		return result, err
	}
	defer tx.Rollback()
	return read(tx)
}

// glance runs one read, which needs no transaction.
func (s *Store) glance[T any](ctx context.Context, read func(*Tx) (T, error)) (T, error) {
	return s.glanceFor(ctx, forReading, read)
}

func (s *Store) glanceFor[T any](ctx context.Context, p purpose, read func(*Tx) (T, error)) (result T, err error) {
	tx, err := s.begin(ctx, p, "")
	if err != nil {
		return result, err
	}
	defer tx.release()
	return read(tx)
}
