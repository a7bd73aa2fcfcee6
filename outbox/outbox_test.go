package outbox_test

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/inbox"
	"github.com/orbit-tasks/orbit/internal/testdb"
	"github.com/orbit-tasks/orbit/internal/userdb/usertest"
	"github.com/orbit-tasks/orbit/outbox"
)

func TestARowBecomesTheSameTaskUnderEverySetting(t *testing.T) {
	usertest.EachSetting(t, func(t *testing.T, database testdb.DB, options string) {
		b := setUp(t, usertest.Open(t, database, options))
		const payload = `{"n":9007199254740993,"text":"<é😀> \\ ' \" \u0000"}`
		at, keys := time.Now().Add(time.Hour).Truncate(time.Second), []string{"Doc-a", "doc-a", "dóc-a", "doc-a ", `😀'\?`}
		tx := b.Start()
		for _, key := range keys {
			must(t, b.Add(t.Context(), tx, "mail", "发送", json.RawMessage(payload), orbit.SerialKey(key), orbit.IdempotencyKey(key), orbit.BusinessKey("订单"),
				orbit.Label("a", "b"), orbit.Priority(-3), orbit.RunAt(at), orbit.MaxAttempts(2), orbit.Timeout(time.Minute), orbit.OnLost(orbit.LostReview)))
		}
		must(t, tx.Commit())

		// SERIALIZABLE and SQLite would make a reader wait. READ UNCOMMITTED would show it the row.
		tx = b.Start()
		must(t, b.Add(t.Context(), tx, "mail", "never", nil))
		if b.Kind == testdb.SQLite {
			must(t, tx.Rollback())
		}
		b.flush(len(keys))
		_ = tx.Rollback()
		b.flush(0)

		tasks := b.tasks("mail")
		if len(tasks) != len(keys) {
			t.Fatalf("%d tasks", len(tasks))
		}
		for i, listed := range tasks {
			task, err := b.node.Client.Task(t.Context(), listed.ID)
			must(t, err)
			got := fmt.Sprintln(task.Type, string(task.Payload), task.SerialKey, task.IdempotencyKey, task.BusinessKey, task.Labels, task.Priority, task.RunAt.Unix(), task.MaxAttempts, task.Timeout, task.OnLost)
			if want := fmt.Sprintln("发送", payload, keys[i], keys[i], "订单", "map[a:b]", -3, at.Unix(), 2, "1m", "review"); got != want {
				t.Errorf("got  %swant %s", got, want)
			}
		}
	})
}

func TestARowThatCommitsLateIsRelayedAndOneThatRollsBackBlocksNothing(t *testing.T) {
	testdb.Each(t, func(t *testing.T, database testdb.DB) {
		b := setUp(t, usertest.Usual(t, database))
		late, undone := b.Start(), b.Start()
		must(t, b.AddTasks(t.Context(), late, "mail", line("k", "10")...))
		b.commit(line("k", "11")...)
		must(t, b.AddTasks(t.Context(), undone, "mail", line("k", "12")...))
		b.commit(line("k", "13")...)
		b.flush(2)
		must(t, late.Commit())
		b.flush(1)
		must(t, undone.Rollback())
		b.commit(line("k", "14")...)
		b.flush(1)
		b.expectTypes("k", "11", "13", "10", "14")
	}, testdb.MySQL, testdb.MariaDB, testdb.Postgres)
}

func TestPlainInsertsGetKeysOfTheirOwn(t *testing.T) {
	testdb.Each(t, func(t *testing.T, database testdb.DB) {
		b := setUp(t, usertest.Usual(t, database))
		const insert = "INSERT INTO orbit_outbox (queue, type) VALUES ('mail', 'send'), ('mail', 'send')"
		b.Do(insert)
		b.flush(2)
		// Row numbers start again.
		b.Do("DROP TABLE orbit_outbox")
		must(t, outbox.CreateTable(t.Context(), b.DB.DB))
		b.Do(insert, "INSERT INTO orbit_outbox (queue, type, serial_key, payload, options) VALUES ('mail', 'send', NULL, '\uFEFF{}\r\n', '{\"delay\": \"1h\"}')")
		b.flush(3)
		b.expectTypes("", "send", "send", "send", "send", "send")
		for _, key := range []string{"''", "NULL", "'" + strings.Repeat("k", 256) + "'"} {
			if _, err := b.Exec("INSERT INTO orbit_outbox (queue, type, idempotency_key) VALUES ('mail', 'send', " + key + ")"); err == nil {
				t.Errorf("the key %.9s was accepted", key)
			}
		}
	})
}

func TestAddRefusesWhatOrbitWould(t *testing.T) {
	b := setUp(t, usertest.Usual(t, testdb.New(t, testdb.SQLite)))
	tx := b.Start()
	for want, request := range map[string]orbit.TaskRequest{
		"type is required": {},
		"payload":          {Type: "a", Payload: []byte(`{"a":1,"a":2}`)},
		"limit":            {Type: "a", Payload: []byte(`"` + strings.Repeat("x", orbit.MaxValueBytes) + `"`)},
		"serial_key":       {Type: "a", SerialKey: strings.Repeat("x", 256)},
		"UTF-8":            {Type: "a", SerialKey: "\xff"},
		"NUL":              {Type: "a\x00"},
		"priority":         {Type: "a", Priority: 1001},
	} {
		err := b.AddTasks(t.Context(), tx, "mail", orbit.TaskRequest{Type: "fine"}, request)
		if refusal, ok := errors.AsType[*orbit.Error](err); !ok || !strings.Contains(refusal.Detail, want) || !strings.HasPrefix(refusal.Detail, "tasks[1]") {
			t.Errorf("%s: %v", want, err)
		}
	}
	if err := b.Add(t.Context(), tx, "no such/queue", "a", nil); !errors.Is(err, orbit.ErrInvalid) {
		t.Errorf("a bad queue name: %v", err)
	}
	must(t, tx.Commit())
	b.Expect("orbit_outbox", 0)
}

func TestLargePayloadsGoInSeveralBatches(t *testing.T) {
	testdb.Each(t, func(t *testing.T, database testdb.DB) {
		b := setUp(t, usertest.Usual(t, database))
		types := strings.Fields("a b c d e f g h i")
		requests := line("k", types...)
		for i := range requests {
			requests[i].Payload = []byte(`"` + strings.Repeat("x", orbit.MaxValueBytes-2) + `"`)
		}
		b.commit(requests...)
		b.flush(len(requests))
		b.expectTypes("k", types...)
	}, testdb.MariaDB)
}

func TestOpeningNeedsTheTable(t *testing.T) {
	db := usertest.Usual(t, testdb.New(t, testdb.SQLite))
	if _, err := outbox.New(t.Context(), db.DB); !strings.Contains(fmt.Sprint(err), "orbit outbox init") {
		t.Error(err)
	}
}

type fixedTracer struct{ orbit.Tracer }

const traceparent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"

func (fixedTracer) Parent(context.Context) string { return traceparent }

func TestAnInboxHandlerAddsToTheOutboxOnce(t *testing.T) {
	testdb.Each(t, func(t *testing.T, database testdb.DB) {
		b := setUp(t, usertest.Usual(t, database))
		must(t, inbox.CreateTables(t.Context(), b.DB.DB))
		in, err := inbox.New(t.Context(), b.DB.DB, "receipts", "billing")
		must(t, err)
		out, err := outbox.New(t.Context(), b.DB.DB, outbox.Tracing(fixedTracer{}))
		must(t, err)
		event := orbit.Event{ID: "e", Source: "/orbit/apps/default/queues/billing", Time: time.Now(), Data: orbit.EventData{TaskID: "t", Version: 3}}
		for _, ending := range []error{errors.New("rolled back"), nil, nil} {
			err := in.Handler(func(ctx context.Context, tx *sql.Tx, _ orbit.Event) error {
				return cmp.Or(out.Add(ctx, tx, "mail", "receipt", nil), ending)
			})(t.Context(), event)
			if !errors.Is(err, ending) {
				t.Fatal(err)
			}
		}
		b.flush(1)
		if tasks := b.tasks("mail"); len(tasks) != 1 || tasks[0].Trace != traceparent {
			t.Errorf("%+v", tasks)
		}
	})
}
