package faults_test

import (
	"flag"
	"testing"
	"time"

	"github.com/orbit-tasks/orbit/internal/testdb"
	_ "github.com/orbit-tasks/orbit/server" // Makes a change to the programs under test void go test's cached result.
)

func TestMain(m *testing.M) {
	// These tests spend much of their time waiting for leases to run out.
	_ = flag.Set("test.parallel", "4")
	testdb.Main(m)
}

var (
	servers  = []testdb.Kind{testdb.MySQL, testdb.Postgres}
	allKinds = []testdb.Kind{testdb.SQLite, testdb.MySQL, testdb.Postgres}
)

// eachKind is testdb.Each for a test that starts its own servers.
func eachKind(t *testing.T, kinds []testdb.Kind, test func(*testing.T, testdb.Kind)) {
	t.Parallel()
	for _, kind := range kinds {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			testdb.Require(t, kind)
			test(t, kind)
		})
	}
}

// must unwraps a result: must(client.Task(ctx, id))(t).
func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is %v, want %v", what, got, want)
	}
}

// within checks a bound on time. A busy machine only ever adds to a time, so the best of three counts.
func within(t *testing.T, bound time.Duration, what string, measure func() time.Duration) {
	t.Helper()
	for range 3 {
		took := measure()
		if t.Logf("%s took %s", what, took.Round(time.Millisecond)); took <= bound {
			return
		}
	}
	t.Fatalf("%s took more than %s each time", what, bound)
}
