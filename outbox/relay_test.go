package outbox_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/faults"
	"github.com/orbit-tasks/orbit/internal/jsonx"
	"github.com/orbit-tasks/orbit/internal/testdb"
	"github.com/orbit-tasks/orbit/internal/userdb/usertest"
	"github.com/orbit-tasks/orbit/orbittest"
	"github.com/orbit-tasks/orbit/outbox"
)

// fill commits lines of numbered tasks on several keys at once, and returns the numbers of one line.
func (b *business) fill(keys, each int) (types []string) {
	for i := range each {
		types = append(types, fmt.Sprint(i))
	}
	var writers sync.WaitGroup
	for key := range keys {
		writers.Go(func() {
			for part := range slices.Chunk(types, 5) {
				b.commit(line(fmt.Sprint("k", key), part...)...)
			}
		})
	}
	writers.Wait()
	return types
}

func TestSeveralRelaysKeepEachKeyInOrder(t *testing.T) {
	testdb.Each(t, func(t *testing.T, database testdb.DB) {
		b := setUp(t, usertest.Usual(t, database))
		for range 3 {
			orbittest.Run(t, b.relay(b.node.Client))
		}
		types := b.fill(4, 60)
		b.awaitRows(0)
		for key := range 4 {
			b.expectTypes(fmt.Sprint("k", key), types...)
		}
	})
}

type transport func(*http.Request) (*http.Response, error)

func (f transport) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// clientThrough returns a client whose batches for the queue "mail" go to answer. With a status of 0 the node gets them.
func (b *business) clientThrough(answer func(context.Context, orbit.Batch) (status int, body any)) *orbit.Client {
	client, err := orbit.NewClient(b.node.URL, b.node.Token, orbit.Transport(transport(func(r *http.Request) (*http.Response, error) {
		if r.URL.Path != "/v1/queues/mail/tasks/batch" {
			return http.DefaultTransport.RoundTrip(r)
		}
		var batch orbit.Batch
		data, _ := io.ReadAll(r.Body)
		if err := jsonx.Decode(data, &batch); err != nil {
			return nil, err
		}
		status, body := answer(r.Context(), batch)
		if status == 0 {
			r.Body = io.NopCloser(bytes.NewReader(data))
			return http.DefaultTransport.RoundTrip(r)
		}
		reply := httptest.NewRecorder()
		reply.WriteHeader(status)
		err := jsonx.Write(reply, body)
		return reply.Result(), err
	})))
	must(b.t, err)
	return client
}

// The quota here refuses tasks out of turn, which a real one does only by chance.
func TestOrderHoldsThroughA429(t *testing.T) {
	testdb.Each(t, func(t *testing.T, database testdb.DB) {
		b := setUp(t, usertest.Usual(t, database))
		var asked, refused atomic.Int64
		full := &orbit.Error{Code: orbit.CodeQuotaExceeded, Detail: "too many", RetryAfter: orbit.Duration(time.Millisecond)}
		client := b.clientThrough(func(ctx context.Context, batch orbit.Batch) (int, any) {
			if batch.Atomic {
				return http.StatusTooManyRequests, full
			}
			results := make([]orbit.SubmitResult, len(batch.Tasks))
			for i, request := range batch.Tasks {
				var err error
				if asked.Add(1)%5 == 1 {
					results[i].Error = full
					refused.Add(1)
				} else if results[i].Task, err = b.node.Client.Queue("mail").SubmitTask(ctx, request); err != nil {
					return http.StatusServiceUnavailable, orbit.ErrOutcomeUnknown
				}
			}
			return http.StatusOK, orbit.BatchResults{Results: results}
		})
		types := b.fill(3, 10)
		orbittest.Run(t, b.relay(client))
		orbittest.Run(t, b.relay(client))
		b.awaitRows(0)
		for key := range 3 {
			b.expectTypes(fmt.Sprint("k", key), types...)
		}
		if refused.Load() < 5 {
			t.Errorf("only %d tasks were refused", refused.Load())
		}
	})
}

func TestABacklogLargerThanTheQuotaGoesThroughInOrder(t *testing.T) {
	t.Parallel()
	b := setUp(t, usertest.Usual(t, testdb.New(t, testdb.SQLite)))
	_, err := b.node.Client.PutApp(t.Context(), orbit.DefaultApp, orbit.AppUpdate{Quota: orbit.QuotaUpdate{MaxUnfinished: new(int64(5))}})
	must(t, err)
	types := b.fill(2, 6)
	if relayed, err := b.relay(b.node.Client).Flush(t.Context()); relayed != 5 || !errors.Is(err, orbit.ErrQuotaExceeded) {
		t.Fatal(relayed, err)
	}
	worker := b.node.Client.Queue("mail").Worker()
	for _, taskType := range types {
		orbit.Handle(worker, taskType, func(context.Context, *orbit.Job[struct{}]) (bool, error) { return true, nil })
	}
	orbittest.Run(t, worker)
	orbittest.Run(t, b.relay(b.node.Client))
	b.awaitRows(0)
	b.expectTypes("k0", types...)
	b.expectTypes("k1", types...)
}

func TestATaskIsNotSentBeforeOneThatItIsAfter(t *testing.T) {
	b := setUp(t, usertest.Usual(t, testdb.New(t, testdb.SQLite)))
	// The second row's conflict makes the relay go by turns.
	b.commit(
		orbit.TaskRequest{Type: "first", SerialKey: "k", IdempotencyKey: "taken"},
		orbit.TaskRequest{Type: "clash", IdempotencyKey: "taken"},
		orbit.TaskRequest{Type: "parent", SerialKey: "k", IdempotencyKey: "parent"},
		orbit.TaskRequest{Type: "child", After: []string{"key:parent"}},
	)
	b.flush(3)
	b.expectTypes("", "child")
}

func TestAQueueThatMustWaitHoldsUpNoOther(t *testing.T) {
	for name, c := range map[string]struct {
		status int
		body   any
		want   error
	}{
		"a quota":         {http.StatusTooManyRequests, orbit.ErrQuotaExceeded, orbit.ErrQuotaExceeded},
		"a wrong address": {http.StatusNotFound, "no such page", orbit.ErrInvalid},
	} {
		t.Run(name, func(t *testing.T) {
			b := setUp(t, usertest.Usual(t, testdb.New(t, testdb.SQLite)))
			b.commit(slices.Repeat(line("k", "a"), orbit.MaxBatchItems+1)...)
			b.Do("INSERT INTO orbit_outbox (queue, type) VALUES ('other', 'b')")
			client := b.clientThrough(func(context.Context, orbit.Batch) (int, any) { return c.status, c.body })
			if relayed, err := b.relay(client).Flush(t.Context()); relayed != 1 || !errors.Is(err, c.want) || len(b.parked()) > 0 {
				t.Fatal(relayed, err, b.parked())
			}
			b.flush(orbit.MaxBatchItems + 1)
		})
	}
}

func TestARefusedRowIsParkedAndBlocksOnlyItsKey(t *testing.T) {
	testdb.Each(t, func(t *testing.T, database testdb.DB) {
		b := setUp(t, usertest.Usual(t, database))
		_, err := b.node.Client.Queue("mail").Submit(t.Context(), "earlier", nil, orbit.IdempotencyKey("taken"))
		must(t, err)
		clash := line("a", "1", "2", "3")
		clash[1].IdempotencyKey = "taken"
		b.commit(slices.Concat(clash, line("b", "1"))...)
		b.Do("INSERT INTO orbit_outbox (queue, type, serial_key, payload) VALUES ('mail', '2', 'b', '{oops'), ('mail', 'bad', NULL, '{oops'), ('other', 'x', 'a', NULL)")
		b.commit(slices.Concat(line("b", "3"), line("A", "1", "2"), line("", "free"))...)
		b.flush(6)
		b.commit(line("a", "4")...)
		b.flush(0)
		b.expectTypes("a", "1")
		b.expectTypes("b", "1")
		b.expectTypes("A", "1", "2")

		parked := b.parked()
		if len(parked) != 3 || !strings.HasPrefix(parked[0].Reason, "idempotency_conflict") || !strings.HasPrefix(parked[1].Reason, "invalid: payload") {
			t.Fatalf("%+v", parked)
		}
		behind := int64(b.Number("SELECT MAX(id) FROM orbit_outbox"))
		if err := b.Discard(t.Context(), parked[0].ID, behind); !errors.Is(err, orbit.ErrNotFound) {
			t.Errorf("discarding a row that is not parked: %v", err)
		}
		if count, err := b.RetryAll(t.Context()); count != 3 || err != nil {
			t.Fatal(count, err)
		}
		if b.flush(0); !slices.Equal(b.parked(), parked) {
			t.Fatalf("%+v", b.parked())
		}

		b.Do(fmt.Sprint("UPDATE orbit_outbox SET payload = '{}' WHERE id = ", parked[1].ID))
		must(t, b.Retry(t.Context(), parked[1].ID))
		must(t, b.Discard(t.Context(), parked[0].ID))
		b.flush(4)
		b.expectTypes("a", "1", "3", "4")
		b.expectTypes("b", "1", "2", "3")
		b.Expect("orbit_outbox", 1)
	})
}

func TestEachFaultOfARowIsNamed(t *testing.T) {
	b := setUp(t, usertest.Usual(t, testdb.New(t, testdb.MySQL)))
	cases := [][2]string{
		{`'no such/queue', 'a', NULL, NULL`, "queue"},
		{`'mail', '', NULL, NULL`, "type is required"},
		{`'mail', X'b7a2cbcd', NULL, NULL`, "character set"},
		{`'mail', 'a', X'22b7a222', NULL`, "UTF-8"},
		{`'mail', 'a', '{"a":1,"a":2}', NULL`, "payload"},
		{`'mail', 'a', CONCAT('"', REPEAT('x', 1100000), '"'), NULL`, "too_large"},
		{`'mail', 'a', REPEAT('x', 20000000), NULL`, "too_large"},
		{`'mail', 'a', CONCAT(REPEAT('[', 500), REPEAT(']', 500)), NULL`, "depth"},
		{`'mail', 'a', NULL, '{"priorty": 1}'`, "priorty"},
		{`'mail', 'a', NULL, '{"delay": 5}'`, "delay"},
		{`'mail', 'a', NULL, '{"after": ["nobody"]}'`, "after"},
		{`'mail', 'a', NULL, '{"serial_key": "k"}'`, "own columns"},
	}
	for _, c := range cases {
		b.Do("INSERT INTO orbit_outbox (queue, type, payload, options) VALUES (" + c[0] + ")")
	}
	b.commit(line("", "fine")...)
	b.flush(1)
	parked := b.parked()
	if len(parked) != len(cases) {
		t.Fatalf("%+v", parked)
	}
	for i, c := range cases {
		if !strings.Contains(parked[i].Reason, c[1]) {
			t.Errorf("%s: %s", c[0], parked[i].Reason)
		}
	}
}

func TestTokens(t *testing.T) {
	b := setUp(t, usertest.Usual(t, testdb.New(t, testdb.SQLite)))
	clientFor := func(scope orbit.Scope, queues ...string) *orbit.Client {
		credential, err := b.node.Client.CreateCredential(t.Context(), orbit.DefaultApp, orbit.CredentialRequest{Name: string(scope), Scopes: []orbit.Scope{scope}, Queues: queues})
		must(t, err)
		client, err := orbit.NewClient(b.node.URL, credential.Token)
		must(t, err)
		return client
	}
	b.commit(line("k", "a", "b")...)
	b.Do("INSERT INTO orbit_outbox (queue, type) VALUES ('other', 'c')")

	stranger, err := orbit.NewClient(b.node.URL, "no-such-token-at-all")
	must(t, err)
	for want, client := range map[error]*orbit.Client{orbit.ErrUnauthenticated: stranger, orbit.ErrForbidden: clientFor(orbit.ScopeRead)} {
		if err := b.relay(client).Run(t.Context()); !errors.Is(err, want) || len(b.parked()) > 0 {
			t.Errorf("want %v, and nothing parked: %v, %+v", want, err, b.parked())
		}
	}
	narrow := clientFor(orbit.ScopeSubmit, "other")
	if relayed, err := b.relay(narrow, outbox.OnlyQueues("other")).Flush(t.Context()); relayed != 1 || err != nil || len(b.parked()) > 0 {
		t.Fatal(relayed, err, b.parked())
	}
	_, err = b.relay(narrow).Flush(t.Context())
	if parked := b.parked(); err != nil || len(parked) != 1 || !strings.Contains(parked[0].Reason, "does not reach") {
		t.Errorf("%v, %+v", err, parked)
	}
}

func TestARelayOutlastsLostReplies(t *testing.T) {
	testdb.Each(t, func(t *testing.T, database testdb.DB) {
		b := setUp(t, usertest.Usual(t, database))
		toDatabase, toOrbit := faults.NewProxy(t, database.URL), faults.NewProxy(t, b.node.URL)
		database.URL = toDatabase.URL
		box, err := outbox.New(t.Context(), usertest.Usual(t, database).DB)
		must(t, err)
		traps := []*faults.Trap{
			toOrbit.Arm(faults.DropReply, faults.Mentioning("/tasks/batch")),
			toDatabase.Arm(faults.DropRequest, faults.CommitOf("DELETE")),
		}
		b.commit(line("k", "a", "b")...)
		orbittest.Run(t, box.Relay(faults.Client(t, toOrbit.URL)))
		for _, trap := range traps {
			trap.Await()
		}
		b.awaitRows(0)
		b.expectTypes("k", "a", "b")
	}, testdb.MySQL, testdb.Postgres)
}
