package faults_test

import (
	"context"
	"testing"
	"time"

	"github.com/orbit-tasks/orbit/internal/faults"
	"github.com/orbit-tasks/orbit/internal/testdb"
)

func TestProxyLosesACommitOrOnlyItsReply(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		ctx, proxy := t.Context(), faults.NewProxy(t, db.URL)
		db.URL = proxy.URL
		proxied := db.Open(t)
		if _, err := proxied.ExecContext(ctx, "CREATE TABLE marks (n INT)"); err != nil {
			t.Fatal(err)
		}
		for stored, effect := range []faults.Effect{faults.DropRequest, faults.DropReply} {
			trap := proxy.Arm(effect, faults.CommitOf("INTO marks"))
			tx, err := proxied.BeginTx(ctx, nil)
			if err == nil {
				_, err = tx.ExecContext(ctx, "INSERT INTO marks VALUES (1)")
			}
			if err != nil {
				t.Fatal(err)
			}
			if tx.Commit() == nil {
				t.Fatalf("%s: the commit was confirmed", effect)
			}
			trap.Await()
			var count int
			if err := proxied.QueryRowContext(ctx, "SELECT COUNT(*) FROM marks").Scan(&count); err != nil || count != stored {
				t.Fatalf("%s: %d rows (%v), want %d", effect, count, err, stored)
			}
		}

		proxy.Silence()
		brief, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
		defer cancel()
		if proxied.PingContext(brief) == nil || brief.Err() == nil {
			t.Fatal("a silent link answered or closed")
		}
		proxy.Restore()
		if err := proxied.PingContext(ctx); err != nil {
			t.Fatal(err)
		}
	}, testdb.MySQL, testdb.Postgres)
}
