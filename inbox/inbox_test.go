package inbox_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/inbox"
	"github.com/orbit-tasks/orbit/internal/testdb"
	"github.com/orbit-tasks/orbit/internal/userdb/usertest"
)

func TestRulesHoldUnderEverySetting(t *testing.T) {
	usertest.EachSetting(t, func(t *testing.T, database testdb.DB, options string) {
		theirs := usertest.Open(t, database, options)
		must(t, inbox.CreateTables(t.Context(), theirs.DB))
		box := open(t, theirs, "账本😀")
		db := usertest.Open(t, database, "")
		db.Do(ledger)

		expect(t, box, event("e3", "t", 3), inbox.Applied)
		expect(t, box, event("e3", "t", 3), inbox.Duplicate)
		expect(t, open(t, db, "账本😀"), event("e3", "t", 3), inbox.Duplicate)
		expect(t, box, event("e2", "t", 2), inbox.Superseded)
		expect(t, box, event("e2", "t", 2), inbox.Duplicate)
		expect(t, box, event("e5", "t", 5), inbox.Applied)
		expect(t, box, event("e4", "t", 4), inbox.Superseded)
		for _, rival := range []orbit.Event{event("x", "t", 5), event("x", "t", 2), event("e5", "t", 6), event("e5", "other", 5)} {
			expectError(t, box, rival, inbox.ErrConflict)
		}
		db.Expect("ledger", 2)
		db.Expect("orbit_inbox_events", 4)

		for _, name := range []string{"Doc-a", "doc-a", "dóc-a", "doc-a ", `'"\{,}?$1`, "😀", "😁", "NULL"} {
			expect(t, box, event(name, name, 1), inbox.Applied)
			expect(t, box, event(name, name, 1), inbox.Duplicate)
			expect(t, open(t, theirs, name), event("e3", "t", 3), inbox.Applied)
		}
		forgotten, err := box.Prune(t.Context(), epoch.Add(time.Hour))
		if must(t, err); forgotten != 12 {
			t.Errorf("forgot %d events", forgotten)
		}
		expectError(t, box, event("e3", "t", 3), inbox.ErrPruned)
		db.Expect("orbit_inbox_events", 8)
	})
}

func TestCompetingConsumersNeverMoveATaskBack(t *testing.T) {
	usertest.EachSetting(t, func(t *testing.T, database testdb.DB, options string) {
		const tasks, versions = 6, 4
		db := usertest.Open(t, database, options)
		must(t, inbox.CreateTables(t.Context(), db.DB))
		direct := usertest.Open(t, database, "")
		direct.Do(ledger, "CREATE TABLE latest (task_id VARCHAR(9) PRIMARY KEY, version BIGINT)")
		var all []orbit.Event
		for task := range tasks {
			direct.Do(fmt.Sprintf("INSERT INTO latest VALUES ('t%d', 0)", task))
			for version := range int64(versions) {
				all = append(all, event(fmt.Sprint("e", task, "-", version), fmt.Sprint("t", task), version+1))
			}
		}
		apply := func(ctx context.Context, tx *sql.Tx, e orbit.Event) error {
			if _, err := tx.ExecContext(ctx, fmt.Sprintf("UPDATE latest SET version = %d WHERE task_id = '%s'", e.Data.Version, e.Data.TaskID)); err != nil {
				return err
			}
			return post(ctx, tx, e)
		}
		var calls sync.WaitGroup
		box := open(t, db, "ledger", inbox.MaxBatch(3))
		for seed := range uint64(3) {
			handle := box.Handler(apply)
			for _, i := range rand.New(rand.NewPCG(seed, 1)).Perm(len(all)) {
				calls.Go(func() {
					if err := handle(t.Context(), all[i]); err != nil {
						t.Error(err)
					}
				})
			}
		}
		calls.Wait()
		direct.Expect(fmt.Sprint("latest WHERE version = ", versions), tasks)
		direct.Expect("orbit_inbox_events", len(all))
		direct.Expect("(SELECT 1 AS one FROM ledger GROUP BY task_id, version HAVING COUNT(*) > 1) AS twice", 0)
	})
}

func TestAnEventOfAnotherQueueIsRefused(t *testing.T) {
	db, box := setUp(t, testdb.New(t, testdb.SQLite))
	for _, place := range [][2]string{{"/orbit/apps/default/queues/mail", "mail"}, {"/orbit/apps/default/queues/Billing", ""}, {"/orbit/apps/default/queues/billing", "mail"}, {"", "billing"}} {
		e := event("e", "t", 1)
		e.Source, e.Data.Queue = place[0], place[1]
		expectError(t, box, e, inbox.ErrWrongQueue)
	}
	db.Expect("orbit_inbox_tasks", 0)
}

func TestOneBadEventDoesNotStopABatch(t *testing.T) {
	testdb.Each(t, func(t *testing.T, database testdb.DB) {
		db, box := setUp(t, database)
		expect(t, box, event("old", "old", 1), inbox.Applied)
		batch, errRefused := events(40), errors.New("refused")
		batch[3].Source = "/orbit/apps/default/queues/mail"
		batch[7], batch[8], batch[9] = event("old", "stolen", 1), event("rival", "old", 1), event("old", "old", 1)
		batch[31], batch[32], batch[33] = batch[30], event("high", "v", 2), event("low", "v", 1)
		results := box.ApplyAll(t.Context(), batch, func(ctx context.Context, tx *sql.Tx, e orbit.Event) error {
			if err := post(ctx, tx, e); err != nil {
				return err
			}
			switch e.ID {
			case "e0", "e39":
				return errRefused
			case "e15":
				panic("boom")
			case "e20":
				_, err := tx.ExecContext(ctx, "INSERT INTO nowhere VALUES (1)")
				return err
			}
			return nil
		})
		failures := map[int]string{0: "refused", 39: "refused", 3: "another queue", 7: "other content", 8: "both claim", 15: "boom", 20: "nowhere"}
		outcomes := map[int]inbox.Outcome{9: inbox.Duplicate, 31: inbox.Duplicate, 33: inbox.Superseded}
		for i, result := range results {
			switch want, special := outcomes[i]; {
			case failures[i] != "":
				if result.Outcome != "" || !strings.Contains(fmt.Sprint(result.Err), failures[i]) {
					t.Errorf("event %d: %+v, want %s", i, result, failures[i])
				}
				db.Expect(ofTask(fmt.Sprint("t", i)), 0)
			case result.Err != nil || special && result.Outcome != want || !special && result.Outcome != inbox.Applied:
				t.Errorf("event %d: %+v", i, result)
			}
		}
		db.Expect("ledger", 1+len(batch)-len(failures)-len(outcomes))
		expect(t, box, batch[15], inbox.Applied)
	})
}

func TestATransactionThatTheHandlerLostIsNoSuccess(t *testing.T) {
	testdb.Each(t, func(t *testing.T, database testdb.DB) {
		db, box := setUp(t, database)
		for name, lose := range map[string]func(*sql.Tx){
			"Rollback": func(tx *sql.Tx) { _ = tx.Rollback() },
			// This is what MySQL does on a deadlock.
			"hidden": func(tx *sql.Tx) { _, _ = tx.Exec("ROLLBACK") },
		} {
			outcome, err := box.Apply(t.Context(), event(name, name, 1), func(ctx context.Context, tx *sql.Tx, e orbit.Event) error {
				defer lose(tx)
				return post(ctx, tx, e)
			})
			if outcome != "" || !strings.Contains(fmt.Sprint(err), "must not commit") {
				t.Errorf("%s: %q, %v", name, outcome, err)
			}
			expect(t, box, event(name, name, 1), inbox.Applied)
			db.Expect(ofTask(name), 1)
		}
	})
}

func TestACommitThatIsRefusedIsAPlainFailure(t *testing.T) {
	db, box := setUp(t, testdb.New(t, testdb.Postgres))
	db.Do("ALTER TABLE ledger ADD UNIQUE (task_id) DEFERRABLE INITIALLY DEFERRED", fmt.Sprintf("INSERT INTO ledger VALUES ('%x', 0)", "t2"))
	for i, result := range box.ApplyAll(t.Context(), events(5), post) {
		if (result.Err != nil) != (i == 2) || errors.Is(result.Err, inbox.ErrCommitUnconfirmed) {
			t.Errorf("event %d: %+v", i, result)
		}
	}
	db.Expect("ledger", 5)
}

func TestPruning(t *testing.T) {
	testdb.Each(t, func(t *testing.T, database testdb.DB) {
		db, box := setUp(t, database)
		old := append(events(1100), event("first", "living", 1), event("last", "living", 30))
		for _, result := range box.ApplyAll(t.Context(), old, func(context.Context, *sql.Tx, orbit.Event) error { return nil }) {
			must(t, result.Err)
		}
		other := open(t, db, "audit")
		expect(t, other, old[0], inbox.Applied)

		if _, err := box.Prune(t.Context(), time.Now().Add(time.Hour)); err == nil {
			t.Error("a horizon in the future was accepted")
		}
		forgotten, err := box.Prune(t.Context(), epoch.Add(10*time.Minute))
		if must(t, err); forgotten != 1100 {
			t.Errorf("forgot %d events", forgotten)
		}
		db.Expect("orbit_inbox_tasks", 2)
		_, err = box.Prune(t.Context(), epoch)
		must(t, err)

		box = open(t, db, "ledger")
		expectError(t, box, old[0], inbox.ErrPruned)
		expectError(t, box, event("unseen", "unseen", 9), inbox.ErrPruned)
		expect(t, box, event("at the horizon", "new", 10), inbox.Applied)
		expect(t, box, event("first", "living", 1), inbox.Duplicate)
		expect(t, box, event("late", "living", 20), inbox.Superseded)
		expect(t, other, old[0], inbox.Duplicate)
		expect(t, other, old[1], inbox.Applied)
	})
}

func TestOpening(t *testing.T) {
	testdb.Each(t, func(t *testing.T, database testdb.DB) {
		db := usertest.Open(t, database, "")
		if _, err := inbox.New(t.Context(), db.DB, "ledger", "billing"); !strings.Contains(fmt.Sprint(err), "inbox.CreateTables") {
			t.Errorf("with no tables: %v", err)
		}
		var starts sync.WaitGroup
		for range 4 {
			starts.Go(func() {
				err := inbox.CreateTables(t.Context(), db.DB)
				if err == nil {
					_, err = inbox.New(t.Context(), db.DB, "ledger", "billing")
				}
				if err != nil {
					t.Error(err)
				}
			})
		}
		starts.Wait()
		for _, names := range [][2]string{{"", "billing"}, {strings.Repeat("x", 256), "billing"}, {"\xff", "billing"}, {"ledger", ""}} {
			if _, err := inbox.New(t.Context(), db.DB, names[0], names[1]); err == nil {
				t.Errorf("%q was accepted", names)
			}
		}
		db.Expect("orbit_inbox", 1)
	})
}
