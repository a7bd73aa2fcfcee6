package console_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/web/webtest"
)

const (
	bigNumber = "9007199254740993"
	rows      = "#results tbody tr"
)

func TestSearchIsKeptInTheURL(t *testing.T) {
	s := newScene(t)
	s.failed("billing", orbit.TaskRequest{Type: "refund"}, "Card declined")
	charges := s.submitMany("billing", 60, orbit.TaskRequest{Type: "charge", Labels: map[string]string{"region": "eu"}})
	s.submitMany("mail", 3, orbit.TaskRequest{Type: "charge"})
	b := s.browser(s.Token)

	b.Open("/tasks")
	b.Shows(".tabs", "All 64", "Failed 1")
	b.Fill("#search [name=type]", " charge ")
	b.Fill("[name=label]", "region:eu")
	b.Fill("[name=created_after]", "2020-01-02T03:04")
	b.Follow("#search button")
	shared := "/tasks?created_after=2020-01-02T03%3A04&label=region%3Aeu&type=charge"
	expect(t, "the URL", b.Path(), shared)
	expect(t, "the first page", b.Count(rows), 50)
	b.Follow("[rel=next]")
	expect(t, "the second page", b.Count(rows), 10)
	b.Follow(".tabs a[href*=failed]")
	b.Shows("main", "No task matches")

	// A colleague who is sent the link signs in and sees the same.
	b.Follow(".account button")
	b.Open(shared)
	b.Press(s.Token)
	b.Enter()
	expect(t, "the URL after signing in", b.Path(), shared)
	expect(t, "the type in the form", b.Eval[string](`document.querySelector("[name=type]").value`), "charge")

	for query, want := range map[string]int{
		"error=DECLINED": 1, "queue=mail": 3, "business_key=order-1001": 2, "created_before=2020-01-01T00:00:00Z": 0, "queue=mail&waiting_for=worker": 3,
	} {
		b.Open("/tasks?" + query)
		expect(t, query, b.Count(rows), want)
	}
	for query, cause := range map[string]string{"label=eu": "name:value", "qeueu=mail": "qeueu", "created_after=yesterday": "It must be a time"} {
		expect(t, query, b.Open("/tasks?"+query), http.StatusBadRequest)
		b.Shows("[role=alert]", cause)
	}
	b.Fill("#jump input", charges[0].ID+" ")
	b.Follow("#jump button")
	expect(t, "the URL of a pasted id", b.Path(), "/tasks/"+charges[0].ID)
}

func TestTaskPageSaysWhyItWaits(t *testing.T) {
	s := newScene(t)
	held := s.inReview("keyed", orbit.TaskRequest{Type: "charge", SerialKey: "account-7"}, "timeout")
	must(s.Client.Queue("paused").Configure(t.Context(), orbit.QueueUpdate{Paused: new(true)}))
	must(s.Client.Queue("limited").Configure(t.Context(), orbit.QueueUpdate{MaxRunning: new(1), Lease: new(orbit.Duration(time.Hour))}))
	limited := s.submitMany("limited", 2, orbit.TaskRequest{Type: "x"})[1]
	must(s.Client.Queue("limited").Claim(t.Context(), orbit.Claim{Max: 2}))
	b := s.browser(s.Token)
	for _, c := range []struct {
		task       *orbit.Task
		says, link string
	}{
		{s.submit("idle", orbit.TaskRequest{Type: "x"}), "no worker is connected", "/workers?queue=idle"},
		{s.submit("idle", orbit.TaskRequest{Type: "x", Delay: orbit.Duration(330 * time.Minute)}), "in 5 h", ""},
		{s.submit("paused", orbit.TaskRequest{Type: "x"}), "Its queue is paused", "/queues/paused"},
		{limited, "Running at once: 1", "/queues/limited"},
		{s.submit("keyed", orbit.TaskRequest{Type: "x", SerialKey: "account-7"}), "serial key account-7", "/tasks/" + held.ID},
		{s.submit("keyed", orbit.TaskRequest{Type: "x", After: []string{held.ID}}), "It runs after other tasks", "/tasks/" + held.ID},
	} {
		b.Open("/tasks/" + c.task.ID)
		if b.Shows("#standing", c.says); c.link != "" {
			b.Follow("#standing a")
			expect(t, c.says, b.Path(), c.link)
		}
	}
	b.Shows("#standing", "2 tasks wait for it")
}

func TestRetryKeepsDigitsAndSendsTheVersion(t *testing.T) {
	s := newScene(t)
	payload := `{"id":` + bigNumber + `,"price":1.10}`
	task := s.failed("billing", orbit.TaskRequest{Type: "charge", Payload: []byte(payload)}, "declined")
	b := s.browser(s.Token)
	b.Open("/tasks/" + task.ID)
	b.Shows("#payload", bigNumber, "1.10")

	// Someone else retries it, and it fails again, while the page is open.
	must(s.Client.Retry(t.Context(), task.ID, orbit.Action{}))
	must(s.Client.Fail(t.Context(), orbit.Failure{Receipt: s.claim("billing").Receipt, Error: "account closed", Permanent: true}))
	b.Fill("#act [name=reason]", "new card")
	expect(t, "a retry from the old page", b.Follow("#act button"), http.StatusConflict)
	b.Shows("main", "the task has changed", "account closed")
	expect(t, "the state", s.task(task.ID).State, orbit.StateFailed)

	b.Follow("#act button")
	b.Shows("#timeline", "new card")
	lease := s.claim("billing")
	expect(t, "the payload that the worker gets", string(lease.Task.Payload), payload)
	must(s.Client.Complete(t.Context(), orbit.Completion{Receipt: lease.Receipt, Result: []byte(bigNumber)}))
	b.Await("#result", bigNumber)
}

func TestARefreshKeepsInputThatCameBackWithAnError(t *testing.T) {
	s := newScene(t)
	task := s.submit("billing", orbit.TaskRequest{Type: "charge"})
	b := s.browser(s.Token)
	b.Open("/tasks/" + task.ID)
	b.Fill("#act [name=reason]", "sent twice")
	lease := s.claim("billing")
	expect(t, "a cancel of a task that has started since", b.Follow("#act button"), http.StatusConflict)
	must(s.Client.Fail(t.Context(), orbit.Failure{Receipt: lease.Receipt, Error: "declined"}))
	b.Await("#timeline", "declined")
	expect(t, "the reason", b.Eval[string](`document.querySelector("[name=reason]").value`), "sent twice")
}

func TestResolveAReview(t *testing.T) {
	s := newScene(t)
	task := s.inReview("billing", orbit.TaskRequest{Type: "charge", SerialKey: "account-7"}, "the bank did not answer")
	b := s.browser(s.credential("oncall", nil, orbit.ScopeRead, orbit.ScopeManage))
	b.Open("/review")
	b.Shows(rows, "the bank did not answer", "Attempt 1 on worker-1")
	b.Follow("#results a.button")

	b.Click("[value=succeeded]")
	b.Fill("[name=result]", `{"receipt": `+bigNumber)
	b.Fill("[name=key_state]", `{"balance": 5}`)
	b.Fill("#resolve [name=reason]", "on the statement")
	expect(t, "a malformed result", b.Follow("#resolve button"), http.StatusBadRequest)
	b.Shows("[role=alert]", "It must be JSON")
	b.Fill("[name=result]", b.Eval[string](`document.querySelector("[name=result]").value`)+"}")
	b.Follow("#resolve button")

	b.Shows("main", "now: Succeeded", "oncall", "on the statement", bigNumber)
	var result struct{ Receipt int64 }
	if err := s.task(task.ID).DecodeResult(&result); err != nil || result.Receipt != 9007199254740993 {
		t.Errorf("result %v, %v", result, err)
	}
	expect(t, "the key state", string(must(s.Client.Queue("billing").KeyState(t.Context(), "account-7")).Value), `{"balance":5}`)
	b.Open("/audit")
	b.Shows("#entries tbody tr:first-child", "oncall", "task.resolve", task.ID, "127.0.0.1", "on the statement")
}

func TestBulkActsOnWhatItCounted(t *testing.T) {
	s := newScene(t)
	s.failed("billing", orbit.TaskRequest{Type: "charge"}, "declined")
	counted := s.submitMany("billing", 1100, orbit.TaskRequest{Type: "charge"})
	s.submitMany("mail", 3, orbit.TaskRequest{Type: "send"})
	b := s.browser(s.Token)

	b.Open("/tasks?queue=billing")
	b.Follow("[value=cancel]")
	b.Shows("h1", "Cancel 1100 tasks")
	expect(t, "cancelled before confirming", s.count(orbit.TaskFilter{State: orbit.StateCancelled}), 0)
	started, late := s.claim("billing").Task, s.submit("billing", orbit.TaskRequest{Type: "charge"})
	b.Follow("#confirm button")
	b.Shows("main", "Done for 1099 tasks", "1 task was left", started.ID)
	expect(t, "cancelled", s.count(orbit.TaskFilter{State: orbit.StateCancelled}), 1099)
	expect(t, "the task that came later", s.task(late.ID).State, orbit.StatePending)
	expect(t, "the task that had started was asked to stop", s.task(started.ID).CancelRequested, false)

	b.Open("/tasks?state=cancelled")
	b.Click("[name=id][value='" + counted[1099].ID + "']")
	b.Click("[name=id][value='" + counted[1090].ID + "']")
	b.Follow("[value=retry]")
	b.Shows("h1", "Retry 2 tasks")
	b.Follow("#confirm button")
	expect(t, "back at the list", b.Path(), "/tasks?state=cancelled")
	expect(t, "a ticked task", s.task(counted[1090].ID).State, orbit.StatePending)
	expect(t, "still cancelled", s.count(orbit.TaskFilter{State: orbit.StateCancelled}), 1097)

	expect(t, "a misspelt filter", b.Open("/bulk?action=cancel&qeueu=mail"), http.StatusBadRequest)
}

func TestResolveByCause(t *testing.T) {
	s := newScene(t)
	for _, text := range []string{"no answer for order 1001", "no answer for order 1002", "connection reset"} {
		s.inReview("billing", orbit.TaskRequest{Type: "charge"}, text)
	}
	b := s.browser(s.Token)
	b.Open("/review")
	b.Follow("#causes a.button")
	b.Shows("h1", "Resolve 2 tasks")
	b.Click("[name=outcome][value=failed]")
	b.Follow("#confirm button")
	expect(t, "failed", s.count(orbit.TaskFilter{State: orbit.StateFailed}), 2)
	b.Shows(rows, "connection reset")
}

func TestKeyboardAlone(t *testing.T) {
	s := newScene(t)
	task := s.inReview("billing", orbit.TaskRequest{Type: "charge"}, "timeout")
	b := webtest.Start(t, s.URL)
	tabTo := func(selector string) {
		t.Helper()
		for range 60 {
			if b.Press(kb.Tab); b.Count(selector+":focus-visible") == 1 {
				expect(t, "the focus ring of "+selector, b.Eval[string]("getComputedStyle(document.activeElement).outlineStyle"), "solid")
				return
			}
		}
		t.Fatalf("Tab never reaches %s on %s", selector, b.Path())
	}
	b.Open("/")
	b.Press(s.Token)
	b.Enter()
	tabTo("nav a[href=review]")
	b.Enter()
	b.Press(kb.Tab + kb.Enter + kb.Tab)
	expect(t, "the skip link leads into the content", b.Count("main :focus"), 1)
	tabTo("#results a.button")
	b.Enter()
	tabTo("[name=outcome]")
	b.Press(kb.ArrowDown + kb.Tab + "not charged")
	b.Enter()
	b.Shows("#timeline", "retry: not charged")
	expect(t, "the state", s.task(task.ID).State, orbit.StatePending)
}
