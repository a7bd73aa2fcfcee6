// Package suite_test runs Orbit through its public interfaces, alike on every database.
package suite_test

import (
	"flag"
	"testing"

	"github.com/orbit-tasks/orbit/internal/faults"
	"github.com/orbit-tasks/orbit/internal/testdb"
	"github.com/orbit-tasks/orbit/orbittest"
	"github.com/orbit-tasks/orbit/server"
)

func TestMain(m *testing.M) {
	// Most of these tests wait for timers, so more of them can run at once than there are cores.
	_ = flag.Set("test.parallel", "6")
	testdb.Main(m)
}

// startNode starts a node. Several on one database are a cluster.
func startNode(t *testing.T, db testdb.DB) *orbittest.Node {
	t.Helper()
	return orbittest.StartWith(t, server.Config{DB: db.URL, DataDir: db.Dir})
}

// onEveryDatabase runs a test with one node on each database.
func onEveryDatabase(t *testing.T, test func(*testing.T, *orbittest.Node)) {
	t.Helper()
	testdb.Each(t, func(t *testing.T, db testdb.DB) { test(t, startNode(t, db)) })
}

// must unwraps a result: must(client.Task(ctx, id))(t).
func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is %v, want %v", what, got, want)
	}
}

// eventually waits for a condition.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	faults.Eventually(t, what, holds)
}
