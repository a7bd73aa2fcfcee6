package suite_test

import "testing"

func TestCancelEndsAPendingTaskAndAsksARunningOne(t *testing.T) {
	overHTTPOnEveryDatabase(t, func(_ *testing.T, api rawAPI) {
		const keyed = `{"type":"t","serial_key":"k"}`
		cancel := func(id string) rawReply { return api.post("/v1/tasks/"+id+"/cancel", `{"reason":"no longer wanted"}`) }
		pending, stopped, finished := api.submit(keyed), api.submit(keyed), api.submit(keyed)
		cancel(pending).is(200).has("state", `"cancelled"`).mentions("error", "no longer wanted")
		cancel(pending).is(200).has("state", `"cancelled"`)

		lease := api.claim(stopped)
		cancel(stopped).is(200).has("state", `"running"`, "cancel_requested", "true")
		api.report("heartbeat", lease).is(200).has("cancel_requested", "true")
		api.expectNothingReady()
		api.report("fail", lease, `"error":"interrupted"`).is(200).has("state", `"cancelled"`)

		lease = api.claim(finished)
		cancel(finished).is(200)
		api.report("complete", lease).is(200).has("state", `"succeeded"`)
		cancel(finished).refused(409, "wrong_state", "succeeded")
		api.expectEvents("cancelled cancelled succeeded")
	})
}

func TestRetryReopensWithFreshAttemptsUnlessTheVersionIsStale(t *testing.T) {
	overHTTPOnEveryDatabase(t, func(_ *testing.T, api rawAPI) {
		id := api.submit(`{"type":"t","max_attempts":2}`)
		retry := "/v1/tasks/" + id + "/retry"
		api.post(retry, "").refused(409, "wrong_state", "pending")
		version := api.report("fail", api.claim(id), `"permanent":true`).number("version")
		api.post(retry, `{"version":%d}`, version-1).refused(409, "wrong_state", "version")
		api.post(retry, `{"version":%d,"reason":"fixed"}`, version).is(200).has("state", `"pending"`, "error", "", "ended_at", "")

		api.report("fail", api.claim(id), `"retry_after":"0s"`).has("state", `"pending"`, "attempt", "2")
		api.report("fail", api.claim(id)).has("state", `"failed"`, "attempt", "3")
		// A repeat of the first retry must not reopen the task a second time.
		api.post(retry, `{"version":%d,"reason":"fixed"}`, version).refused(409, "wrong_state")
		api.post(retry, "").is(200)
		api.report("complete", api.claim(id)).is(200)
		api.post(retry, "").refused(409, "wrong_state", "succeeded")
		api.expectEvents("failed reopened failed reopened succeeded")
		api.get("/v1/queues/q").has("counts.failed", "0", "counts.succeeded", "1", "counts.pending", "0")
		api.get("/v1/tasks?state=failed").has("tasks", "[]")
	})
}

func TestResolveRecordsTheTrueOutcome(t *testing.T) {
	overHTTPOnEveryDatabase(t, func(_ *testing.T, api rawAPI) {
		inReview := func() string {
			id := api.submit(`{"type":"t","serial_key":"k","on_lost":"review"}`)
			lease := api.claim(id)
			api.post("/v1/tasks/"+id+"/resolve", `{"outcome":"failed"}`).refused(409, "wrong_state", "running")
			api.report("fail", lease, `"unknown":true`).is(200)
			return "/v1/tasks/" + id
		}
		task := inReview()
		api.post(task+"/cancel", "").refused(409, "wrong_state", "review")
		api.post(task+"/resolve", `{"outcome":"maybe"}`).refused(400, "invalid", "outcome")
		api.post(task+"/resolve", `{"outcome":"failed","result":1}`).refused(400, "invalid", "result")
		api.post(task+"/resolve", `{"outcome":"failed","version":1}`).refused(409, "wrong_state", "version")
		api.post(task+"/resolve", `{"outcome":"succeeded","reason":"seen at the bank","result":"paid","key_state":5,"follow_ups":[{"type":"thank"}]}`).
			is(200).has("state", `"succeeded"`, "result", `"paid"`, "error", "")
		api.get("/v1/queues/q/key-state?key=k").has("key_state", "5")
		api.claim(api.get("/v1/tasks?type=thank").text("tasks.0.id"))
		api.get(task+"/history").has("entries.1.kind", `"resolve"`, "entries.1.actor", `"admin"`).mentions("entries.1.text", "seen at the bank")

		api.put("/v1/queues/q", `{"manual_success":false}`).is(200)
		task = inReview()
		api.post(task+"/resolve", `{"outcome":"succeeded"}`).refused(403, "forbidden", "manual_success")
		api.post(task+"/resolve", `{"outcome":"failed","reason":"never arrived"}`).is(200).has("state", `"failed"`, "error", `"never arrived"`)
		api.expectEvents("needs_review succeeded needs_review failed")
	})
}
