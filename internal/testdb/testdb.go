// Package testdb gives tests fresh databases, on disposable servers that it starts on loopback
// from programs found on PATH.
package testdb

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	_ "modernc.org/sqlite" // Registers "sqlite".
)

// Kind is a database product.
type Kind string

// The databases that Orbit runs on.
const (
	SQLite   Kind = "sqlite"
	MySQL    Kind = "mysql"
	MariaDB  Kind = "mariadb"
	Postgres Kind = "postgres"
)

// DB is an empty database of one test.
type DB struct {
	Kind Kind
	// URL is as for orbit serve --db, and so empty for SQLite.
	URL string
	// Dir is a data directory. Nodes that share URL and Dir are a cluster.
	Dir string
}

// Connect returns a plain pool of connections. For SQLite it is on the file that a node would use.
func (db DB) Connect() (*sql.DB, error) {
	if db.Kind == SQLite {
		return sql.Open("sqlite", filepath.Join(db.Dir, "orbit.db")+"?_pragma=busy_timeout(60000)&_pragma=journal_mode(WAL)")
	}
	return Open(db.URL)
}

// Open is Connect for a pool that closes when the test ends.
func (db DB) Open(t testing.TB) *sql.DB {
	t.Helper()
	pool, err := db.Connect()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = pool.Close() })
	return pool
}

// shared holds the servers of this test process, started on first use.
var shared struct {
	sync.Mutex
	servers map[Kind]func() (*Server, error)
	atExit  []func()
	skipped []string
}

// Main runs a package's tests and then stops its servers. Call it from TestMain.
func Main(m *testing.M) {
	code := m.Run()
	for _, cleanUp := range shared.atExit {
		cleanUp()
	}
	for _, reason := range shared.skipped {
		fmt.Fprintln(os.Stderr, "SKIPPED:", reason)
	}
	os.Exit(code)
}

// AtExit has Main call cleanUp once all tests have run.
func AtExit(cleanUp func()) {
	shared.Lock()
	defer shared.Unlock()
	shared.atExit = append(shared.atExit, cleanUp)
}

// Skip skips a test for want of something. Where ORBIT_TEST_ALL is set, as in CI, it fails instead.
func Skip(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("ORBIT_TEST_ALL") != "" {
		t.Fatal(reason)
	}
	shared.Lock()
	if !slices.Contains(shared.skipped, reason) {
		shared.skipped = append(shared.skipped, reason)
	}
	shared.Unlock()
	t.Skip(reason)
}

// Each runs a test on each of the kinds, or on all four, in parallel. ORBIT_TEST_DB narrows them
// for a quick run, as in ORBIT_TEST_DB=sqlite,mysql.
func Each(t *testing.T, test func(*testing.T, DB), kinds ...Kind) {
	t.Helper()
	t.Parallel()
	if len(kinds) == 0 {
		kinds = []Kind{SQLite, MySQL, MariaDB, Postgres}
	}
	for _, kind := range kinds {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			test(t, New(t, kind))
		})
	}
}

// Require skips a test unless a kind of database can be run, and is wanted.
func Require(t testing.TB, kind Kind) {
	t.Helper()
	if only := os.Getenv("ORBIT_TEST_DB"); only != "" && !slices.Contains(strings.Split(only, ","), string(kind)) {
		Skip(t, "ORBIT_TEST_DB leaves out "+string(kind))
	}
	if kind != SQLite {
		if _, err := findProgram(kind); err != nil {
			Skip(t, err.Error())
		}
	}
}

// New returns an empty database on a server that the package's tests share.
func New(t testing.TB, kind Kind) DB {
	t.Helper()
	Require(t, kind)
	db := DB{Kind: kind, Dir: t.TempDir()}
	if kind == SQLite {
		return db
	}
	server, err := sharedServer(kind)()
	if err == nil {
		db.URL, err = server.NewDatabase()
	}
	if err != nil {
		t.Fatalf("%s: %v", kind, err)
	}
	return db
}

// NewServer returns an empty database on a server of the test's own, which it may kill.
func NewServer(t testing.TB, kind Kind, args ...string) (*Server, DB) {
	t.Helper()
	Require(t, kind)
	server, err := Start(kind, args...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	db := DB{Kind: kind, Dir: t.TempDir()}
	if db.URL, err = server.NewDatabase(); err != nil {
		t.Fatal(err)
	}
	return server, db
}

// No test kills a shared server, and making each test's tables is most of its work.
var sharedArgs = map[Kind][]string{
	MySQL:   {"--innodb-flush-method=nosync", "--performance-schema=OFF"},
	MariaDB: {"--innodb-flush-method=nosync"},
}

func sharedServer(kind Kind) func() (*Server, error) {
	shared.Lock()
	defer shared.Unlock()
	if shared.servers == nil {
		shared.servers = map[Kind]func() (*Server, error){}
	}
	if shared.servers[kind] == nil {
		shared.servers[kind] = sync.OnceValues(func() (*Server, error) {
			server, err := Start(kind, sharedArgs[kind]...)
			if err == nil {
				AtExit(server.Close)
			}
			return server, err
		})
	}
	return shared.servers[kind]
}
