package suite_test

import (
	"strconv"
	"sync"
	"testing"

	"github.com/orbit-tasks/orbit/internal/testdb"
)

func TestKeyRunsOneTaskAtATimeWhateverTheirPriority(t *testing.T) {
	overHTTPOnEveryDatabase(t, func(t *testing.T, api rawAPI) {
		var line []string
		for priority := range 3 {
			line = append(line, api.submit(`{"type":"t","serial_key":"k","priority":%d}`, priority))
		}
		api.task(line[2]).has("waiting_for", `"key"`, "blocked_by", strconv.Quote(line[0]))
		fence := int64(0)
		for _, id := range line {
			lease := api.claim(id)
			api.expectNothingReady()
			api.claim(api.submit(`{"type":"t","serial_key":%q}`, "beside "+id))
			expect(t, "the fence rising", lease.number("fence") > fence, true)
			fence = lease.number("fence")
			api.report("complete", lease).is(200)
		}
	})
}

func TestTaskJoinsItsLineWhenDueAndKeepsItsPlace(t *testing.T) {
	overHTTPOnEveryDatabase(t, func(_ *testing.T, api rawAPI) {
		const keyed = `{"type":"t","serial_key":"k","on_lost":"review"}`
		api.submit(`{"type":"reminder","serial_key":"k","delay":"24h"}`)
		first, dropped, second, third := api.submit(keyed), api.submit(keyed), api.submit(keyed), api.submit(keyed)
		api.post("/v1/tasks/"+dropped+"/cancel", "").is(200)

		api.report("fail", api.claim(first), `"retry_after":"200ms"`).is(200)
		api.report("release", api.claim(first), `"delay":"200ms"`).is(200)
		api.report("fail", api.claim(first), `"unknown":true`).is(200).has("state", `"needs_review"`)
		api.expectNothingReady()
		api.post("/v1/tasks/"+first+"/resolve", `{"outcome":"retry"}`).is(200)
		api.report("fail", api.claim(first), `"permanent":true`).is(200)

		api.post("/v1/tasks/"+first+"/retry", "").is(200).has("waiting_for", `"key"`)
		for _, id := range []string{second, third, first} {
			api.report("complete", api.claim(id)).is(200)
		}
		api.expectNothingReady()
	})
}

func TestKeyStateIsKeptReplacedOrDeletedBySuccess(t *testing.T) {
	overHTTPOnEveryDatabase(t, func(t *testing.T, api rawAPI) {
		const path = "/v1/queues/q/key-state?key=a%2Fb"
		next := func(state string) rawReply {
			return api.claim(api.submit(`{"type":"t","serial_key":"a/b"}`)).has("key_state", state)
		}
		api.get(path).refused(404, "not_found")
		api.report("complete", next("null"), `"key_state":{"n":1}`).is(200)
		version := api.get(path).is(200).number("version")
		api.report("complete", next(`{"n":1}`)).is(200)
		api.report("fail", next(`{"n":1}`), `"permanent":true`).is(200)
		expect(t, "the version", api.get(path).number("version"), version)
		api.report("complete", next(`{"n":1}`), `"key_state":false`).is(200)
		expect(t, "the version rising", api.get(path).has("key_state", "false").number("version") > version, true)
		api.get("/v1/queues/other/key-state?key=a%2Fb").refused(404, "not_found")
		api.report("complete", next("false"), `"key_state":null`).is(200)
		api.get(path).refused(404, "not_found")
		next("null")
	})
}

func TestSubmitAsAKeysLastTaskEndsOnAnotherNodeIsReadyAtOnce(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		const keyed = `{"type":"t","serial_key":"k"}`
		apis := []rawAPI{overHTTP(t, startNode(t, db)), overHTTP(t, startNode(t, db))}
		lease := apis[0].claim(apis[0].submit(keyed))
		for round := range 30 {
			var ending sync.WaitGroup
			ending.Go(func() { apis[round%2].report("complete", lease) })
			id := apis[1-round%2].submit(keyed)
			ending.Wait()
			ready := apis[round/2%2].claimAll()
			expect(t, "the tasks that are ready with no wait", len(ready), 1)
			lease = ready[0].has("task.id", strconv.Quote(id))
		}
	})
}
