package suite_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/orbit-tasks/orbit/internal/faults"
	"github.com/orbit-tasks/orbit/internal/testdb"
)

// skewedTime builds a program whose time.Now is off by the duration in SKEW.
var skewedTime = []faults.Edit{
	{Package: "time", File: "time.go", Old: "func Now() Time {\n\tsec, nsec, mono := runtimeNow()", New: "func Now() Time {\n\tsec, nsec, mono := runtimeNow()\n\tsec += skew"},
	{Package: "time", File: "sys_unix.go", Old: "func interrupt() {", New: `var skew = func() int64 {
		text, _ := syscall.Getenv("SKEW")
		offset, _ := ParseDuration(text)
		return int64(offset / Second)
	}()

	func interrupt() {`},
}

func skewedNode(t *testing.T, db testdb.DB, skew time.Duration) rawAPI {
	node := faults.Serve(t, faults.Build(t, faults.Module+"/cmd/orbit", skewedTime...), []string{"--db", db.URL}, []string{"SKEW=" + skew.String()})
	node.AwaitReady()
	api := rawAPI{t: t, url: node.URL, token: faults.AdminToken}
	expectNear(t, "the node's own clock", must(http.ParseTime(api.get("/healthz").header.Get("Date")))(t), time.Now().Add(skew))
	return api
}

// expectNear allows for a busy machine, but not for ten minutes.
func expectNear(t *testing.T, what string, got, want time.Time) {
	t.Helper()
	if got.Sub(want).Abs() > 2*time.Minute {
		t.Fatalf("%s is %s, want about %s", what, got, want)
	}
}

func TestNodesWithWrongClocksKeepTheDatabasesTime(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		fast, slow := skewedNode(t, db, 10*time.Minute), skewedNode(t, db, -10*time.Minute)
		fast.put("/v1/queues/q", `{"lease":"5m"}`).is(200)
		held := slow.claim(slow.submit(`{"type":"held"}`))
		expectNear(t, "the end of a lease", held.time("expires_at"), time.Now().Add(5*time.Minute))
		slow.submit(`{"type":"later","delay":"5m"}`)

		// A node expires leases only once it has been up for as long as one lasts.
		fast.put("/v1/queues/q", `{"lease":"1s"}`).is(200)
		for _, pair := range [][2]rawAPI{{fast, slow}, {slow, fast}} {
			id := pair[0].submit(`{"type":"soon","delay":"500ms","max_attempts":1}`)
			task := pair[1].claim(id).at("task")
			expectNear(t, "created_at", task.time("created_at"), time.Now())
			expect(t, "starting early", task.time("started_at").Sub(task.time("created_at")) < 490*time.Millisecond, false)
			pair[0].settled(id).has("state", `"needs_review"`)
			attempt := pair[0].get("/v1/tasks/" + id + "/history").at("entries.0")
			expect(t, "the lease ending early", attempt.time("ended_at").Sub(attempt.time("at")) < 990*time.Millisecond, false)
		}
		fast.expectNothingReady()

		slow.put("/v1/queues/ticks/schedules/s", `{"every":"1s","task":{"type":"tick"}}`).is(200)
		eventually(t, "two ticks", func() bool { return fast.get("/v1/tasks?queue=ticks").at("tasks.1").json != "" })
		for _, tick := range fast.get("/v1/tasks?queue=ticks").at("tasks").items() {
			expectNear(t, "a tick", tick.time("scheduled_for"), time.Now())
			expect(t, "a tick coming early", tick.time("created_at").Before(tick.time("scheduled_for")), false)
		}
		fast.report("complete", held).is(200)
	}, testdb.MySQL, testdb.MariaDB, testdb.Postgres)
}
