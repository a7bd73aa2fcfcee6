package suite_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/auth"
	"github.com/orbit-tasks/orbit/internal/faults"
	"github.com/orbit-tasks/orbit/internal/store"
	"github.com/orbit-tasks/orbit/internal/testdb"
	"github.com/orbit-tasks/orbit/orbittest"
	"github.com/orbit-tasks/orbit/server"
)

const credentialsPath = "/v1/apps/default/credentials"

// rotated returns a caller with a credential's new token.
func (a rawAPI) rotated(name, body string) rawAPI {
	a.t.Helper()
	a.token = a.post(credentialsPath+"/"+name+"/rotate", body).is(200).has("name", `"`+name+`"`).text("token")
	return a
}

func (a rawAPI) awaitRefusedToken(words string) {
	a.t.Helper()
	eventually(a.t, "the token to be refused", func() bool { return a.get("/v1/whoami").status != 200 })
	a.get("/v1/whoami").refused(401, "unauthenticated", words)
}

func (a rawAPI) sdk() *orbit.Client {
	client := must(orbit.NewClient(a.url, a.token, orbit.Logger(slog.New(slog.NewTextHandler(a.t.Output(), nil)))))(a.t)
	a.t.Cleanup(client.Close)
	return client
}

func storeOf(t *testing.T, db testdb.DB) *store.Store {
	opened := must(store.Location{URL: db.URL, Dir: db.Dir}.Open())(t)
	t.Cleanup(opened.Close)
	return opened
}

func TestRotationKeepsTheNameAndRunningWorkCarriesOn(t *testing.T) {
	overHTTPOnEveryDatabase(t, func(t *testing.T, api rawAPI) {
		old := api.withCredential("default", "billing", `"scopes":["submit","work","consume","manage"]`)
		old.put("/v1/queues/q", `{"lease":"1h"}`).is(200)
		old.put("/v1/queues/q/subscriptions/ledger", `{"lease":"1h"}`).is(200)
		old.put("/v1/queues/q/schedules/nightly", `{"every":"24h","task":{"type":"t"}}`).is(200)
		lease := old.claim(old.submit(`{"type":"t"}`))

		// A rotation whose reply was lost is repeated, and must not end the token in use.
		unheard, current := api.rotated("billing", `{"overlap":"1h"}`), api.rotated("billing", `{"overlap":"1h"}`)
		for _, holder := range []rawAPI{old, unheard, current} {
			holder.report("heartbeat", lease).is(200)
		}
		listed := api.get(credentialsPath).at("credentials.0").has("name", `"billing"`, "token", "")
		expect(t, "the overlap", listed.time("overlap_ends_at").Sub(listed.time("rotated_at")), time.Hour)

		last := api.rotated("billing", `{"overlap":"1s"}`)
		for _, holder := range []rawAPI{old, unheard, current} {
			holder.awaitRefusedToken("overlap has ended")
		}
		last.report("complete", lease).is(200).has("attempt", "1", "submitted_by", `"billing"`)
		last.post("/v1/queues/q/subscriptions/ledger/receive", "").is(200).has("deliveries.0.event.subject", lease.at("task.id").json)
		api.task(last.post("/v1/queues/q/schedules/nightly/run", "").is(200).text("task_id")).has("submitted_by", `"billing"`)

		api.rotated("billing", `{"overlap":"0s"}`)
		last.get("/v1/whoami").refused(401, "unauthenticated")
		api.post(credentialsPath+"/nobody/rotate", "").refused(404, "not_found", "nobody")
	})
}

func TestCredentialExpiresAndShowsItsLastUse(t *testing.T) {
	overHTTPOnEveryDatabase(t, func(t *testing.T, api rawAPI) {
		holder := api.withCredential("default", "brief", `"scopes":["read","manage"],"expires_in":"1h"`)
		made := api.get(credentialsPath).at("credentials.0").has("last_used_at", "")
		holder.get("/v1/whoami").is(200).has("expires_at", made.at("expires_at").json)
		expect(t, "the last use being after its making", api.get(credentialsPath).time("credentials.0.last_used_at").After(made.time("created_at")), true)

		holder.post(credentialsPath, `{"name":"longer","scopes":["read"],"expires_in":"2h"}`).refused(403, "forbidden", "expires")
		holder.post(credentialsPath+"/brief/rotate", `{"expires_in":"2h"}`).refused(403, "forbidden", "expires")
		holder.post(credentialsPath, `{"name":"heir","scopes":["read"]}`).is(201).has("expires_at", made.at("expires_at").json)
		for expiry, words := range map[string]string{
			`"expires_at":"2020-01-01T00:00:00Z"`: "passed", `"expires_at":"1970-01-01T00:00:00Z"`: "passed", `"expires_in":"-1h"`: "passed",
			`"expires_in":"1h","expires_at":"2190-01-01T00:00:00Z"`: "both",
		} {
			api.post(credentialsPath, `{"name":"bad","scopes":["read"],%s}`, expiry).refused(400, "invalid", words)
		}

		expired := api.rotated("brief", `{"expires_in":"1s"}`)
		expired.awaitRefusedToken("expired")
		holder.awaitRefusedToken("expired")
		api.post(credentialsPath+"/brief/rotate", "").refused(400, "invalid", "passed")
		api.rotated("brief", `{"expires_in":"1h"}`).get("/v1/whoami").is(200)
		expired.get("/v1/whoami").refused(401, "unauthenticated")
	})
}

func TestRebindingLosesNoTickAndNoEvent(t *testing.T) {
	overHTTPOnEveryDatabase(t, func(t *testing.T, api rawAPI) {
		const schedule, subscription = "/v1/queues/q/schedules/beat", "/v1/queues/q/subscriptions/ledger"
		leaver := api.withCredential("default", "leaver", `"scopes":["submit","consume","manage"]`)
		heir := api.withCredential("default", "heir", `"scopes":["submit","consume"]`)
		manager := api.withCredential("default", "manager", `"scopes":["manage"]`)
		leaver.put(subscription, `{"lease":"1h"}`).is(200).has("owner", `"leaver"`)
		leaver.put(schedule, `{"every":"1s","overlap":"allow","missed":"all","task":{"type":"t"}}`).is(200).has("owner", `"leaver"`)
		awaitTickBy := func(name string) {
			eventually(t, "a tick by "+name, func() bool { return api.get("/v1/tasks").at("tasks.0.submitted_by").json == `"`+name+`"` })
		}
		awaitTickBy("leaver")
		api.report("complete", api.post("/v1/queues/q/claim", "").at("leases.0")).is(200)
		inFlight := leaver.post(subscription+"/receive", "").at("deliveries.0.receipt").json

		for _, path := range []string{schedule, subscription} {
			leaver.put(path, `{"owner":"heir"}`).refused(403, "forbidden", "admin token")
			manager.put(path, `{"owner":"manager"}`).refused(403, "forbidden", "scope")
			api.put(path, `{"owner":"manager"}`).refused(400, "invalid", "scope")
			api.put(path, `{"owner":"nobody"}`).refused(400, "invalid", "nobody")
			api.put(path, `{"owner":"heir"}`).is(200).has("owner", `"heir"`)
		}
		api.call(http.MethodDelete, credentialsPath+"/leaver", "").is(204)
		awaitTickBy("heir")
		api.put(schedule, `{"paused":true}`).is(200).has("owner", `"heir"`)
		made, skipped := expectUnbroken(t, decodeAt[[]orbit.Tick](api.get(schedule+"/history"), "ticks"))
		expect(t, "the ticks skipped", skipped, 0)

		for _, lease := range api.claimAll() {
			api.report("complete", lease).is(200)
		}
		heir.post("/v1/deliveries/ack", `{"receipts":[%s]}`, inFlight).has("results.0.ok", "true")
		expect(t, "the other events", int64(len(heir.post(subscription+"/receive", `{"max":1000}`).at("deliveries").items())), made-1)
	})
}

// endsAfterRevocation revokes a credential that has a worker, a consumer and a wait on another node,
// and returns how long they took to end, less the time for which the machine kept the test from running.
func endsAfterRevocation(t *testing.T, api rawAPI, otherNode, name string) (took time.Duration) {
	holder := api.withCredential("default", name, `"scopes":["work","consume"]`)
	holder.url = otherNode
	ctx, queue, ended := t.Context(), holder.sdk().Queue("q"), make(chan error, 3)
	go func() { ended <- workerOf(holder.sdk(), addOne).Run(ctx) }()
	go func() {
		ended <- queue.Subscription("ledger").Consume(ctx, func(context.Context, orbit.Event) error { return nil })
	}()
	go func() {
		// The wait ends early with nothing, and the next call is refused.
		_, err := queue.Claim(ctx, orbit.Claim{Wait: orbit.Duration(5 * time.Minute)})
		if err == nil {
			_, err = queue.Claim(ctx, orbit.Claim{})
		}
		ended <- err
	}()
	eventually(t, "all three to be listed on the first node", func() bool {
		return strings.Count(api.get("/v1/workers").json, `"credential":"`+name+`"`) == 3
	})

	api.call(http.MethodDelete, credentialsPath+"/"+name, "").is(204)
	// A ticker drops the ticks that a starved process misses.
	const beat = 10 * time.Millisecond
	for ticks := time.Tick(beat); len(ended) < cap(ended) && took < time.Minute; took += beat {
		<-ticks
	}
	for range cap(ended) {
		expectError(t, faults.Await(t, "a stream or wait to end", ended), orbit.ErrUnauthenticated)
	}
	eventually(t, "the streams to leave the list", func() bool { return !strings.Contains(api.get("/v1/workers").json, "websocket") })
	return took
}

func TestRevocationEndsStreamsAndWaitsOnAnotherNode(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		api, other := overHTTP(t, startNode(t, db)), startNode(t, db)
		api.put("/v1/queues/q/subscriptions/ledger", "{}").is(200)
		// A busy machine also slows the database, so the best of three counts.
		for try := range 3 {
			took := endsAfterRevocation(t, api, other.URL, fmt.Sprint("leaver-", try))
			if t.Logf("they ended after %s", took); took <= 5*time.Second {
				return
			}
		}
		t.Fatal("the revocation took more than 5 s each time")
	})
}

func TestLostAdminTokenIsReplacedThroughTheDatabase(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		opened := storeOf(t, db)
		expect(t, "an unused database being told", errors.Is(opened.CheckInUse(t.Context()), store.ErrEmpty), true)
		lost := overHTTP(t, startNode(t, db))
		reader, overlapping := lost.withCredential("default", "reader", `"scopes":["read"]`), lost.rotated("admin", "")

		found := lost
		found.token = must(auth.ReplaceAdminToken(t.Context(), opened, "it was on a lost laptop"))(t).Token
		lost.awaitRefusedToken("not known")
		overlapping.awaitRefusedToken("not known")
		reader.get("/v1/tasks").is(200)
		found.get("/v1/audit").at("entries.0").has("actor", `"(database)"`, "reason", `"it was on a lost laptop"`)

		// A node that is still given the lost token must not bring it back.
		restarted := must(server.Start(t.Context(), server.Config{DB: db.URL, DataDir: db.Dir, Listen: "127.0.0.1:0", AdminToken: lost.token}))(t)
		defer restarted.Close()
		lost.url = restarted.URL()
		lost.get("/v1/whoami").refused(401, "unauthenticated")
	})
}

func TestAuditLogHasEachChangeAndNoSecret(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		api := overHTTP(t, orbittest.StartWith(t, server.Config{DB: db.URL, DataDir: db.Dir, WebhookAllow: []string{"127.0.0.1"}}))
		ops := api.withCredential("default", "ops", `"scopes":["manage","submit","consume"],"queues":["q"]`)
		ops.put("/v1/queues/q/schedules/nightly", `{"every":"24h","task":{"type":"t","payload":"secret-payload"}}`).is(200)
		secret := ops.put("/v1/queues/q/subscriptions/hook", `{"paused":true,"webhook":{"url":"http://127.0.0.1:1/secret-path"}}`).is(200).text("webhook.secret")
		id := ops.submit(`{"type":"t"}`)
		ops.post("/v1/tasks/"+id+"/cancel", `{"reason":"顾客 asked"}`).is(200)
		ops.put("/v1/queues/q", `{"lease":"1ms"}`).is(400)
		api.put("/v1/queues/other", `{"paused":true}`).is(200)

		var lines []string
		for cursor := ""; cursor != "" || lines == nil; {
			page := api.get("/v1/audit?limit=2&cursor=" + cursor).is(200)
			for _, entry := range decodeAt[[]orbit.AuditEntry](page, "entries") {
				lines = append(lines, strings.TrimSpace(fmt.Sprintln(entry.Actor, entry.Action, entry.Target, entry.Reason)))
			}
			if cursor = strings.Trim(page.at("next_cursor").json, `"`); strings.Contains(page.json, "secret-") || strings.Contains(page.json, secret) || strings.Contains(page.json, ops.token) {
				page.failf("it holds a secret")
			}
		}
		expect(t, "the log", strings.Join(lines, "; "),
			"admin queue.configure; ops task.cancel "+id+" 顾客 asked; ops subscription.configure hook; ops schedule.configure nightly; admin credential.create ops")
		expect(t, "the entries that one queue's manager sees", len(ops.get("/v1/audit").at("entries").items()), 3)
		api.get("/v1/audit?actor=ops&action=task.cancel").has("entries.0.target", `"`+id+`"`, "entries.1", "")

		orbittest.StartWith(t, server.Config{DB: db.URL, DataDir: db.Dir, AuditRetention: time.Second})
		eventually(t, "old entries to be deleted", func() bool { return api.get("/v1/audit").at("entries").json == "[]" })
	})
}
