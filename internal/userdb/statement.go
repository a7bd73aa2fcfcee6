package userdb

import (
	"context"
	"database/sql"
	"encoding/hex"
	"strconv"
	"strings"
)

// Statement is SQL that is being put together. Its methods take values, and return the SQL that
// stands for them; use the pieces in the order in which they were made.
//
// Sets of values reach PostgreSQL as arrays, so that one prepared statement serves any number.
// Elsewhere they are written as digits and hexadecimal literals, which mean the same under every
// character set and sql_mode, and spare the driver binding thousands of parameters.
type Statement struct {
	dialect Dialect
	args    []any
}

// Statement starts a statement.
func (db *DB) Statement() *Statement { return &Statement{dialect: db.Dialect} }

func (s *Statement) bind(value any) string {
	if s.args = append(s.args, value); s.dialect == Postgres {
		return "$" + strconv.Itoa(len(s.args))
	}
	return "?"
}

// Number stands for one number.
func (s *Statement) Number(value int64) string {
	if s.dialect == Postgres {
		return s.bind(value)
	}
	return strconv.FormatInt(value, 10)
}

// Text stands for one text. MySQL gets bytes, which no character set converts.
func (s *Statement) Text(value string) string {
	if s.dialect == MySQL {
		return s.bind([]byte(value))
	}
	return s.bind(value)
}

// Column is one value from each row of a set. It must not be empty.
type Column struct {
	length      int
	arrayType   string
	appendValue func(sql []byte, row int, dialect Dialect) []byte
}

// Numbers is a column of numbers.
func Numbers[R any](rows []R, value func(R) int64) Column {
	return Column{len(rows), "bigint[]", func(sql []byte, row int, _ Dialect) []byte {
		return strconv.AppendInt(sql, value(rows[row]), 10)
	}}
}

var arrayEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// Texts is a column of texts.
func Texts[R any](rows []R, value func(R) string) Column {
	return Column{len(rows), "text[]", func(sql []byte, row int, dialect Dialect) []byte {
		text := value(rows[row])
		switch dialect {
		case Postgres:
			return append(append(append(sql, '"'), arrayEscapes.Replace(text)...), '"')
		case SQLite:
			return append(hex.AppendEncode(append(sql, "CAST(X'"...), []byte(text)), "' AS TEXT)"...)
		default:
			return append(hex.AppendEncode(append(sql, "X'"...), []byte(text)), '\'')
		}
	}}
}

// Itself is the value of a row that is only a value.
func Itself[T any](value T) T { return value }

func (c Column) list(dialect Dialect) string {
	var list []byte
	for row := range c.length {
		list = append(c.appendValue(list, row, dialect), ',')
	}
	return string(list[:len(list)-1])
}

// Array stands for a column as an array. Only PostgreSQL has them.
func (s *Statement) Array(values Column) string {
	return s.bind("{"+values.list(Postgres)+"}") + "::" + values.arrayType
}

// In is the condition that an expression has one of the values.
func (s *Statement) In(expression string, values Column) string {
	if s.dialect == Postgres {
		return expression + " = ANY(" + s.Array(values) + ")"
	}
	return expression + " IN (" + values.list(s.dialect) + ")"
}

// Rows stands for the rows of an INSERT, which stores them in order.
func (s *Statement) Rows(columns ...Column) string {
	if s.dialect == Postgres {
		arrays := make([]string, len(columns))
		for i, column := range columns {
			arrays[i] = s.Array(column)
		}
		return "SELECT * FROM unnest(" + strings.Join(arrays, ", ") + ")"
	}
	rows := []byte("VALUES ")
	for row := range columns[0].length {
		rows = append(rows, '(')
		for _, column := range columns {
			rows = append(column.appendValue(rows, row, s.dialect), ',')
		}
		rows = append(rows[:len(rows)-1], "),"...)
	}
	return string(rows[:len(rows)-1])
}

// Exec runs the statement.
func (s *Statement) Exec(ctx context.Context, tx *sql.Tx, text string) error {
	_, err := tx.ExecContext(ctx, text, s.args...)
	return err
}

// Change runs the statement, and returns how many rows it changed. MySQL's count is the same under
// every DSN only if no row that matches stays as it was.
func (s *Statement) Change(ctx context.Context, tx *sql.Tx, text string) (int, error) {
	result, err := tx.ExecContext(ctx, text, s.args...)
	if err != nil {
		return 0, err
	}
	count, err := result.RowsAffected()
	return int(count), err
}

// Scan runs a query for one row.
func (s *Statement) Scan(ctx context.Context, tx *sql.Tx, text string, fields ...any) error {
	return tx.QueryRowContext(ctx, text, s.args...).Scan(fields...)
}

// Select runs a query. fields says where in a row its columns go.
func (s *Statement) Select[R any](ctx context.Context, tx *sql.Tx, text string, fields func(*R) []any) ([]*R, error) {
	rows, err := tx.QueryContext(ctx, text, s.args...)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	var found []*R
	for rows.Next() {
		row := new(R)
		if err := rows.Scan(fields(row)...); err != nil {
			return nil, err
		}
		found = append(found, row)
	}
	return found, rows.Err()
}

// DeleteByKey starts a DELETE whose condition names primary keys. Left to itself, MySQL may scan a
// small table, and so wait for every row that another transaction has written.
func (s *Statement) DeleteByKey(table string) string {
	if s.dialect == MySQL {
		return "DELETE " + table + " FROM " + table + " FORCE INDEX (PRIMARY)"
	}
	return "DELETE FROM " + table
}
