package suite_test

import (
	"context"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/faults"
	"github.com/orbit-tasks/orbit/internal/testdb"
	"github.com/orbit-tasks/orbit/orbittest"
	"github.com/orbit-tasks/orbit/server"
)

// scrape returns each series, written as in the reply, with its value.
func (a rawAPI) scrape() map[string]float64 {
	a.t.Helper()
	series := map[string]float64{}
	for line := range strings.Lines(a.get("/metrics").is(200).json) {
		if at := strings.LastIndex(line, " "); line[0] != '#' {
			series[line[:at]] = must(strconv.ParseFloat(strings.TrimSpace(line[at:]), 64))(a.t)
		}
	}
	return series
}

func TestMetricsDescribeTheClusterFromAnyNode(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		api, other := overHTTP(t, startNode(t, db)), overHTTP(t, startNode(t, db))
		const ledger, q = "/v1/queues/q/subscriptions/ledger", `app="default",queue="q"`
		api.put("/v1/apps/default", `{"quota":{"max_unfinished":10}}`).is(200)
		api.put(ledger, "{}").is(200)
		api.report("complete", api.claim(api.submit(`{"type":"unbounded","serial_key":"unbounded","labels":{"unbounded":"1"}}`))).is(200)
		api.report("fail", api.claim(api.submit(`{"type":"t"}`)), `"permanent":true`).is(200)
		api.report("fail", api.claim(api.submit(`{"type":"t","on_lost":"review"}`)), `"unknown":true`).is(200)
		api.submit(`{"type":"t"}`)
		api.post("/v1/deliveries/nack", `{"receipts":[%s],"permanent":true}`, api.post(ledger+"/receive", "").at("deliveries.0.receipt").json).is(200)
		worker := api.sdk().Queue("idle").Worker()
		orbit.Handle(worker, "t", addOne)
		orbittest.Run(t, worker)
		api.put("/v1/queues/idle", "{}").is(200)
		eventually(t, "the other node to count the worker", func() bool { return other.scrape()[`orbit_queue_workers{app="default",queue="idle"}`] == 1 })

		series := other.scrape()
		for name, want := range map[string]float64{
			`orbit_tasks{` + q + `,state="pending"}`: 1, `orbit_tasks{` + q + `,state="needs_review"}`: 1, `orbit_tasks{` + q + `,state="running"}`: 0,
			`orbit_tasks_submitted_total{` + q + `}`: 4, `orbit_attempts_started_total{` + q + `}`: 3,
			`orbit_attempts_failed_total{` + q + `}`: 1, `orbit_attempts_lost_total{` + q + `}`: 1,
			`orbit_tasks_ended_total{` + q + `,state="succeeded"}`: 1, `orbit_tasks_ended_total{` + q + `,state="failed"}`: 1,
			`orbit_subscription_pending{` + q + `,subscription="ledger"}`: 2, `orbit_subscription_dead{` + q + `,subscription="ledger"}`: 1,
			`orbit_quota_limit{app="default",quota="max_unfinished"}`: 10, `orbit_quota_used{app="default",quota="max_unfinished"}`: 2,
			`orbit_queue_backlog_age_seconds{app="default",queue="idle"}`: 0,
		} {
			if got, found := series[name]; !found || got != want {
				t.Errorf("%s is %v (found: %v), want %v", name, got, found, want)
			}
		}
		expect(t, "the backlog having an age", series[`orbit_queue_backlog_age_seconds{`+q+`}`] > 0, true)
		expect(t, "the subscription lagging", series[`orbit_subscription_lag_seconds{`+q+`,subscription="ledger"}`] > 0, true)
		expect(t, "a task's text being a label", strings.Contains(other.get("/metrics").json, "unbounded"), false)
	})
}

func TestScrapeReadsNoTasksAndCountsDatabaseErrors(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		proxy := faults.NewProxy(t, db.URL)
		db.URL = proxy.URL
		api := overHTTP(t, startNode(t, db))
		api.put("/v1/queues/q/subscriptions/ledger", "{}").is(200)
		api.report("complete", api.claim(api.submit(`{"type":"t"}`))).is(200)
		api.submit(`{"type":"t"}`)
		counting := proxy.Arm(faults.DropRequest, func(r *faults.Request) bool {
			return strings.Contains(r.SQL, "orbit_tasks") || strings.Contains(r.SQL, "COUNT(")
		})
		before := api.scrape()["orbit_database_errors_total"]
		expect(t, "tasks being read or rows counted", counting.Disarm(), false)

		proxy.Refuse()
		eventually(t, "the node to miss its database", func() bool { return api.get("/readyz").status == http.StatusServiceUnavailable })
		proxy.Restore()
		eventually(t, "the node to be ready", func() bool { return api.get("/readyz").status == http.StatusOK })
		expect(t, "errors being counted", api.scrape()["orbit_database_errors_total"] > before, true)
	}, testdb.MySQL)
}

func TestLogNamesTasksAndHoldsNoTokenOrPayload(t *testing.T) {
	t.Parallel()
	file := must(os.Create(filepath.Join(t.TempDir(), "log")))(t)
	t.Cleanup(func() { _ = file.Close() })
	log := slog.New(slog.NewJSONHandler(file, &slog.HandlerOptions{Level: slog.LevelDebug}))
	api := overHTTP(t, orbittest.StartWith(t, server.Config{Logger: log}))
	holder, stranger := api.withCredential("default", "billing", `"scopes":["submit","work"]`), api
	stranger.token = "confidential-but-wrong"
	stranger.get("/v1/tasks").is(401)
	holder.post("/v1/queues/q/tasks", `{"type":"t","payload":"confidential","typo":1}`).is(400)

	client := must(orbit.Connect(t.Context(), api.url, holder.token, orbit.Logger(log)))(t)
	t.Cleanup(client.Close)
	orbittest.Run(t, workerOf(client, func(_ context.Context, job *orbit.Job[string]) (string, error) {
		quoting := &os.PathError{Op: "open", Path: job.Payload, Err: os.ErrNotExist}
		return job.Payload, map[string]error{"confidential failure": orbit.Permanent(quoting), "confidential doubt": orbit.Unknown(quoting)}[job.Payload]
	}))
	for payload, messages := range map[string][]string{
		"confidential success": {"a task changed state"},
		"confidential failure": {"an attempt failed", "a task failed"},
		"confidential doubt":   {"an attempt was lost", "a task needs review"},
	} {
		id := holder.submit(`{"type":"t","on_lost":"review","payload":%q}`, payload)
		for _, message := range messages {
			eventually(t, message+" to be logged", func() bool {
				return strings.Contains(string(must(os.ReadFile(file.Name()))(t)), `"msg":"`+message+`","task_id":"`+id+`"`)
			})
		}
	}
	for _, secret := range []string{"confidential", api.token, holder.token} {
		expect(t, secret+" being logged", strings.Contains(string(must(os.ReadFile(file.Name()))(t)), secret), false)
	}
}
