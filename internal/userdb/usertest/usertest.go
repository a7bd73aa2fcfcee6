// Package usertest gives tests a business's database, opened as users open theirs.
package usertest

import (
	"database/sql"
	"path/filepath"
	"strings"
	"testing"

	_ "modernc.org/sqlite" // Registers "sqlite".

	"github.com/orbit-tasks/orbit/internal/testdb"
)

// DB is a pool whose methods fail the test on an error.
type DB struct {
	*sql.DB
	Kind testdb.Kind
	t    testing.TB
}

// Path is the file of an SQLite database.
func Path(db testdb.DB) string { return filepath.Join(db.Dir, "business.db") }

// Open opens a database with the driver's defaults, or with options written as a URL's query.
func Open(t testing.TB, db testdb.DB, options string) *DB {
	t.Helper()
	var pool *sql.DB
	var err error
	switch {
	case db.Kind == testdb.SQLite:
		pool, err = sql.Open("sqlite", "file:"+Path(db)+"?"+options)
	case options == "":
		pool, err = testdb.Open(db.URL)
	case strings.Contains(db.URL, "?"):
		pool, err = testdb.Open(db.URL + "&" + options)
	default:
		pool, err = testdb.Open(db.URL + "?" + options)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = pool.Close() })
	return &DB{pool, db.Kind, t}
}

// Usual opens a database as most programs do.
func Usual(t testing.TB, db testdb.DB) *DB {
	t.Helper()
	return Open(t, db, map[testdb.Kind]string{testdb.SQLite: "_pragma=busy_timeout(60000)&_pragma=journal_mode(WAL)"}[db.Kind])
}

var mysqlSettings = []string{
	"", "clientFoundRows=true&parseTime=true&loc=Asia%2FShanghai&columnsWithAlias=true&multiStatements=true",
	"interpolateParams=true&charset=latin1&sql_mode=%27ANSI,NO_BACKSLASH_ESCAPES%27", "charset=gbk&sql_mode=%27%27", "charset=utf8mb3&autocommit=0",
}

// Settings lists options that change how a driver or a session behaves, and that users do set.
var Settings = map[testdb.Kind][]string{
	testdb.MySQL:   append([]string{"transaction_isolation=%27READ-UNCOMMITTED%27", "transaction_isolation=%27SERIALIZABLE%27"}, mysqlSettings...),
	testdb.MariaDB: append([]string{"tx_isolation=%27READ-COMMITTED%27", "innodb_snapshot_isolation=ON"}, mysqlSettings...),
	testdb.Postgres: {
		"", "default_query_exec_mode=simple_protocol", "default_query_exec_mode=exec",
		"default_transaction_isolation=repeatable%20read", "default_transaction_isolation=serializable",
	},
	testdb.SQLite: {"", "_txlock=immediate&_pragma=busy_timeout(60000)&_pragma=journal_mode(WAL)"},
}

// EachSetting runs a test on a new database of every kind, opened with each of its Settings.
func EachSetting(t *testing.T, test func(t *testing.T, db testdb.DB, options string)) {
	t.Helper()
	t.Parallel()
	for kind, settings := range Settings {
		for _, options := range settings {
			t.Run(string(kind)+"/"+options, func(t *testing.T) {
				t.Parallel()
				test(t, testdb.New(t, kind), options)
			})
		}
	}
}

// Do runs statements.
func (db *DB) Do(statements ...string) {
	db.t.Helper()
	for _, statement := range statements {
		if _, err := db.ExecContext(db.t.Context(), statement); err != nil {
			db.t.Fatalf("%.200s: %v", statement, err)
		}
	}
}

// Number runs a query for one number.
func (db *DB) Number(query string) (number int) {
	db.t.Helper()
	if err := db.QueryRowContext(db.t.Context(), query).Scan(&number); err != nil {
		db.t.Fatalf("%s: %v", query, err)
	}
	return number
}

// Count returns how many rows a table has. A WHERE clause may follow its name.
func (db *DB) Count(table string) int {
	db.t.Helper()
	return db.Number("SELECT COUNT(*) FROM " + table)
}

// Expect checks a Count.
func (db *DB) Expect(table string, rows int) {
	db.t.Helper()
	if got := db.Count(table); got != rows {
		db.t.Errorf("%s has %d rows, want %d", table, got, rows)
	}
}

// Start begins a transaction, which is rolled back if the test ends first.
func (db *DB) Start() *sql.Tx {
	db.t.Helper()
	tx, err := db.BeginTx(db.t.Context(), nil)
	if err != nil {
		db.t.Fatal(err)
	}
	return tx
}
