package suite_test

import (
	"context"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/faults"
	"github.com/orbit-tasks/orbit/internal/testdb"
	"github.com/orbit-tasks/orbit/orbittest"
)

func TestNodeWaitsOutAnOutageAtItsStartAndLater(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		proxy := faults.NewProxy(t, db.URL)
		db.URL = proxy.URL
		proxy.Refuse()
		node := faults.LaunchNode(t, db)
		node.AwaitOutput("waiting for it")
		proxy.Restore()
		node.AwaitReady()
		api := rawAPI{t: t, url: node.URL, token: faults.AdminToken}
		id := api.submit(`{"type":"before"}`)

		proxy.Refuse()
		eventually(t, "the node to say that it is not ready", func() bool { return api.get("/readyz").status == 503 })
		api.get("/healthz").is(200)
		for _, reply := range []rawReply{api.post("/v1/queues/q/tasks", `{"type":"during"}`), api.get("/v1/tasks/" + id)} {
			expect(t, "Retry-After", reply.refused(503, "unavailable").header.Get("Retry-After"), "1")
			expect(t, "the database's address being shown", strings.Contains(reply.json, "127.0.0.1"), false)
		}
		proxy.Restore()
		node.AwaitReady()
		api.claim(id)
		api.expectNothingReady()
	}, testdb.MySQL, testdb.MariaDB, testdb.Postgres)
}

func TestSIGTERMAnswersTheCallsUnderWayAndMovesWorkers(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		staying, behind := startNode(t, db), db
		proxy := faults.NewProxy(t, db.URL)
		behind.URL = proxy.URL
		leaving := faults.StartNode(t, behind)
		api, other := rawAPI{t: t, url: leaving.URL, token: faults.AdminToken}, overHTTP(t, staying)

		started, finish := make(chan struct{}, 2), make(chan struct{})
		orbittest.Run(t, workerOf(faults.Client(t, leaving.URL, staying.URL), func(ctx context.Context, _ *anyJob) (any, error) {
			started <- struct{}{}
			select {
			case <-finish:
			case <-ctx.Done():
			}
			return nil, ctx.Err()
		}, orbit.Concurrency(1)))
		running := api.submit(`{"type":"t"}`)
		faults.Await(t, "the handler to start", started)

		var calls sync.WaitGroup
		var waited, submitted rawReply
		reading := proxy.Arm(faults.StallReply, faults.Mentioning("FROM orbit_tasks"))
		calls.Go(func() { waited = api.get("/v1/tasks/" + running + "?wait=5m") })
		reading.Await()
		committing := proxy.Arm(faults.StallRequest, faults.CommitOf("under-way"))
		calls.Go(func() { submitted = api.post("/v1/queues/other/tasks", `{"type":"under-way"}`) })
		committing.Await()
		leaving.Signal(syscall.SIGTERM)
		leaving.AwaitOutput("draining")
		proxy.Restore()
		expect(t, "the exit status", leaving.Wait(), 0)
		calls.Wait()

		waited.is(200).has("state", `"running"`)
		other.task(submitted.is(201).text("id"))
		close(finish)
		other.settled(running).has("state", `"succeeded"`, "attempt", "1")
	}, testdb.MySQL, testdb.MariaDB, testdb.Postgres)
}
