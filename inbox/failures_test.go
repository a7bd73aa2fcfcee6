package inbox_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/inbox"
	"github.com/orbit-tasks/orbit/internal/faults"
	"github.com/orbit-tasks/orbit/internal/testdb"
	"github.com/orbit-tasks/orbit/internal/userdb/usertest"
)

var servers = []testdb.Kind{testdb.MySQL, testdb.MariaDB, testdb.Postgres}

// awaitWaiters returns once so many transactions wait for the lock on a task.
func awaitWaiters(t *testing.T, db *usertest.DB, count int) {
	t.Helper()
	waiters := "information_schema.processlist WHERE db = DATABASE() AND info LIKE 'INSERT INTO orbit_inbox_tasks%'"
	if db.Kind == testdb.Postgres {
		waiters = "pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
	}
	faults.Eventually(t, "the other transactions to wait", func() bool {
		if db.Kind == testdb.SQLite {
			return db.Stats().InUse == count+1
		}
		return db.Count(waiters) == count
	})
}

func TestEightTransactionsApplyOneEventOnce(t *testing.T) {
	errUndone := errors.New("undone")
	for name, c := range map[string]struct {
		firstEnds  error
		duplicates int
	}{"the first commits": {nil, 7}, "the first rolls back": {errUndone, 6}} {
		t.Run(name, func(t *testing.T) {
			testdb.Each(t, func(t *testing.T, database testdb.DB) {
				db, _ := setUp(t, database)
				var runs atomic.Int64
				entered, release, results := make(chan struct{}), make(chan struct{}), make(chan inbox.Result, 8)
				apply := func(ctx context.Context, tx *sql.Tx, e orbit.Event) error {
					if err := post(ctx, tx, e); err != nil || runs.Add(1) > 1 {
						return err
					}
					close(entered)
					<-release
					return c.firstEnds
				}
				var boxes []*inbox.Inbox
				for range 8 {
					boxes = append(boxes, open(t, db, "ledger"))
				}
				for _, box := range boxes {
					go func() {
						outcome, err := box.Apply(t.Context(), event("e", "t", 3), apply)
						results <- inbox.Result{Outcome: outcome, Err: err}
					}()
				}
				faults.Await(t, "the first transaction", entered)
				awaitWaiters(t, db, 7)
				close(release)

				counts := map[inbox.Result]int{}
				for range 8 {
					counts[faults.Await(t, "a result", results)]++
				}
				if counts[inbox.Result{Outcome: inbox.Applied}] != 1 || counts[inbox.Result{Outcome: inbox.Duplicate}] != c.duplicates ||
					counts[inbox.Result{Err: errUndone}] != 7-c.duplicates {
					t.Errorf("results: %v", counts)
				}
				db.Expect("orbit_inbox_events", 1)
				db.Expect("ledger", 1)
			})
		})
	}
}

func TestATriggerThatFailsRollsEverythingBack(t *testing.T) {
	const signal = "CREATE TRIGGER closed BEFORE UPDATE ON totals FOR EACH ROW SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'the books are closed'"
	triggers := map[testdb.Kind][]string{
		testdb.MySQL: {signal}, testdb.MariaDB: {signal},
		testdb.SQLite: {"CREATE TRIGGER closed BEFORE UPDATE ON totals BEGIN SELECT RAISE(ABORT, 'the books are closed'); END"},
		testdb.Postgres: {
			"CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'the books are closed'; END $$",
			"CREATE TRIGGER closed BEFORE UPDATE ON totals FOR EACH ROW EXECUTE FUNCTION refuse()",
		},
	}
	testdb.Each(t, func(t *testing.T, database testdb.DB) {
		db, box := setUp(t, database)
		db.Do("CREATE TABLE totals (applied INT)", "INSERT INTO totals VALUES (0)")
		db.Do(triggers[db.Kind]...)
		apply := func(ctx context.Context, tx *sql.Tx, e orbit.Event) error {
			if err := post(ctx, tx, e); err != nil {
				return err
			}
			_, err := tx.ExecContext(ctx, "UPDATE totals SET applied = applied + 1")
			return err
		}
		if outcome, err := box.Apply(t.Context(), event("e", "t", 3), apply); outcome != "" || !strings.Contains(fmt.Sprint(err), "the books are closed") {
			t.Fatal(outcome, err)
		}
		for _, table := range []string{"ledger", "orbit_inbox_events", "orbit_inbox_tasks", "totals WHERE applied > 0"} {
			db.Expect(table, 0)
		}

		db.Do("DROP TRIGGER closed" + map[testdb.Kind]string{testdb.Postgres: " ON totals"}[db.Kind])
		if outcome, err := box.Apply(t.Context(), event("e", "t", 3), apply); outcome != inbox.Applied {
			t.Fatal(outcome, err)
		}
		for _, table := range []string{"ledger", "orbit_inbox_events", "totals WHERE applied = 1"} {
			db.Expect(table, 1)
		}
	})
}

// behindProxy opens the inbox through a proxy, and the database directly.
func behindProxy(t *testing.T, database testdb.DB) (*usertest.DB, *inbox.Inbox, *faults.Proxy) {
	t.Helper()
	direct, _ := setUp(t, database)
	proxy := faults.NewProxy(t, database.URL)
	database.URL = proxy.URL
	return direct, open(t, usertest.Usual(t, database), "ledger"), proxy
}

func awaitLedger(t *testing.T, db *usertest.DB, rows int) {
	t.Helper()
	faults.Eventually(t, "a direct connection to see the commit", func() bool { return db.Count("ledger") == rows })
}

func TestACommitWhoseReplyIsLostIsUnconfirmed(t *testing.T) {
	testdb.Each(t, func(t *testing.T, database testdb.DB) {
		direct, box, proxy := behindProxy(t, database)
		trap := proxy.Arm(faults.DropReply, faults.CommitOf("INSERT INTO ledger"))
		expectError(t, box, event("e", "t", 3), inbox.ErrCommitUnconfirmed)
		trap.Await()
		awaitLedger(t, direct, 1)
		expect(t, open(t, direct, "ledger"), event("e", "t", 3), inbox.Duplicate)
		direct.Expect("ledger", 1)
		direct.Expect("orbit_inbox_events", 1)
	}, servers...)
}

func TestACommitThatNeverArrivesIsUnconfirmedForItsWholeBatch(t *testing.T) {
	testdb.Each(t, func(t *testing.T, database testdb.DB) {
		direct, box, proxy := behindProxy(t, database)
		proxy.Arm(faults.DropRequest, faults.CommitOf("INSERT INTO ledger"))
		for _, result := range box.ApplyAll(t.Context(), events(3), post) {
			if result.Outcome != "" || !errors.Is(result.Err, inbox.ErrCommitUnconfirmed) {
				t.Errorf("%+v", result)
			}
		}
		for _, e := range events(3) {
			expect(t, box, e, inbox.Applied)
		}
		direct.Expect("ledger", 3)
	}, servers...)
}

func TestASilentCommitEndsWithItsContext(t *testing.T) {
	testdb.Each(t, func(t *testing.T, database testdb.DB) {
		direct, box, proxy := behindProxy(t, database)
		defer proxy.Cut()
		proxy.Arm(faults.StallReply, faults.CommitOf("INSERT INTO ledger"))
		ctx, cancel := context.WithCancel(t.Context())
		result := make(chan error, 1)
		go func() { result <- box.Handler(post)(ctx, event("e", "t", 3)) }()
		awaitLedger(t, direct, 1)
		cancel()
		if err := faults.Await(t, "the handler", result); !errors.Is(err, inbox.ErrCommitUnconfirmed) || !errors.Is(err, context.Canceled) {
			t.Error(err)
		}
	}, servers...)
}

func TestAConsumerKilledBetweenCommitAndAck(t *testing.T) {
	t.Parallel()
	const lease = 8 * time.Second
	e := startExample(t)
	e.run("init")
	subscription := e.subscribe(orbit.SubscriptionUpdate{Lease: new(orbit.Duration(lease))})
	proxy := faults.NewProxy(t, e.node.URL)
	trap := proxy.Arm(faults.StallRequest, faults.Mentioning(`"action":"ack"`))
	first := e.start(proxy.URL, "consume")
	first.AwaitOutput("consuming")
	beforeLease := time.Now()
	finishTask(t, e.node, `{"cents":1200}`)
	trap.Await()
	first.Kill()
	proxy.Cut()

	e.db.Expect("task_results WHERE applied_events = 1", 1)
	eventID, deliveryID := committed(t, first, 1)
	delivery, err := e.node.Client.Delivery(t.Context(), deliveryID)
	if must(t, err); delivery.State != orbit.DeliveryLeased || delivery.Attempts != 1 {
		t.Fatalf("after the kill: %+v", delivery)
	}

	second := e.start(e.node.URL, "consume")
	if sameEvent, sameDelivery := committed(t, second, 2); sameEvent != eventID || sameDelivery != deliveryID {
		t.Errorf("first %s in %s, then %s in %s", eventID, deliveryID, sameEvent, sameDelivery)
	}
	awaitDrained(t, subscription)
	delivery, err = e.node.Client.Delivery(t.Context(), deliveryID)
	if must(t, err); delivery.State != orbit.DeliveryAcked || delivery.Attempts != 2 || delivery.AcknowledgedAt.Sub(beforeLease) < lease {
		t.Errorf("in the end: %+v, with a lease from after %s", delivery, beforeLease)
	}
	e.db.Expect("orbit_inbox_events", 1)
	e.db.Expect("task_results", 1)
	e.db.Expect("task_results WHERE applied_events = 1", 1)
}
