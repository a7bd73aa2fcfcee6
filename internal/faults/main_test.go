package faults_test

import (
	"flag"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/orbit-tasks/orbit/internal/testdb"
	_ "github.com/orbit-tasks/orbit/server" // Makes a change to the programs under test void go test's cached result.
)

func TestMain(m *testing.M) {
	// These tests spend much of their time waiting, but each runs a dozen processes with deadlines.
	_ = flag.Set("test.parallel", "3")
	testdb.Main(m)
}

var (
	servers  = []testdb.Kind{testdb.MySQL, testdb.Postgres}
	allKinds = []testdb.Kind{testdb.SQLite, testdb.MySQL, testdb.Postgres}
)

// steadyLease is for a test that counts attempts. A busy machine can cost a worker the usual short lease.
const steadyLease = 8 * time.Second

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

// span is how long something took, and for how much of that the machine kept the test from running.
type span struct{ total, starved time.Duration }

// timed sleeps in short naps beside the work, and counts each oversleep as starvation.
func timed(work func()) (s span) {
	const nap, slack = 5 * time.Millisecond, time.Millisecond
	var done atomic.Bool
	var napper sync.WaitGroup
	defer napper.Wait()
	defer done.Store(true)
	start := time.Now()
	napper.Go(func() {
		for !done.Load() {
			time.Sleep(nap)
			slept := time.Since(start) - s.total
			s.total, s.starved = s.total+slept, s.starved+max(slept-nap-slack, 0)
		}
	})
	work()
	return
}

// within checks a bound on time, less starvation. A busy machine also slows the servers, so the best of three counts.
func within(t *testing.T, bound time.Duration, what string, measure func() span) {
	t.Helper()
	for range 3 {
		took := measure()
		t.Logf("%s took %s, of which the test was starved for %s", what, took.total.Round(time.Millisecond), took.starved.Round(time.Millisecond))
		if took.total-took.starved <= bound {
			return
		}
	}
	t.Fatalf("%s took more than %s each time", what, bound)
}
