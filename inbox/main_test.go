package inbox_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/inbox"
	"github.com/orbit-tasks/orbit/internal/testdb"
	"github.com/orbit-tasks/orbit/internal/userdb/usertest"
)

func TestMain(m *testing.M) { testdb.Main(m) }

// ledger has no key, so an event that is applied twice leaves two rows.
const ledger = "CREATE TABLE ledger (task_id VARCHAR(255), version BIGINT)"

func post(ctx context.Context, tx *sql.Tx, e orbit.Event) error {
	_, err := tx.ExecContext(ctx, fmt.Sprintf("INSERT INTO ledger VALUES ('%x', %d)", e.Data.TaskID, e.Data.Version))
	return err
}

func ofTask(id string) string { return fmt.Sprintf("ledger WHERE task_id = '%x'", id) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func setUp(t testing.TB, database testdb.DB) (*usertest.DB, *inbox.Inbox) {
	t.Helper()
	db := usertest.Usual(t, database)
	must(t, inbox.CreateTables(t.Context(), db.DB))
	db.Do(ledger)
	return db, open(t, db, "ledger")
}

func open(t testing.TB, db *usertest.DB, purpose string, options ...inbox.Option) *inbox.Inbox {
	t.Helper()
	box, err := inbox.New(t.Context(), db.DB, purpose, "billing", options...)
	must(t, err)
	return box
}

var epoch = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// event has only fields. Each version of a task comes a minute after the last.
func event(id, task string, version int64) orbit.Event {
	return orbit.Event{
		SpecVersion: "1.0", ID: id, Source: "/orbit/apps/default/queues/billing", Type: orbit.EventSucceeded, Subject: task,
		Time: epoch.Add(time.Duration(version) * time.Minute),
		Data: orbit.EventData{TaskID: task, Queue: "billing", Version: version, State: orbit.StateSucceeded, Result: []byte(`{"cents":1200}`)},
	}
}

func events(count int) []orbit.Event {
	all := make([]orbit.Event, count)
	for i := range all {
		all[i] = event(fmt.Sprint("e", i), fmt.Sprint("t", i), 1)
	}
	return all
}

func expect(t testing.TB, box *inbox.Inbox, e orbit.Event, want inbox.Outcome) {
	t.Helper()
	if got, err := box.Apply(t.Context(), e, post); got != want || err != nil {
		t.Fatalf("event %q: got %q, %v; want %q", e.ID, got, err, want)
	}
}

func expectError(t testing.TB, box *inbox.Inbox, e orbit.Event, want error) {
	t.Helper()
	if got, err := box.Apply(t.Context(), e, post); got != "" || !errors.Is(err, want) {
		t.Fatalf("event %q: got %q, %v; want %v", e.ID, got, err, want)
	}
}
