package suite_test

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/inbox"
	"github.com/orbit-tasks/orbit/internal/archive"
	"github.com/orbit-tasks/orbit/internal/store"
	"github.com/orbit-tasks/orbit/internal/testdb"
	"github.com/orbit-tasks/orbit/orbittest"
)

func backupOf(t *testing.T, client *orbit.Client) []byte {
	t.Helper()
	body := must(client.Backup(t.Context()))(t)
	defer func() { _ = body.Close() }()
	return must(io.ReadAll(body))(t)
}

func restoreInto(t *testing.T, db testdb.DB, backup []byte) error {
	from, err := store.OpenArchive(bytes.NewReader(backup))
	if err != nil {
		return err
	}
	target := must(store.Location{URL: db.URL, Dir: db.Dir}.Open())(t)
	defer target.Close()
	return target.Restore(t.Context(), from, func(store.Contents) {})
}

// movesTo makes each database the source of one move, and the target of another.
var movesTo = map[testdb.Kind]testdb.Kind{
	testdb.SQLite: testdb.MySQL, testdb.MySQL: testdb.Postgres, testdb.Postgres: testdb.MariaDB, testdb.MariaDB: testdb.SQLite,
}

// countingLoad keeps tasks flowing that each add one to the state of their key, until stop is called.
func countingLoad(t *testing.T, client *orbit.Client) (accepted *atomic.Int64, stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	accepted = new(atomic.Int64)
	running.Go(func() { _ = workerOf(client, addOne).Run(ctx) })
	for key := range 4 {
		running.Go(func() {
			for ctx.Err() == nil {
				if task, err := client.Queue("q").Submit(ctx, "t", nil, orbit.SerialKey(fmt.Sprint(key))); err == nil {
					accepted.Add(1)
					_, _ = client.Wait(ctx, task.ID)
				}
			}
		})
	}
	stop = func() { cancel(); running.Wait() }
	t.Cleanup(stop)
	return accepted, stop
}

func TestBackupUnderLoadIsOneMomentAndRunsOnAnotherDatabase(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		ctx, target, source := t.Context(), testdb.New(t, movesTo[db.Kind]), startNode(t, db).Client
		must(source.Queue("q").Configure(ctx, orbit.QueueUpdate{Lease: new(orbit.Duration(3 * time.Second))}))(t)
		accepted, stop := countingLoad(t, source)
		awaitMore := func() {
			then := accepted.Load()
			eventually(t, "more tasks to be accepted", func() bool { return accepted.Load() > then+8 })
		}
		awaitMore()
		// The backup stands still after each table until more tasks have run, which a lock would prevent.
		var backup bytes.Buffer
		before := accepted.Load()
		contents := must(storeOf(t, db).Backup(ctx, &backup, func(store.Contents) { awaitMore() }))(t)
		stop()
		expect(t, "the backup having all that was accepted before it", contents.Tasks >= before, true)
		expect(t, "the restore", restoreInto(t, target, backup.Bytes()), nil)

		moved := startNode(t, target).Client
		orbittest.Run(t, workerOf(moved, addOne))
		eventually(t, "the unfinished tasks to run", func() bool { return must(moved.Queue("q").Info(ctx))(t).Counts[orbit.StateSucceeded] == contents.Tasks })
		results, total := map[string][]string{}, int64(0)
		for task, err := range moved.Tasks(ctx, orbit.TaskFilter{}) {
			results[task.SerialKey], total = append(results[task.SerialKey], string(must(task, err)(t).Result)), total+1
		}
		expect(t, "the tasks", total, contents.Tasks)
		for key, newestFirst := range results {
			for i, result := range newestFirst {
				expect(t, "a result of key "+key, result, fmt.Sprint(len(newestFirst)-i))
			}
			expect(t, "the state of key "+key, string(must(moved.Queue("q").KeyState(ctx, key))(t).Value), newestFirst[0])
		}
	})
}

func TestMoveKeepsTasksKeyStatesCursorsAndCredentials(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		target, node := testdb.New(t, movesTo[db.Kind]), startNode(t, db)
		api := overHTTP(t, node)
		const ledger, awkward = "/v1/queues/q/subscriptions/ledger", `{"n":9007199254740993,"s":"\u0000 ' \\ 合同😀"}`
		api.put("/v1/apps/shop", `{"quota":{"max_unfinished":9}}`).is(200)
		overlapping := api.withCredential("default", "ledger", `"scopes":["consume"]`)
		current := api.rotated("ledger", "")
		api.put("/v1/queues/q", `{"lease":"1h"}`).is(200)
		api.put(ledger, "{}").is(200)
		api.put("/v1/queues/q/schedules/nightly", `{"every":"24h","task":{"type":"t"}}`).is(200)
		for i, key := range []string{"Doc", "doc", "doc "} {
			id := api.submit(`{"type":"t","serial_key":%q,"idempotency_key":"i%d","labels":{"k":"v"},"payload":%s}`, key, i, awkward)
			if api.report("complete", api.claim(id), `"key_state":`+awkward, `"result":`+awkward).is(200); i == 0 {
				api.post("/v1/deliveries/ack", `{"receipts":[%s]}`, api.post(ledger+"/receive", "").at("deliveries.0.receipt").json).has("results.0.ok", "true")
			}
		}
		lease := api.claim(api.submit(`{"type":"t"}`))
		// These fill a whole chunk of the archive.
		submitCopies(t, node.Client.Queue("large"), 2, orbit.TaskRequest{Type: "t", Payload: []byte(`"` + testdb.Noise(540<<10, strings.Repeat("'", 20)) + `"`)})
		expect(t, "the restore", restoreInto(t, target, backupOf(t, node.Client)), nil)

		moved := overHTTP(t, startNode(t, target))
		for _, path := range []string{
			"/v1/tasks", "/v1/tasks?label=k:v", "/v1/queues", "/v1/queues/q/key-states", "/v1/queues/q/events", "/v1/queues/q/schedules", "/v1/apps", "/v1/audit",
		} {
			if reply := moved.get(path).is(200); reply.json != api.get(path).json {
				reply.failf("want %.1500s", api.get(path).json)
			}
		}
		moved.get("/v1/whoami").has("cluster", api.get("/v1/whoami").at("cluster").json)
		overlapping.url, current.url = moved.url, moved.url
		overlapping.get(ledger).is(200).has("pending", "2", "acked", "1")
		current.post(ledger+"/receive", `{"max":10}`).has("deliveries.0.event", api.get("/v1/queues/q/events").at("events.1").json, "deliveries.2", "")
		moved.post("/v1/queues/q/tasks", `{"type":"t","serial_key":"Doc","idempotency_key":"i0","payload":%s}`, awkward).is(200).has("duplicate", "true")
		moved.report("complete", lease).is(200)
		next := moved.claim(moved.submit(`{"type":"t","serial_key":"doc "}`)).has("key_state", awkward)
		expect(t, "the fence rising", next.number("fence") > lease.number("fence"), true)
	})
}

func TestRestoreRefusesADamagedArchiveAndAUsedTarget(t *testing.T) {
	testdb.Each(t, func(t *testing.T, target testdb.DB) {
		source := orbittest.Start(t)
		id := succeedNow(t, source, "q", "t")
		backup := backupOf(t, source.Client)
		flipped := func(at int) []byte {
			changed := slices.Clone(backup)
			changed[at] ^= 1
			return changed
		}
		for what, damaged := range map[string][]byte{
			"cut short": backup[:len(backup)-100], "changed in a row": flipped(len(backup) - 60), "changed in its digest": flipped(len(backup) - 1),
		} {
			expect(t, "the refusal of an archive "+what, errors.Is(restoreInto(t, target, damaged), archive.ErrDamaged), true)
		}
		expect(t, "a restore after those, which finds the target empty", restoreInto(t, target, backup), nil)

		api := overHTTP(t, startNode(t, target))
		later := api.submit(`{"type":"later"}`)
		expectError(t, restoreInto(t, target, backup), store.ErrNotEmpty)
		api.get("/v1/tasks").has("tasks.0.id", `"`+later+`"`, "tasks.1.id", `"`+id+`"`, "tasks.2", "")
	})
}

func TestInboxKnowsEventsFromBeforeABackupAndRefusesARivalOutcome(t *testing.T) {
	t.Parallel()
	ctx, node, shop := t.Context(), orbittest.Start(t), testdb.New(t, testdb.SQLite).Open(t)
	expect(t, "making the tables", inbox.CreateTables(ctx, shop), nil)
	box := must(inbox.New(ctx, shop, "ledger", "q"))(t)
	finishAndApply := func(client *orbit.Client) []inbox.Result {
		completeAll(t, client, leaseUpTo(t, client.Queue("q"), 1, 0)...)
		events := must(client.Queue("q").Events(ctx, orbit.EventQuery{}))(t).Events
		return box.ApplyAll(ctx, events, func(context.Context, *sql.Tx, orbit.Event) error { return nil })
	}
	succeedNow(t, node, "q", "ended-before")
	must(node.Client.Queue("q").Submit(ctx, "ends-after", nil))(t)
	target := testdb.New(t, testdb.SQLite)
	expect(t, "the restore", restoreInto(t, target, backupOf(t, node.Client)), nil)
	for _, result := range finishAndApply(node.Client) {
		expect(t, "the first outcome", result.Outcome, inbox.Applied)
	}
	again := finishAndApply(startNode(t, target).Client)
	expect(t, "the event that the backup holds", again[0].Outcome, inbox.Duplicate)
	expectError(t, again[1].Err, inbox.ErrConflict)
}
