package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"math/bits"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

type sqLite struct {
	pool *sql.DB
	// idle holds the sessions that are not in use, opened or not. There is one for writing.
	idle [purposes]chan *sqliteSession
}

var sqliteSyntax = syntax{
	beginWrite:    "BEGIN IMMEDIATE",
	beginSnapshot: "BEGIN",
	now:           "orbit_now()",
	lockRow:       "SELECT %s, orbit_now() FROM %s WHERE %s",
	holdRow:       "SELECT abs(-9223372036854775807 - 1 + COUNT(*)) FROM %s",
	readOnly:      "0",
	lockSchema:    "SELECT 1",
	countTables:   "SELECT COUNT(*) FROM sqlite_schema WHERE name = '%s'",
	maxList:       64,
}

// sqliteRows is how many rows one INSERT carries. More gains nothing without a network in between.
const sqliteRows = 32

func init() {
	// SQLite's own clock stops at milliseconds.
	sqlite.MustRegisterScalarFunction("orbit_now", 0, func(*sqlite.FunctionContext, []driver.Value) (driver.Value, error) {
		return time.Now().UnixMicro(), nil
	})
}

// OpenFile prepares a store in an SQLite file, which it creates for its owner alone.
func OpenFile(path string) (*Store, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	// Closing any descriptor of a file drops the process's locks on it, so never open an existing one.
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_ = file.Close()
	} else if !errors.Is(err, os.ErrExist) {
		return nil, err
	}
	location := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: url.Values{"_pragma": {
		"busy_timeout(1000)", "journal_mode(WAL)", "synchronous(FULL)", "fullfsync(ON)", "wal_autocheckpoint(4000)", "journal_size_limit(67108864)",
	}}.Encode()}
	pool, err := sql.Open("sqlite", location.String())
	if err != nil {
		return nil, err
	}
	d := &sqLite{pool: pool}
	for p, size := range poolSizes {
		if purpose(p) == forWriting {
			size = 1
		}
		d.idle[p] = make(chan *sqliteSession, size)
		for range size {
			d.idle[p] <- &sqliteSession{home: d.idle[p]}
		}
	}
	return &Store{d, newPrimary()}, nil
}

func (*sqLite) reset() {}

func (d *sqLite) close() {
	for _, idle := range d.idle {
		for range cap(idle) {
			(<-idle).disconnect()
		}
		close(idle)
	}
	_ = d.pool.Close()
}

func (*sqLite) syntax() *syntax { return &sqliteSyntax }

var sqliteTypes = map[kind]string{numberKind: "INTEGER", nameKind: "BLOB", keyKind: "BLOB", blobKind: "BLOB"}

func (*sqLite) createTable(s *shape) []statement {
	comment := func(comment string) string { return " /* " + comment + " */" }
	create := strings.Replace(s.createStatement(sqliteTypes, comment), "(\n", "("+comment(s.comment)+"\n", 1)
	statements := []statement{plain(create + "\n) WITHOUT ROWID")}
	for _, i := range s.indexes {
		statements = append(statements, plain(s.createIndex(&i)))
	}
	return statements
}

func (*sqLite) useIndex(s *shape, i *index) string {
	if i.name == "" {
		return s.name + " INDEXED BY sqlite_autoindex_" + s.name + "_1"
	}
	return s.name + " INDEXED BY " + s.indexName(i)
}

func (d *sqLite) deleteFrom(s *shape) string { return "DELETE FROM " + d.useIndex(s, &s.primary) }

// in pads to a power of two, as insert splits into them, so that few statements need preparing.
func (*sqLite) in(column string, values vector) condition {
	return inList(column, values, 1<<bits.Len(uint(values.len()-1)))
}

func (*sqLite) atOrAfter(first, second string, a, b int64) condition {
	return rowAtOrAfter(first, second, a, b)
}

func (*sqLite) insert(b *batch, mode conflictMode) (statements []statement) {
	// Any error ends the transaction, so SQLite need not keep a journal to undo one statement.
	prefix, suffix := strings.Replace(b.shape.insertInto(), "INSERT", "INSERT OR FAIL", 1)+"VALUES ", b.shape.onConflict(mode)
	for from, count := 0, sqliteRows; from < b.len(); count /= 2 {
		if count > b.len()-from {
			continue
		}
		for text := prefix + b.tuples(count) + suffix; count <= b.len()-from; from += count {
			statements = append(statements, statement{text, b.arguments(from, from+count)})
		}
	}
	return statements
}

func sqliteCode(err error) int {
	if refusal, ok := errors.AsType[*sqlite.Error](err); ok {
		return refusal.Code() & 0xff
	}
	return 0
}

func (*sqLite) contended(err error) bool {
	code := sqliteCode(err)
	return code == sqlite3.SQLITE_BUSY || code == sqlite3.SQLITE_ERROR && strings.Contains(err.Error(), "integer overflow")
}

func (*sqLite) duplicate(err error) bool { return sqliteCode(err) == sqlite3.SQLITE_CONSTRAINT }

func (*sqLite) misconfigured(err error) bool {
	code := sqliteCode(err)
	return code == sqlite3.SQLITE_NOTADB || code == sqlite3.SQLITE_CORRUPT || code == sqlite3.SQLITE_CANTOPEN || code == sqlite3.SQLITE_READONLY
}

func (d *sqLite) connect(ctx context.Context, p purpose) (session, error) {
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case s, open := <-d.idle[p]:
		if !open {
			return nil, sql.ErrConnDone
		}
		if s.conn == nil {
			conn, err := d.pool.Conn(ctx)
			if err != nil {
				s.home <- s
				return nil, err
			}
			s.conn, s.prepared = conn, map[string]*sql.Stmt{}
			if p == forWriting {
				s.send(plain("PRAGMA cache_size = -32000"))
			}
		}
		return s, nil
	}
}

type sqliteSession struct {
	home     chan *sqliteSession
	conn     *sql.Conn
	prepared map[string]*sql.Stmt
	queued   []statement
}

func (s *sqliteSession) send(statements ...statement) { s.queued = append(s.queued, statements...) }

func (s *sqliteSession) prepare(ctx context.Context, text string) (prepared *sql.Stmt, err error) {
	if prepared = s.prepared[text]; prepared == nil {
		if prepared, err = s.conn.PrepareContext(ctx, text); err == nil {
			s.prepared[text] = prepared
		}
	}
	return prepared, err
}

// flush and query drop the context: their work is local and bounded, and the driver would start a
// goroutine for each statement to watch it.
func (s *sqliteSession) flush(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	queued := s.queued
	s.queued = nil
	for _, st := range queued {
		prepared, err := s.prepare(ctx, st.sql)
		if err == nil {
			_, err = prepared.ExecContext(ctx, st.args...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *sqliteSession) query(ctx context.Context, st statement, dest []any, each func() error) error {
	if err := errors.Join(ctx.Err(), s.flush(ctx)); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	prepared, err := s.prepare(ctx, st.sql)
	if err != nil {
		return err
	}
	rows, err := prepared.QueryContext(ctx, st.args...)
	if err != nil {
		return err
	}
	return scanRows(rows, dest, each)
}

func (s *sqliteSession) release(reusable bool) {
	if s.queued = nil; !reusable {
		s.disconnect()
	}
	s.home <- s
}

func (s *sqliteSession) disconnect() {
	if s.conn == nil {
		return
	}
	for _, prepared := range s.prepared {
		_ = prepared.Close()
	}
	releaseConn(s.conn, false)
	s.conn = nil
}
