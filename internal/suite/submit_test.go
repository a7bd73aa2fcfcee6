package suite_test

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/orbit-tasks/orbit/internal/faults"
	"github.com/orbit-tasks/orbit/internal/testdb"
)

func TestTaskShowsWhatWasSubmitted(t *testing.T) {
	overHTTPOnEveryDatabase(t, func(t *testing.T, api rawAPI) {
		api.task(api.submit(`{"type":"plain"}`)).has("queue", `"q"`, "state", `"pending"`, "attempt", "0", "waiting_for", `"worker"`,
			"labels", "{}", "priority", "0", "max_attempts", "10", "timeout", `"1h"`, "on_lost", `"retry"`, "submitted_by", `"admin"`, "duplicate", "")

		reply := api.post("/v1/queues/q/tasks", `{"type":"charge","payload":{"b":1,"a":[true]},"idempotency_key":"i","serial_key":"s",
			"business_key":"b","labels":{"region":"eu"},"priority":-7,"run_at":"2100-01-01T08:00:00+08:00","max_attempts":3,"timeout":"90s","on_lost":"review"}`).is(201)
		reply.has("type", `"charge"`, "payload", `{"b":1,"a":[true]}`, "idempotency_key", `"i"`, "serial_key", `"s"`, "business_key", `"b"`,
			"labels", `{"region":"eu"}`, "priority", "-7", "run_at", `"2100-01-01T00:00:00Z"`, "max_attempts", "3", "timeout", `"1m30s"`,
			"on_lost", `"review"`, "waiting_for", `"time"`)
		expect(t, "the task as read", api.task(reply.text("id")).json, reply.json)
		expect(t, "created_at being about now", time.Since(reply.time("created_at")).Abs() < 5*time.Minute, true)

		api.get("/v1/tasks/nonsense").refused(404, "not_found", "nonsense")
		api.get("/v1/tasks/t-1"+reply.text("id")[2:]).refused(404, "not_found")
	})
}

func TestIdempotencyKeyReturnsTheFirstTaskOrConflicts(t *testing.T) {
	overHTTPOnEveryDatabase(t, func(t *testing.T, api rawAPI) {
		const format = `{"idempotency_key":"k","type":%q,"payload":%s,"serial_key":%q,"business_key":%q%s}`
		id := api.submit(format, "t", `{"a":1,"b":"é"}`, "s", "b", "")
		repeat := func() rawReply {
			return api.post("/v1/queues/q/tasks", format, "t", `{ "b" : "\u00e9", "a" : 1 }`, "s", "b", `,"priority":5,"labels":{"x":"y"}`).
				is(200).has("id", strconv.Quote(id), "duplicate", "true", "priority", "0", "payload", `{"a":1,"b":"é"}`)
		}
		repeat()
		for _, other := range [][]any{
			{"other", `{"a":1,"b":"é"}`, "s", "b", ""}, {"t", `{"a":2,"b":"é"}`, "s", "b", ""},
			{"t", `{"a":1,"b":"é"}`, "other", "b", ""}, {"t", `{"a":1,"b":"é"}`, "s", "other", ""},
		} {
			api.post("/v1/queues/q/tasks", format, other...).refused(409, "idempotency_conflict", `"k"`)
		}
		api.report("complete", api.claim(id), `"result":7`).is(200)
		repeat().has("state", `"succeeded"`, "result", "7")
		api.expectNothingReady()

		api.post("/v1/queues/another/tasks", format, "other", "1", "", "", "").is(201)
		keyless := api.submit(`{"type":"t"}`)
		expect(t, "two tasks with no key being one", api.submit(`{"type":"t"}`) == keyless, false)
	})
}

func TestBatchAnswersForEachItemInOrder(t *testing.T) {
	overHTTPOnEveryDatabase(t, func(t *testing.T, api rawAPI) {
		results := api.post("/v1/queues/q/tasks/batch", `{"tasks":[
			{"type":"first","idempotency_key":"k"}, {"payload":1}, {"type":"first","idempotency_key":"k"},
			{"type":"clash","idempotency_key":"k"}, {"type":"t","colour":"red"}, {"type":"t","payload":{"a":1,"a":2}}, 5, {"type":"last"}]}`).is(200).at("results")
		results.has("0.task.type", `"first"`, "0.error", "", "1.task", "", "1.error.code", `"invalid"`,
			"2.task.id", results.at("0.task.id").json, "2.task.duplicate", "true", "3.error.code", `"idempotency_conflict"`,
			"6.error.code", `"invalid"`, "7.task.type", `"last"`, "8", "")
		results.mentions("1.error.detail", "type").mentions("4.error.detail", "colour").mentions("5.error.detail", "duplicate", "payload.a")
		expect(t, "the tasks stored", len(api.claimAll()), 2)
		api.post("/v1/queues/q/tasks/batch", `{"tasks":[]}`).is(200).has("results", "[]")

		full := api.post("/v1/queues/q/tasks/batch", `{"tasks":[%s]}`, strings.Repeat(`,{"type":"t"}`, 1000)[1:]).is(200)
		expect(t, "the results of a full batch", len(full.at("results").items()), 1000)
		api.get("/v1/queues/q").has("counts.pending", "1000", "counts.running", "2")
	})
}

func TestAtomicBatchStoresAllOrNothing(t *testing.T) {
	overHTTPOnEveryDatabase(t, func(t *testing.T, api rawAPI) {
		api.submit(`{"type":"taken","idempotency_key":"taken"}`)
		batch := func(last string) rawReply {
			return api.post("/v1/queues/q/tasks/batch", `{"atomic":true,"tasks":[{"type":"a","idempotency_key":"a"},%s]}`, last)
		}
		batch(`{"type":""}`).refused(400, "invalid", "tasks[1]", "type")
		batch(`{"type":"b","colour":1}`).refused(400, "invalid", "tasks[1]", "colour")
		batch(`{"type":"b","idempotency_key":"taken"}`).refused(409, "idempotency_conflict", "tasks[1]")
		batch(`{"type":"b","idempotency_key":"a"}`).refused(409, "idempotency_conflict", "tasks[1]")
		expect(t, "the tasks after the refusals", len(api.get("/v1/tasks").at("tasks").items()), 1)
		batch(`{"type":"taken","idempotency_key":"taken"}`).is(200).has("results.0.task.duplicate", "", "results.1.task.duplicate", "true")
	})
}

func TestHigherPriorityRunsFirstAndThenTheOlder(t *testing.T) {
	overHTTPOnEveryDatabase(t, func(_ *testing.T, api rawAPI) {
		var ids []string
		for _, priority := range []int{0, -1000, 1000, 0, 5, 5} {
			ids = append(ids, api.submit(`{"type":"t","priority":%d}`, priority))
		}
		for _, i := range []int{2, 4, 5, 0, 3, 1} {
			api.claim(ids[i])
		}
	})
}

func TestDelayAndRunAtHoldATaskUntilItIsDue(t *testing.T) {
	overHTTPOnEveryDatabase(t, func(t *testing.T, api rawAPI) {
		api.submit(`{"type":"t","delay":"24h","priority":9}`)
		api.claim(api.submit(`{"type":"t","run_at":"2001-01-01T00:00:00Z"}`))
		task := api.claim(api.submit(`{"type":"t","delay":"500ms"}`)).at("task")
		expect(t, "starting early", task.time("started_at").Before(task.time("run_at")), false)
		expect(t, "the delay", task.time("run_at").Sub(task.time("created_at")).Round(100*time.Millisecond), 500*time.Millisecond)
		api.expectNothingReady()
	})
}

func TestQueueSettingsChangeOnlyWhereGiven(t *testing.T) {
	overHTTPOnEveryDatabase(t, func(_ *testing.T, api rawAPI) {
		api.get("/v1/queues/q").refused(404, "not_found")
		api.expectNothingReady()
		api.get("/v1/queues/q").is(200).has("lease", `"30s"`, "paused", "false", "retention", `"720h"`, "manual_success", "true")
		api.put("/v1/queues/q", `{"lease":"5m"}`).is(200)
		api.put("/v1/queues/q", `{"paused":true}`).is(200).has("lease", `"5m"`, "paused", "true", "retention", `"720h"`)
		api.put("/v1/queues/q", `{"paused":false,"lease":"999ms"}`).refused(400, "invalid", "lease", "1s")

		id := api.submit(`{"type":"t"}`)
		api.task(id).has("waiting_for", `"pause"`)
		api.expectNothingReady()
		api.put("/v1/queues/q", `{"paused":false}`).is(200)
		api.claim(id)
	})
}

func TestSubmittersOfOneKeyFindOneTaskWhenTheFirstRollsBack(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		const task = `{"type":"t","idempotency_key":"contested"}`
		proxy, behind := faults.NewProxy(t, db.URL), db
		behind.URL = proxy.URL
		apis := []rawAPI{overHTTP(t, startNode(t, behind)), overHTTP(t, startNode(t, db)), overHTTP(t, startNode(t, db))}
		replies := make([]rawReply, len(apis))
		var submitters sync.WaitGroup
		trap := proxy.Arm(faults.StallRequest, faults.CommitOf("contested"))
		for i, api := range apis {
			submitters.Go(func() { replies[i] = api.post("/v1/queues/q/tasks", task) })
			trap.Await()
		}
		// The others now wait for the lock that the first one holds.
		time.Sleep(200 * time.Millisecond)
		proxy.Cut()
		submitters.Wait()

		replies[0].refused(503, "outcome_unknown").has("idempotency_key", `"contested"`)
		expect(t, "the statuses of the others", fmt.Sprint(min(replies[1].status, replies[2].status), max(replies[1].status, replies[2].status)), "200 201")
		id := replies[1].at("id").json
		replies[2].has("id", id)
		apis[1].get("/v1/tasks").has("tasks.0.id", id, "tasks.1", "")
	}, testdb.MySQL, testdb.MariaDB, testdb.Postgres)
}

func TestUnknownOutcomeCarriesTheGeneratedKey(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		proxy := faults.NewProxy(t, db.URL)
		db.URL = proxy.URL
		api := overHTTP(t, startNode(t, db))
		proxy.Arm(faults.DropReply, faults.CommitOf("INTO orbit_tasks"))
		unknown := api.post("/v1/queues/q/tasks", `{"type":"t"}`).refused(503, "outcome_unknown")
		expect(t, "Retry-After", unknown.header.Get("Retry-After"), "1")
		api.post("/v1/queues/q/tasks", `{"type":"t","idempotency_key":%q}`, unknown.text("idempotency_key")).is(200).has("duplicate", "true")
	}, testdb.MySQL, testdb.MariaDB, testdb.Postgres)
}
