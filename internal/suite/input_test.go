package suite_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/orbit-tasks/orbit/orbittest"
)

func TestBadTaskIsRefusedByNameAndNothingIsStored(t *testing.T) {
	long := strings.Repeat("k", 256)
	var labels []string
	for i := range 65 {
		labels = append(labels, fmt.Sprintf(`"l%d":""`, i))
	}
	invalid := map[string][]string{
		`"payload":{"a":}`:                             {"malformed", "payload"},
		`"payload":NaN`:                                {"malformed", "payload"},
		`"payload":{"x":{"a":1,"a":2}}`:                {"duplicate", "payload.x.a"},
		`"type":"again"`:                               {"duplicate", "type"},
		"\"payload\":\"caf\xe9\"":                      {"UTF-8", "payload"},
		"\"serial_key\":\"\xff\"":                      {"UTF-8", "serial_key"},
		`"payload":["\ud800"]`:                         {"surrogate", "payload[0]"},
		`"business_key":"\udc00x"`:                     {"surrogate", "business_key"},
		`"serialKey":"k"`:                              {"unknown", "serialKey"},
		`"Payload":1`:                                  {"unknown", "Payload"},
		`"priority":"high"`:                            {"priority", "whole number"},
		`"priority":1.5`:                               {"priority", "whole number"},
		`"priority":1001`:                              {"priority", "1000"},
		`"priority":99999999999999999999`:              {"priority"},
		`"max_attempts":0`:                             {"max_attempts"},
		`"delay":30`:                                   {"delay", `like "30s"`},
		`"delay":"1 day"`:                              {"delay", "duration"},
		`"delay":"-1s"`:                                {"delay"},
		`"timeout":"0s"`:                               {"timeout"},
		`"run_at":"2030-01-01 09:00"`:                  {"run_at", "RFC 3339"},
		`"run_at":"0000-01-01T00:00:00+01:00"`:         {"run_at"},
		`"run_at":"9999-12-31T23:59:59-05:00"`:         {"run_at"},
		`"on_lost":"ignore"`:                           {"on_lost", "review"},
		`"labels":{"a":1}`:                             {"labels.a", "string"},
		`"labels":["a"]`:                               {"labels", "object"},
		`"labels":{"a:b":"c"}`:                         {"labels", "a:b"},
		`"idempotency_key":"` + long + `"`:             {"idempotency_key", "255"},
		`"serial_key":"` + long + `"`:                  {"serial_key", "255"},
		`"business_key":"` + long + `"`:                {"business_key", "255"},
		`"delay":"1s","run_at":"2030-01-01T09:00:00Z"`: {"run_at", "delay"},

		`"labels":{` + strings.Join(labels, ",") + `}`:                     {"labels", "64"},
		`"payload":` + strings.Repeat("[", 129) + strings.Repeat("]", 129): {"payload", "128"},
		`"payload":` + strings.Repeat("[", 2e5) + strings.Repeat("]", 2e5): {"payload", "depth"},
	}
	overHTTPOnEveryDatabase(t, func(_ *testing.T, api rawAPI) {
		const path = "/v1/queues/q/tasks"
		for field, words := range invalid {
			api.post(path, `{"type":"t",%s}`, field).refused(400, "invalid", words...)
		}
		for body, word := range map[string]string{``: "type", `null`: "type", `[]`: "object", `{"type":"t"`: "ends too early", `{"type":"t"}{}`: "malformed", `type=t`: "malformed"} {
			api.post(path, body).refused(400, "invalid", word)
		}
		api.post(path, `{"type":"t","payload":"%s"}`, strings.Repeat("x", 1<<20-1)).refused(413, "too_large", "payload", "1048576")
		api.post(path+"/batch", `{"tasks":[%s]}`, strings.Repeat(`,{"type":"t"}`, 1001)[1:]).refused(413, "too_large", "1000")
		api.post(path+"/batch", `{"tasks":[{"type":"t"}]}`+strings.Repeat(" ", 16<<20)).refused(413, "too_large", "16777216")
		api.post(path+"/batch", `{"tasks":[{"type":"t"},{"type":`).refused(400, "invalid", "tasks[1]")
		api.post(path+"/batch", `{"tasks":[{"type":"t"}],"atomik":true}`).refused(400, "invalid", "atomik")
		api.post("/v1/queues/no%20spaces/tasks", `{"type":"t"}`).refused(400, "invalid", "queue")
		api.get("/v1/tasks").is(200).has("tasks", "[]")

		api.post(path, "\uFEFF{\r\n  \"type\": \"t\"\r\n}\r\n").is(201)
	})
}

func TestBadCallIsRefusedByName(t *testing.T) {
	overHTTPOnEveryDatabase(t, func(_ *testing.T, api rawAPI) {
		for query, word := range map[string]string{
			"state=done": "state", "limit=1001": "limit", "limit=ten": "limit", "limit=-1": "limit", "label=plain": "name:value", "cursor=x": "cursor",
			"created_after=today": "created_after", "status=failed": "status", "type=a&type=b": "type", "type=%ff": "type",
		} {
			api.get("/v1/tasks?"+query).refused(400, "invalid", word)
		}
		id := api.submit(`{"type":"t"}`)
		api.get("/v1/tasks/"+id+"?wait=10").refused(400, "invalid", "wait", "duration")
		api.get("/v1/queues/q/key-state").refused(400, "invalid", "key")
		api.post("/v1/queues/q/claim", `{"max":1001}`).refused(400, "invalid", "max")
		api.post("/v1/queues/q/claim", `{"wait":"1h"}`).refused(400, "invalid", "wait")
		api.put("/v1/queues/q", `{"leese":"5s"}`).refused(400, "invalid", "leese")
		api.post("/v1/leases/complete", `{}`).refused(400, "invalid", "receipt")
		api.post("/v1/leases/complete", `{"receipt":%q}`, id).refused(400, "invalid", "receipt")
		api.get("/v1/task").refused(404, "not_found", "openapi.json")

		lease := api.claim(id)
		api.report("heartbeat", lease, `"progress":"`+strings.Repeat("x", 16<<10)+`"`).refused(413, "too_large", "progress")
		api.report("release", lease, `"delay":"-1s"`).refused(400, "invalid", "delay")
		// A long error is cut, since refusing it would lose the outcome.
		api.report("fail", lease, `"error":"`+strings.Repeat("合", 50_000)+`"`, `"permanent":true`).is(200).mentions("error", "合…")
	})
}

func TestSettingOfTheWrongTypeIsRefusedWithAnExample(t *testing.T) {
	t.Parallel()
	api := overHTTP(t, orbittest.Start(t))
	const app, queue = "/v1/apps/default", "/v1/queues/q"
	for _, c := range []struct{ path, body, detail string }{
		{app, `{"quota":{"submit_rate":5}}`, `quota.submit_rate: must be an object, like {"count": 5, "per": "30s"}`},
		{app, `{"quota":5}`, `quota: must be an object, like {"max_unfinished": 5, "max_running": 5}`},
		{queue, `{"rate":"5/s"}`, `rate: must be an object, like {"count": 5, "per": "30s"}`},
		{queue + "/subscriptions/s", `{"webhook":"on"}`, `webhook: must be an object, like {"url": "...", "timeout": "30s"}`},
		{queue + "/subscriptions/s", `{"types":"charge"}`, `types: must be an array, like ["..."]`},
		{queue + "/schedules/s", `{"task":{"labels":["a"]}}`, `task.labels: must be an object, like {"name": "..."}`},
	} {
		expect(t, "the refusal of "+c.body, api.put(c.path, c.body).refused(400, "invalid").text("detail"), c.detail)
	}
	api.put(app, `{"quota":{"submit_rate":{"count": 5, "per": "30s"}}}`).is(200)
}
