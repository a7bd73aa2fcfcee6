package inbox_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/inbox"
	"github.com/orbit-tasks/orbit/internal/faults"
	"github.com/orbit-tasks/orbit/internal/testdb"
	"github.com/orbit-tasks/orbit/internal/userdb/usertest"
)

// crowd calls a handler for all of the events at once.
func crowd(ctx context.Context, handle orbit.EventHandler, all []orbit.Event) []error {
	errs := make([]error, len(all))
	var calls sync.WaitGroup
	for i, e := range all {
		calls.Go(func() { errs[i] = handle(ctx, e) })
	}
	calls.Wait()
	return errs
}

func TestConcurrentCallsShareTransactionsAndNotFailures(t *testing.T) {
	testdb.Each(t, func(t *testing.T, database testdb.DB) {
		db, box := setUp(t, database)
		errBad := errors.New("bad")
		var mu sync.Mutex
		shared := map[*sql.Tx]int{}
		one := func(ctx context.Context, tx *sql.Tx, e orbit.Event) error {
			mu.Lock()
			shared[tx]++
			mu.Unlock()
			if err := post(ctx, tx, e); err != nil || e.ID != "e50" && e.ID != "e120" {
				return err
			}
			return errBad
		}
		many := func(ctx context.Context, tx *sql.Tx, batch []orbit.Event) error {
			for _, e := range batch {
				if err := one(ctx, tx, e); err != nil {
					return err
				}
			}
			return nil
		}
		for name, handle := range map[string]orbit.EventHandler{"Handler": box.Handler(one), "BatchHandler": open(t, db, "other").BatchHandler(many)} {
			clear(shared)
			db.Do("DELETE FROM ledger")
			for i, err := range crowd(t.Context(), handle, events(200)) {
				if bad := i == 50 || i == 120; bad && !errors.Is(err, errBad) || !bad && err != nil {
					t.Errorf("%s, event %d: %v", name, i, err)
				}
			}
			db.Expect("ledger", 198)
			if len(shared) > 100 {
				t.Errorf("%s used %d transactions", name, len(shared))
			}
		}
	})
}

func TestABlockedEventHoldsUpNoLaterOne(t *testing.T) {
	db, box := setUp(t, testdb.New(t, testdb.MySQL))
	blocked, result := make(chan struct{}), make(chan error, 1)
	handle := box.Handler(func(ctx context.Context, tx *sql.Tx, e orbit.Event) error {
		if err := post(ctx, tx, e); err != nil || e.ID != "stuck" {
			return err
		}
		close(blocked)
		<-ctx.Done()
		return ctx.Err()
	})
	ctx, cancel := context.WithCancel(t.Context())
	go func() { result <- handle(ctx, event("stuck", "stuck", 1)) }()
	faults.Await(t, "the handler", blocked)
	must(t, errors.Join(crowd(t.Context(), handle, events(10))...))

	cancel()
	if err := faults.Await(t, "the blocked call", result); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
	expect(t, box, event("stuck", "stuck", 1), inbox.Applied)
	db.Expect("ledger", 11)
}

func TestACallerThatLeavesTakesOnlyItsOwnEvent(t *testing.T) {
	testdb.Each(t, func(t *testing.T, database testdb.DB) {
		db, box := setUp(t, database)
		leaving, leave := context.WithCancel(t.Context())
		defer leave()
		handle := box.Handler(func(ctx context.Context, tx *sql.Tx, e orbit.Event) error {
			if e.ID == "e15" {
				leave()
			}
			return post(ctx, tx, e)
		})
		errs := crowd(t.Context(), func(ctx context.Context, e orbit.Event) error {
			if e.ID == "e15" {
				ctx = leaving
			}
			return handle(ctx, e)
		}, events(30))
		if !errors.Is(errs[15], context.Canceled) {
			t.Error(errs[15])
		}
		must(t, errors.Join(slices.Delete(errs, 15, 16)...))
		db.Expect("ledger", 29)
	})
}

func TestAHandlerThatCommitsNeverSharesATransaction(t *testing.T) {
	db, box := setUp(t, testdb.New(t, testdb.SQLite))
	handle := box.Handler(func(ctx context.Context, tx *sql.Tx, e orbit.Event) error {
		return errors.Join(post(ctx, tx, e), tx.Commit())
	})
	for range 2 {
		crowd(t.Context(), handle, events(20))
		db.Expect("ledger", 20)
	}
}

func TestBatchesThatDeadlockStartAgain(t *testing.T) {
	testdb.Each(t, func(t *testing.T, database testdb.DB) {
		db, box := setUp(t, database)
		db.Do("CREATE TABLE accounts (id INT PRIMARY KEY, cents INT)", "INSERT INTO accounts VALUES (0, 0), (1, 0)")
		var holding, done sync.WaitGroup
		var runs atomic.Int64
		holding.Add(2)
		for side := range 2 {
			batch, meet := events(4)[2*side:][:2], sync.OnceFunc(func() { holding.Done(); holding.Wait() })
			accounts := map[string]int{batch[0].ID: side, batch[1].ID: 1 - side}
			done.Go(func() {
				for _, result := range box.ApplyAll(t.Context(), batch, func(ctx context.Context, tx *sql.Tx, e orbit.Event) error {
					runs.Add(1)
					_, err := tx.ExecContext(ctx, fmt.Sprint("UPDATE accounts SET cents = cents + 1 WHERE id = ", accounts[e.ID]))
					meet()
					return err
				}) {
					if result.Outcome != inbox.Applied {
						t.Errorf("%+v", result)
					}
				}
			})
		}
		done.Wait()
		if db.Expect("accounts WHERE cents = 2", 2); runs.Load() <= 4 {
			t.Error("there was no deadlock")
		}
	}, testdb.MySQL, testdb.MariaDB, testdb.Postgres)
}

// BenchmarkHandler measures the inbox's own cost for each event, with 512 calls under way.
func BenchmarkHandler(b *testing.B) {
	for _, kind := range []testdb.Kind{testdb.SQLite, testdb.MySQL, testdb.MariaDB, testdb.Postgres} {
		b.Run(string(kind), func(b *testing.B) {
			db := usertest.Usual(b, testdb.New(b, kind))
			must(b, inbox.CreateTables(b.Context(), db.DB))
			handle := open(b, db, "ledger").Handler(func(context.Context, *sql.Tx, orbit.Event) error { return nil })
			raws := make(chan []byte, b.N)
			for range b.N {
				raw, err := event(orbit.NewIdempotencyKey(), orbit.NewIdempotencyKey(), 3).MarshalJSON()
				must(b, err)
				raws <- raw
			}
			close(raws)
			b.ResetTimer()
			var callers sync.WaitGroup
			for range 512 {
				callers.Go(func() {
					for raw := range raws {
						if err := handle(b.Context(), orbit.Event{Raw: raw}); err != nil {
							b.Error(err)
						}
					}
				})
			}
			callers.Wait()
		})
	}
}
