package suite_test

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/faults"
)

// withCredential makes a credential and returns a caller with its token.
func (a rawAPI) withCredential(app, name, rights string) rawAPI {
	a.t.Helper()
	a.token, a.app = a.post("/v1/apps/"+app+"/credentials", `{"name":%q,%s}`, name, rights).is(201).text("token"), ""
	return a
}

type scopedCall struct{ scope, method, path, body string }

// taskCalls lists the calls on a queue, a task and a lease, with the scope that each needs.
func taskCalls(lease rawReply) []scopedCall {
	task, receipt := "/v1/tasks/"+lease.text("task.id"), `{"receipt":`+lease.at("receipt").json+`}`
	return []scopedCall{
		{"submit", "POST", "/v1/queues/q/tasks", `{"type":"t"}`}, {"submit", "POST", "/v1/queues/q/tasks/batch", `{"tasks":[]}`},
		{"read", "GET", "/v1/queues/q", ""}, {"read", "GET", "/v1/tasks?queue=q", ""}, {"read", "GET", "/v1/queues/q/key-state?key=k", ""},
		{"work", "POST", "/v1/queues/q/claim", ""}, {"work", "GET", "/v1/queues/q/work", ""}, {"manage", "PUT", "/v1/queues/q", "{}"},
		{"read", "GET", task, ""}, {"read", "GET", task + "/history", ""},
		{"work", "POST", "/v1/leases/heartbeat", receipt}, {"work", "POST", "/v1/leases/complete", receipt},
		{"work", "POST", "/v1/leases/fail", receipt}, {"work", "POST", "/v1/leases/release", receipt},
		{"manage", "POST", task + "/cancel", ""}, {"manage", "POST", task + "/retry", ""}, {"manage", "POST", task + "/resolve", `{"outcome":"failed"}`},
	}
}

func TestTokenIsCheckedBeforeTheInput(t *testing.T) {
	overHTTPOnEveryDatabase(t, func(t *testing.T, api rawAPI) {
		calls, stranger := taskCalls(api.claim(api.submit(`{"type":"t"}`))), api
		for _, stranger.token = range []string{"", "not-a-token-of-this-cluster"} {
			for _, call := range calls {
				reply := stranger.call(call.method, call.path, "{malformed").refused(401, "unauthenticated")
				expect(t, "WWW-Authenticate", reply.header.Get("WWW-Authenticate"), "Bearer")
			}
			for _, path := range []string{"/healthz", "/readyz", "/openapi.json"} {
				stranger.get(path).is(200)
			}
		}
	})
}

func TestEachCallNeedsItsOwnScopeAndQueue(t *testing.T) {
	overHTTPOnEveryDatabase(t, func(_ *testing.T, api rawAPI) {
		calls := taskCalls(api.claim(api.submit(`{"type":"t"}`)))
		elsewhere := api.withCredential("default", "elsewhere", `"scopes":["submit","read","work","consume","manage"],"queues":["other"]`)
		for _, call := range calls {
			elsewhere.call(call.method, call.path, call.body).refused(403, "forbidden", `"q"`)
		}
		elsewhere.get("/v1/tasks").is(200).has("tasks", "[]")
		elsewhere.get("/v1/queues").is(200).has("queues", "[]")

		for _, scope := range []string{"submit", "read", "work", "consume", "manage"} {
			holder := api.withCredential("default", scope, `"scopes":["`+scope+`"],"queues":["q"]`)
			for _, call := range calls {
				if reply := holder.call(call.method, call.path, call.body); call.scope != scope {
					reply.refused(403, "forbidden", call.scope)
				} else if reply.status == 401 || reply.status == 403 || reply.status >= 500 {
					reply.failf("the scope %s should be enough", scope)
				}
			}
		}
	})
}

func TestFollowUpsNeedTheSubmitScopeAndCarryTheCompletersName(t *testing.T) {
	overHTTPOnEveryDatabase(t, func(_ *testing.T, api rawAPI) {
		const followUp = `"follow_ups":[{"type":"next"}]`
		lease := api.claim(api.submit(`{"type":"t"}`))
		api.withCredential("default", "plain", `"scopes":["work"]`).report("complete", lease, followUp).refused(403, "forbidden", "submit")
		api.withCredential("default", "chain", `"scopes":["work","submit"]`).report("complete", lease, followUp).is(200)
		api.get("/v1/tasks?type=next").has("tasks.0.submitted_by", `"chain"`, "tasks.1", "")
	})
}

func TestAppsCannotReachEachOther(t *testing.T) {
	overHTTPOnEveryDatabase(t, func(_ *testing.T, api rawAPI) {
		const task = `{"type":"t","idempotency_key":"i","serial_key":"k"}`
		api.report("complete", api.claim(api.submit(`{"type":"t","serial_key":"k"}`)), `"key_state":"private"`).is(200)
		lease := api.claim(api.submit(task))
		api.put("/v1/apps/shop", "{}").is(200)
		shop := api.withCredential("shop", "all", `"scopes":["submit","read","work","consume","manage"]`)

		for _, call := range taskCalls(lease) {
			if !strings.Contains(call.path, "queue") {
				shop.call(call.method, call.path, call.body).refused(404, "not_found")
			}
		}
		api.task(lease.text("task.id")).has("state", `"running"`, "version", lease.at("task.version").json)
		shop.get("/v1/tasks").has("tasks", "[]")
		shop.get("/v1/queues/q/key-state?key=k").refused(404, "not_found")
		own := shop.submit(task)
		shop.claim(own).has("key_state", "null", "task.submitted_by", `"all"`)
		api.get("/v1/tasks/"+own).refused(404, "not_found")

		shop.put("/v1/apps/another", "{}").refused(403, "forbidden", "admin")
		shop.post("/v1/apps/default/credentials", `{"name":"n","scopes":["read"]}`).refused(403, "forbidden")
		shop.app, api.app = "default", "shop"
		shop.get("/v1/tasks").refused(403, "forbidden", "Orbit-App")
		api.get("/v1/tasks").has("tasks.0.id", strconv.Quote(own), "tasks.1", "")
		api.app = "absent"
		api.get("/v1/tasks").refused(404, "not_found", "absent")
	})
}

func TestNoCredentialGrantsMoreThanItHolds(t *testing.T) {
	overHTTPOnEveryDatabase(t, func(_ *testing.T, api rawAPI) {
		const path = "/v1/apps/default/credentials"
		api.withCredential("default", "wide", `"scopes":["read"]`)
		manager := api.withCredential("default", "manager", `"scopes":["manage","read"],"queues":["q"]`)
		for _, rights := range []string{`"scopes":["work"],"queues":["q"]`, `"scopes":["read"]`, `"scopes":["read"],"queues":["q","other"]`} {
			manager.post(path, `{"name":"more",%s}`, rights).refused(403, "forbidden")
		}
		manager.call(http.MethodDelete, path+"/wide", "").refused(403, "forbidden")
		manager.withCredential("default", "less", `"scopes":["read"],"queues":["q"]`).get("/v1/tasks").is(200)
	})
}

func TestRevokedTokenIsRefusedAndItsWorkerEnds(t *testing.T) {
	overHTTPOnEveryDatabase(t, func(t *testing.T, api rawAPI) {
		holder := api.withCredential("default", "leaver", `"scopes":["work"]`)
		worker := must(orbit.Connect(t.Context(), api.url, holder.token))(t).Queue("q").Worker()
		orbit.Handle(worker, "t", func(context.Context, *orbit.Job[any]) (int, error) { return 1, nil })
		ended := make(chan error, 1)
		go func() { ended <- worker.Run(t.Context()) }()
		api.settled(api.submit(`{"type":"t"}`)).has("state", `"succeeded"`)

		api.call(http.MethodDelete, "/v1/apps/default/credentials/leaver", "").is(204)
		holder.post("/v1/queues/q/claim", "").refused(401, "unauthenticated")
		expect(t, "the worker ending as unauthenticated", errors.Is(faults.Await(t, "the worker to end", ended), orbit.ErrUnauthenticated), true)
	})
}
