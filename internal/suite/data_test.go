package suite_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/faults"
	"github.com/orbit-tasks/orbit/internal/testdb"
	"github.com/orbit-tasks/orbit/orbittest"
)

func TestValuesReturnAsSpelled(t *testing.T) {
	overHTTPOnEveryDatabase(t, func(_ *testing.T, api rawAPI) {
		values := []string{
			`9007199254740993`, `{"z":1.10,"a":[1e400,-0,123456789012345678901234567890]}`, `false`, `""`, `[]`,
			`"<&> \u2028 \u0000 \ud83d\ude00 😀 合同 \\ ' ? ; $1 \/"`, strings.Repeat("[", 128) + strings.Repeat("]", 128),
			`"` + strings.Repeat(`'\\`, (1<<20-4)/3) + `xx"`,
		}
		for _, value := range values {
			id := api.submit(`{"type":"t","serial_key":"k","payload":%s}`, value)
			api.report("fail", api.claim(id).has("task.payload", value), `"permanent":true`).is(200)
			api.post("/v1/tasks/"+id+"/retry", "").is(200).has("payload", value)
			api.report("complete", api.claim(id), `"result":`+value, `"key_state":`+value).is(200)
			api.task(id).has("payload", value, "result", value)
			api.get("/v1/queues/q/key-state?key=k").has("key_state", value)
		}
		listed := api.get("/v1/tasks").at("tasks").items()
		for i, value := range values {
			listed[len(values)-1-i].has("payload", value, "result", value)
		}

		api.submit(`{"type":"t","idempotency_key":"big","payload":9007199254740993}`)
		api.post("/v1/queues/q/tasks", `{"type":"t","idempotency_key":"big","payload":9007199254740992}`).refused(409, "idempotency_conflict")
		api.expectEvents(strings.Repeat(" failed reopened succeeded", len(values))[1:])[2].has("data.result", "9007199254740993")
	})
}

func TestNulInOneOutcomeDoesNotHoldUpTheOthers(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		ctx, node := t.Context(), startNode(t, db)
		api := overHTTP(t, node)
		api.put("/v1/queues/q", `{"lease":"1h"}`).is(200)
		api.post("/v1/queues/q/tasks/batch", `{"tasks":[%s]}`, strings.Repeat(`,{"type":"t"}`, 100)[1:]).is(200)
		leases := must(node.Client.Queue("q").Claim(ctx, orbit.Claim{Max: 100}))(t)
		var reporters sync.WaitGroup
		for i, lease := range leases {
			reporters.Go(func() {
				var err error
				if i == 60 {
					_, err = node.Client.Fail(ctx, orbit.Failure{Receipt: lease.Receipt, Error: "a\x00b", Permanent: true})
				} else {
					result := map[bool]string{true: `"a\u0000b"`, false: "1"}[i == 40]
					_, err = node.Client.Complete(ctx, orbit.Completion{Receipt: lease.Receipt, Result: json.RawMessage(result)})
				}
				if err != nil {
					t.Error(err)
				}
			})
		}
		reporters.Wait()
		api.get("/v1/queues/q").has("counts.succeeded", "99", "counts.failed", "1")
		api.task(leases[40].Task.ID).has("result", `"a\u0000b"`)
		api.task(leases[60].Task.ID).has("error", `"a\u0000b"`)
	})
}

func TestKeysThatOnlyLookAlikeAreDifferent(t *testing.T) {
	overHTTPOnEveryDatabase(t, func(t *testing.T, api rawAPI) {
		keys := []string{"Doc-a", "doc-a", "dóc-a", "doc-a ", "do\u0301c-a", "doc-a\x00", "doc-%", strings.Repeat("合", 85)}
		ids := make([]string, len(keys))
		for i, key := range keys {
			ids[i] = api.submit(`{"type":%[1]s,"idempotency_key":%[1]s,"serial_key":%[1]s,"business_key":%[1]s,"labels":{"l":%[1]s}}`, must(json.Marshal(key))(t))
		}
		leases := api.claimAll()
		expect(t, "the tasks that run at once", len(leases), len(keys))
		for i, lease := range leases {
			expect(t, "the key", lease.text("task.serial_key"), keys[i])
			api.report("complete", lease, fmt.Sprint(`"key_state":`, i)).is(200)
		}
		for i, key := range keys {
			api.get("/v1/queues/q/key-state?key="+url.QueryEscape(key)).has("key_state", fmt.Sprint(i))
			for _, filter := range []string{"type=", "serial_key=", "business_key=", "label=l:"} {
				api.get("/v1/tasks?"+filter+url.QueryEscape(key)).has("tasks.0.id", strconv.Quote(ids[i]), "tasks.1", "")
			}
		}
		api.post("/v1/queues/Q/tasks", `{"type":"t","idempotency_key":"doc-a"}`).is(201).has("queue", `"Q"`)
	})
}

func TestBatchOfLargePayloadsIsStoredAndClaimedInParts(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		// Under the race detector, a busy machine would hold the lock for longer than the database allows.
		queue := faults.Client(t, faults.StartNode(t, db).URL).Queue("q")
		must(queue.Configure(t.Context(), orbit.QueueUpdate{Lease: new(orbit.Duration(time.Hour))}))(t)
		// Quotes double in a MySQL statement, which takes this batch past MariaDB's largest packet.
		payload := `"` + testdb.Noise(1<<20-2, strings.Repeat("'", 20)) + `"`
		tasks := make([]orbit.TaskRequest, 15)
		for i := range tasks {
			tasks[i] = orbit.TaskRequest{Type: "t", Payload: json.RawMessage(payload)}
		}
		must(queue.SubmitAtomic(t.Context(), tasks))(t)
		for claimed := 0; claimed < len(tasks); {
			leases := must(queue.Claim(t.Context(), orbit.Claim{Max: 100}))(t)
			expect(t, "a claim getting some of the tasks but not all", len(leases) > 0 && len(leases) < len(tasks), true)
			expect(t, "the payload being whole", string(leases[0].Task.Payload) == payload, true)
			claimed += len(leases)
		}
	})
}

func TestAWorkerGetsValuesAsAReadDoes(t *testing.T) {
	api := overHTTP(t, startNode(t, testdb.New(t, testdb.SQLite)))
	const spaced, compact = "{ \"a b\": [1.0,\n \"\\u0041\"] }", `{"a b":[1.0,"\u0041"]}`
	api.report("complete", api.claim(api.submit(`{"type":"t","serial_key":"k"}`)), `"key_state":`+spaced).is(200)
	id := api.submit(`{"type":"t","serial_key":"k","payload":%s}`, spaced)
	lease := api.claim(id)
	api.report("heartbeat", lease, `"checkpoint":`+spaced, `"steps":{"s":`+spaced+`}`).is(200)
	api.report("release", lease).is(200)
	orbittest.Run(t, workerOf(api.sdk(), func(_ context.Context, job *orbit.Job[json.RawMessage]) (string, error) {
		var state json.RawMessage
		err := job.KeyState(&state)
		return fmt.Sprintf("%s%s%s%s", job.Payload, state, job.Task.Checkpoint, job.Task.Steps["s"]), err
	}))
	expect(t, "what the handler got", api.get("/v1/tasks/"+id+"?wait=30s").text("result"), strings.Repeat(compact, 4))
}
