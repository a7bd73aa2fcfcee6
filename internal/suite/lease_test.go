package suite_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/orbit-tasks/orbit/internal/testdb"
)

func TestSuccessCommitsResultKeyStateFollowUpsAndEventOnce(t *testing.T) {
	overHTTPOnEveryDatabase(t, func(t *testing.T, api rawAPI) {
		id := api.submit(`{"type":"t","serial_key":"k","business_key":"b"}`)
		lease := api.claim(id).has("key_state", "null", "task.state", `"running"`, "task.attempt", "1", "task.waiting_for", "")
		expect(t, "the lease's length", lease.time("expires_at").Sub(lease.time("task.started_at")).Round(time.Second), 30*time.Second)
		expect(t, "the fence being exact in JavaScript", lease.number("fence") < 1<<53, true)
		api.expectNothingReady()

		success := []string{`"result":{"ok":1}`, `"key_state":[1]`, `"follow_ups":[{"type":"next","serial_key":"k"}]`}
		task := api.report("complete", lease, success...).is(200).has("state", `"succeeded"`, "result", `{"ok":1}`)
		expect(t, "the version rising", task.number("version") > lease.number("task.version"), true)
		expect(t, "the reply to a repeat", api.report("complete", lease, success...).is(200).json, task.json)
		expect(t, "the task as read", api.task(id).json, task.json)
		api.report("fail", lease).refused(409, "lease_lost")

		api.get("/v1/queues/q/key-state?key=k").is(200).has("key_state", "[1]")
		next := api.claimAll()
		expect(t, "the follow-ups", len(next), 1)
		next[0].has("task.type", `"next"`, "key_state", "[1]")
		api.expectEvents("succeeded")[0].has("subject", strconv.Quote(id), "data.task_id", strconv.Quote(id), "data.version", task.at("version").json,
			"data.state", `"succeeded"`, "data.type", `"t"`, "data.business_key", `"b"`, "data.serial_key", `"k"`, "data.result", `{"ok":1}`)
	})
}

func TestRefusedSuccessCommitsNoPart(t *testing.T) {
	overHTTPOnEveryDatabase(t, func(_ *testing.T, api rawAPI) {
		api.submit(`{"type":"t","idempotency_key":"taken","delay":"1h"}`)
		id := api.submit(`{"type":"t","serial_key":"k"}`)
		lease := api.claim(id)
		api.report("complete", lease, `"key_state":1`, `"follow_ups":[{"type":"good"},{}]`).refused(400, "invalid", "follow_ups[1]")
		api.report("complete", lease, `"key_state":1`, `"follow_ups":[{"type":"good"},{"type":"x","idempotency_key":"taken"}]`).refused(409, "idempotency_conflict", "follow_ups[1]")
		api.report("complete", lease, `"key_state":1`, `"result":"`+strings.Repeat("x", 1<<20)+`"`).refused(413, "too_large", "result")
		api.task(id).has("state", `"running"`)
		api.get("/v1/queues/q/key-state?key=k").refused(404, "not_found")
		api.expectNothingReady()
		api.expectEvents("")
		api.report("complete", lease).is(200).has("result", "null")

		api.report("complete", api.claim(api.submit(`{"type":"t"}`)), `"key_state":1`).refused(400, "invalid", "serial_key")
	})
}

func TestHeartbeatRenewsAndSavesProgressAndCheckpoint(t *testing.T) {
	overHTTPOnEveryDatabase(t, func(t *testing.T, api rawAPI) {
		id := api.submit(`{"type":"t"}`)
		lease := api.claim(id)
		renewal := api.report("heartbeat", lease, `"progress":{"done":1}`, `"checkpoint":"page 7"`).is(200).has("cancel_requested", "false")
		expect(t, "the lease lasting longer", renewal.time("expires_at").After(lease.time("expires_at")), true)
		api.report("heartbeat", lease, `"progress":{"done":2}`).is(200)
		api.report("heartbeat", lease).is(200)
		api.task(id).has("progress", `{"done":2}`)
		api.report("fail", lease, `"retry_after":"0s"`).is(200)
		api.report("heartbeat", lease, `"checkpoint":"stale"`).refused(409, "lease_lost")
		api.claim(id).has("task.checkpoint", `"page 7"`, "task.attempt", "2")
	})
}

func TestFailedAttemptsAreRetriedUntilNoneIsLeft(t *testing.T) {
	overHTTPOnEveryDatabase(t, func(t *testing.T, api rawAPI) {
		id := api.submit(`{"type":"t","max_attempts":3}`)
		lease := api.claim(id)
		waiting := api.report("fail", lease, `"error":"first"`).is(200).has("state", `"pending"`, "waiting_for", `"time"`, "error", `"first"`, "attempt", "1")
		api.report("fail", lease, `"error":"first"`).is(200).has("attempt", "1")
		backoff := waiting.time("run_at").Sub(api.get("/v1/tasks/" + id + "/history").time("entries.0.ended_at"))
		expect(t, "the first retry coming within 2 s, but not at once", backoff > 500*time.Millisecond && backoff <= 2*time.Second, true)

		lease = api.claim(id).has("task.attempt", "2")
		expect(t, "retrying early", lease.time("task.started_at").Before(waiting.time("run_at")), false)
		api.report("fail", lease, `"retry_after":"0s"`).is(200).has("waiting_for", `"worker"`)
		api.report("fail", api.claim(id), `"error":"last"`).is(200).has("state", `"failed"`, "error", `"last"`, "attempt", "3", "result", "")

		api.report("fail", api.claim(api.submit(`{"type":"t"}`)), `"permanent":true`).is(200).has("state", `"failed"`, "attempt", "1")
		api.expectEvents("failed failed")[0].has("data.error", `"last"`)
	})
}

func TestReleaseCostsNoAttempt(t *testing.T) {
	overHTTPOnEveryDatabase(t, func(_ *testing.T, api rawAPI) {
		id := api.submit(`{"type":"t","max_attempts":1,"on_lost":"review"}`)
		first := api.claim(id)
		api.report("release", first).is(200).has("state", `"pending"`, "attempt", "0")
		second := api.claim(id).has("task.attempt", "1")
		api.report("release", first).is(200).has("state", `"running"`)
		api.report("release", second, `"delay":"1h"`).is(200).has("waiting_for", `"time"`)
		api.expectNothingReady()
		api.expectEvents("")
	})
}

func TestStaleReportsChangeNothing(t *testing.T) {
	overHTTPOnEveryDatabase(t, func(t *testing.T, api rawAPI) {
		api.put("/v1/queues/q", `{"lease":"1s"}`).is(200)
		id := api.submit(`{"type":"t","serial_key":"k"}`)
		stale := api.claim(id)
		eventually(t, "the lease to run out", func() bool { return api.task(id).text("state") == "pending" })
		api.put("/v1/queues/q", `{"lease":"1h"}`).is(200)
		live := api.claim(id).has("task.attempt", "2")
		expect(t, "the later fence being higher", live.number("fence") > stale.number("fence"), true)

		reportLate := func() {
			before := api.task(id).json
			api.report("complete", stale, `"result":"stale"`, `"key_state":"stale"`, `"follow_ups":[{"type":"stale"}]`).refused(409, "lease_lost")
			for _, verb := range []string{"heartbeat", "fail", "release"} {
				api.report(verb, stale).refused(409, "lease_lost")
			}
			expect(t, "the task", api.task(id).json, before)
		}
		reportLate()
		api.report("complete", live, `"result":"live"`, `"key_state":"live"`).is(200)
		reportLate()
		api.get("/v1/queues/q/key-state?key=k").has("key_state", `"live"`)
		api.expectNothingReady()
		api.expectEvents("succeeded")[0].has("data.result", `"live"`)
		api.get("/v1/tasks/"+id+"/history").has("entries.0.kind", `"lost"`, "entries.0.late_report.complete.result", `"stale"`, "entries.1.kind", `"succeeded"`)
	})
}

func TestLostAttemptThatCannotRunAgainNeedsReview(t *testing.T) {
	overHTTPOnEveryDatabase(t, func(_ *testing.T, api rawAPI) {
		reported := api.submit(`{"type":"t","on_lost":"review"}`)
		api.report("fail", api.claim(reported), `"unknown":true`, `"error":"no reply"`).is(200).has("state", `"needs_review"`, "error", `"no reply"`)
		api.report("fail", api.claim(api.submit(`{"type":"t"}`)), `"unknown":true`, `"retry_after":"1h"`).is(200).has("state", `"pending"`, "attempt", "1")

		cancelled := api.submit(`{"type":"t"}`)
		leases := []rawReply{api.claim(cancelled)}
		api.post("/v1/tasks/"+cancelled+"/cancel", "").is(200)
		api.put("/v1/queues/q", `{"lease":"1s"}`).is(200)
		api.report("heartbeat", leases[0]).is(200)
		leases = append(leases, api.claim(api.submit(`{"type":"t","on_lost":"review"}`)), api.claim(api.submit(`{"type":"t","max_attempts":1}`)))
		for _, lease := range leases {
			id := lease.text("task.id")
			api.settled(id).has("state", `"needs_review"`).mentions("error", "unknown")
			api.report("complete", lease).refused(409, "lease_lost")
			api.task(id).has("state", `"needs_review"`)
		}
		api.expectNothingReady()
		api.expectEvents("needs_review needs_review needs_review needs_review")
	})
}

func TestHeartbeatsDoNotOutlastTheTimeout(t *testing.T) {
	overHTTPOnEveryDatabase(t, func(t *testing.T, api rawAPI) {
		api.put("/v1/queues/q", `{"lease":"1s"}`).is(200)
		id := api.submit(`{"type":"t","timeout":"500ms","max_attempts":1}`)
		lease := api.claim(id)
		eventually(t, "a heartbeat to be refused", func() bool { return api.report("heartbeat", lease).status == 409 })
		api.task(id).has("state", `"needs_review"`).mentions("error", "timeout")
	})
}

func TestWaitsEndWithTheirNewsOrTheirTime(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		here, there := overHTTP(t, startNode(t, db)), overHTTP(t, startNode(t, db))
		start := time.Now()
		here.post("/v1/queues/q/claim", `{"wait":"300ms"}`).is(200).has("leases", "[]")
		id := there.submit(`{"type":"t","delay":"600ms"}`)
		here.get("/v1/tasks/"+id+"?wait=300ms").is(200).has("state", `"pending"`)
		expect(t, "both waits lasting", time.Since(start) >= 600*time.Millisecond, true)
		here.get("/v1/tasks/"+id+"?wait=0s").is(200).has("state", `"pending"`)

		lease, reported := here.claim(id), make(chan struct{})
		time.AfterFunc(200*time.Millisecond, func() { defer close(reported); there.report("complete", lease) })
		here.settled(id).has("state", `"succeeded"`)
		<-reported
		expect(t, "answering before the wait was over", time.Since(start) < 2*time.Minute, true)
	})
}
