package console_test

import (
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/orbit-tasks/orbit"
)

func TestQueueSettings(t *testing.T) {
	s := newScene(t)
	q := s.Client.Queue("eu:billing")
	must(q.Configure(t.Context(), orbit.QueueUpdate{MaxRunning: new(4)}))
	b := s.browser(s.Token)
	b.Follow("#queues a")
	b.Follow("#pause button")
	expect(t, "paused", must(q.Info(t.Context())).Paused, true)

	must(q.Configure(t.Context(), orbit.QueueUpdate{GroupMaxRunning: new(7)}))
	b.Fill("[name=max_running]", "")
	b.Fill("[name=rate]", "50")
	b.Fill("[name=rate_per]", "a minute")
	expect(t, "a malformed period", b.Follow("#limits button"), http.StatusBadRequest)
	b.Fill("[name=rate_per]", "1m")
	b.Follow("#limits button")
	info := must(q.Info(t.Context()))
	expect(t, "the limits", info.Limits, orbit.Limits{Rate: orbit.Rate{Count: 50, Per: orbit.Duration(time.Minute)}})
	expect(t, "a limit that someone else set meanwhile", info.GroupMaxRunning, 7)
}

func TestSchedulesAndSubscriptions(t *testing.T) {
	s := newScene(t)
	pages, b := s.furnish("charge"), s.browser(s.Token)

	b.Open("/schedules")
	b.Shows("#schedules", "18:00:00 UTC", "Pending")
	b.Follow("#schedules a")
	expect(t, "next runs", b.Count("#next dd"), 5)
	must(s.Client.Fail(t.Context(), orbit.Failure{Receipt: s.claim("reports").Receipt, Error: "no data", Permanent: true}))
	b.Follow("[value=run]")
	b.Shows("#ticks", "Failed", "Pending")
	expect(t, "the schedule's tasks", s.count(orbit.TaskFilter{Schedule: "nightly"}), 2)
	b.Follow("[value=pause]")
	expect(t, "paused", must(s.Client.Queue("reports").Schedule("nightly").Info(t.Context())).Paused, true)

	ledger := func() *orbit.SubscriptionInfo {
		return must(s.Client.Queue("billing").Subscription("ledger").Info(t.Context()))
	}
	before := ledger().Pending
	b.Open(pages["subscription"])
	b.Click("#dead [popovertarget]")
	b.Follow("#dead [value=skip]")
	expect(t, "dead after a skip", ledger().Dead, 1)
	b.Follow("#dead .toolbar button")
	expect(t, "dead after redelivery", ledger().Dead, 0)
	expect(t, "pending", ledger().Pending, before+1)
	b.Fill("[name=from]", "2020-01-01T00:00")
	b.Follow("#replay button")
	expect(t, "pending after a replay", ledger().Pending, before+2)
	b.Follow("[value=pause]")
	expect(t, "paused", ledger().Paused, true)
}

func TestAppsAndCredentials(t *testing.T) {
	s := newScene(t)
	s.submit("billing", orbit.TaskRequest{Type: "charge"})
	b := s.browser(s.Token)
	b.Open("/apps")
	b.Fill("#new-app [name=name]", "shop")
	b.Follow("#new-app button")
	b.Click("#app-shop summary")
	b.Fill("#app-shop [name=max_bytes]", "2 GiB")
	b.Follow("#app-shop form button")
	expect(t, "the quota", must(s.Client.App(t.Context(), "shop")).Quota, orbit.Quota{MaxBytes: 2 << 30})

	b.Follow("#app-shop a.button")
	b.Shows("main", "No queues yet")
	b.Follow("nav a[href=credentials]")
	expect(t, "the URL", b.Path(), "/app/shop/credentials")
	b.Fill("#create [name=name]", "checkout")
	b.Fill("[name=queues]", "orders, mail")
	expect(t, "a credential with no scope", b.Follow("#create button"), http.StatusBadRequest)
	b.Click("[value=submit]")
	b.Follow("#create button")
	whoami := func(token string) (*orbit.Credential, error) {
		client, err := orbit.Connect(t.Context(), s.URL, token)
		if err != nil {
			return nil, err
		}
		defer client.Close()
		return client.Whoami(t.Context())
	}
	first := b.Text("#token")
	if who := must(whoami(first)); who.App != "shop" || len(who.Queues) != 2 {
		t.Errorf("the new token is %+v", who)
	}

	b.Follow("main a.button")
	lacks(t, b.Text("main"), first, "Not yet")
	b.Click("[popovertarget=rotate-0]")
	b.Screenshot("rotate")
	b.Follow("[value=rotate]")
	second := b.Text("#token")
	expect(t, "the old token during the overlap", must(whoami(first)).Name, must(whoami(second)).Name)
	b.Follow("main a.button")
	b.Shows("#credentials", "The old token stops working: in 23 h")
	b.Click("[popovertarget=revoke-0]")
	b.Follow("[value=revoke]")
	if _, err := whoami(second); !errors.Is(err, orbit.ErrUnauthenticated) {
		t.Errorf("a revoked token: %v", err)
	}
}
