package console_test

import (
	"encoding/json"
	"maps"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/orbit-tasks/orbit"
)

var listPages = map[string]string{
	"overview": "/", "tasks": "/tasks", "review": "/review", "schedules": "/schedules", "subscriptions": "/subscriptions",
	"workers": "/workers", "apps": "/apps", "credentials": "/credentials", "audit": "/audit",
}

// furnish gives every page something to show, with text wherever users can write any. It returns the pages by name.
func (s *scene) furnish(text string) map[string]string {
	ctx, value := s.t.Context(), must(json.Marshal(map[string]string{"note": text}))
	request := orbit.TaskRequest{Type: text, Payload: value, BusinessKey: text, Group: text, Labels: map[string]string{"note": text}}
	q := s.Client.Queue("billing")
	must(q.Configure(ctx, orbit.QueueUpdate{Lease: new(orbit.Duration(time.Hour))}))

	failed := s.failed("billing", request, text)
	must(s.Client.Retry(ctx, failed.ID, orbit.Action{Reason: text}))
	done := must(s.Client.Complete(ctx, orbit.Completion{Receipt: s.claim("billing").Receipt, Result: value}))
	failed = s.failed("billing", request, text)

	running := s.submit("billing", request)
	lease := must(q.Claim(ctx, orbit.Claim{Worker: text}))[0]
	must(s.Client.Heartbeat(ctx, orbit.Heartbeat{
		Receipt: lease.Receipt, Progress: []byte(`{"done":3,"total":8}`), Checkpoint: value, Steps: map[string]json.RawMessage{text: value},
	}))
	dependent := s.submit("billing", orbit.TaskRequest{Type: text, After: []string{done.ID, running.ID}})

	request.SerialKey = text
	held := s.inReview("billing", request, text)
	behind := s.submit("billing", request)

	s.connectWorker("billing", text)
	s.killDeliveries("billing", "ledger", 2, text)
	schedule := s.Client.Queue("reports").Schedule("nightly")
	must(schedule.Configure(ctx, orbit.ScheduleUpdate{Cron: new("0 2 * * *"), TimeZone: new("Asia/Shanghai"), Task: &orbit.TaskRequest{Type: text, Payload: value}}))
	must(schedule.RunNow(ctx))
	must(s.Client.PutApp(ctx, orbit.DefaultApp, orbit.AppUpdate{Quota: orbit.QuotaUpdate{MaxUnfinished: new(int64(6)), MaxBytes: new(int64(2 << 30))}}))
	must(s.Client.PutApp(ctx, "shop", orbit.AppUpdate{}))
	must(s.Client.CreateCredential(ctx, orbit.DefaultApp, orbit.CredentialRequest{
		Name: "checkout", Scopes: []orbit.Scope{orbit.ScopeSubmit, orbit.ScopeRead}, Queues: []string{"billing"},
		ExpiresIn: orbit.Duration(80 * time.Hour),
	}))

	pages := map[string]string{
		"queue": "/queues/billing", "schedule": "/queues/reports/schedules/nightly", "subscription": "/queues/billing/subscriptions/ledger",
		"task-succeeded": "/tasks/" + done.ID, "task-failed": "/tasks/" + failed.ID, "task-running": "/tasks/" + running.ID,
		"task-dependent": "/tasks/" + dependent.ID, "task-review": "/tasks/" + held.ID, "task-behind": "/tasks/" + behind.ID,
		"confirm": "/bulk?action=resolve", "search": "/tasks?label=note:x",
	}
	maps.Copy(pages, listPages)
	return pages
}

// unnamedControls lists the links, buttons and fields that a screen reader could not name.
const unnamedControls = `[...document.querySelectorAll("a, button, select, textarea, input:not([type=hidden])")]
	.filter(e => !(e.labels?.length || e.ariaLabel || e.textContent.trim())).map(e => e.outerHTML).join("\n")`

func TestEveryPageKeepsUsersTextAsText(t *testing.T) {
	const markup = `"'></pre></textarea><i id=planted>%s|{{.}}</i><script>planted()</script>&amp;`
	s := newScene(t)
	pages, b := s.furnish(markup), s.browser(s.Token)
	for name, path := range pages {
		expect(t, name+": status", b.Open(path), http.StatusOK)
		expect(t, name+": planted elements", b.Count("#planted, main script"), 0)
		expect(t, name+": controls with no name", b.Eval[string](unnamedControls), "")
		expect(t, name+": wider than the window", b.Eval[bool]("document.documentElement.scrollWidth > innerWidth"), false)
		switch name {
		case "overview", "queue", "subscriptions", "apps", "credentials", "search":
		default:
			b.Shows("main", markup)
		}
	}

	b.Open(pages["task-failed"])
	b.Follow("a[href^='tasks?label']")
	expect(t, "tasks with the label", b.Count("#results tbody tr"), 5)
	expect(t, "the label in the form", b.Eval[string](`document.querySelector("[name=label]").value`), "note:"+markup)
	expect(t, "planted elements", b.Count("#planted"), 0)
}

func TestEveryPageInChinese(t *testing.T) {
	s := newScene(t)
	pages, b := s.furnish("月度账单"), s.browser(s.Token)
	b.Follow("[name=lang][value=zh]")
	b.Follow("[name=theme][value=dark]")
	// Ids, names, code and units are the same in both languages.
	const prose = `const page = document.body.cloneNode(true);
		page.querySelectorAll("pre, code, .mono, .tag, .clip, h1, [lang=en]").forEach(e => e.remove());
		[...page.querySelectorAll("*")].flatMap(e => [...e.childNodes].filter(n => n.nodeType == 3).map(n => n.data).concat(e.ariaLabel)).join(" ")`
	names := regexp.MustCompile(`\b[a-z](-\w+){2,}|Orbit|UTC|JSON|HTTP|API|[KMG]iB|Webhook|WebSocket|Worker|Asia/Shanghai|on_lost|review|billing|reports|ledger|nightly|checkout|default|shop|admin|worker-1|\w*\d\w*`)
	for name, path := range pages {
		expect(t, name+": status", b.Open(path), http.StatusOK)
		if english := regexp.MustCompile(`[A-Za-z]{3,}`).FindAllString(names.ReplaceAllString(b.Eval[string](prose), ""), -1); english != nil {
			t.Errorf("%s shows English: %q", name, english)
		}
		lacks(t, b.Text("body"), "%!")
		b.Screenshot("zh-" + name)
	}
}

func TestEveryPageFitsAPhone(t *testing.T) {
	s := newScene(t)
	pages, b := s.furnish("charge"), s.browser(s.Token)
	b.Run("narrow the window", chromedp.EmulateViewport(375, 700))
	for name, path := range pages {
		b.Open(path)
		expect(t, name+": its width", b.Eval[int]("document.documentElement.scrollWidth"), 375)
		b.Screenshot("phone-" + name)
	}
}

func TestEmptyPagesSayWhatToDo(t *testing.T) {
	s := newScene(t)
	b := s.browser(s.Token)
	for name, path := range listPages {
		if expect(t, name+": status", b.Open(path), http.StatusOK); name != "apps" && strings.TrimSpace(b.Text(".empty p")) == "" {
			t.Errorf("%s gives no advice:\n%s", name, b.Text("main"))
		}
		b.Screenshot("empty-" + name)
	}
	expect(t, "a malformed id", b.Open("/tasks/nonsense"), http.StatusNotFound)
	expect(t, "a missing queue", b.Open("/queues/nowhere"), http.StatusNotFound)
	b.Shows("[role=alert]", `there is no queue "nowhere"`)
}

func TestOverviewIsLiveAndNamesWhatNeedsAttention(t *testing.T) {
	s := newScene(t)
	b := s.browser(s.Token)
	b.Shows("main", "No queues yet")
	s.furnish("charge")
	b.Await("#attention", "This credential expires in 3 days")
	b.Shows("#attention", "1 task needs review", "2 deliveries are dead", "1 task is waiting, and no worker is connected",
		"2 tasks failed in the last 15 minutes", "Unfinished tasks: 83% of the quota")
	b.Shows("#charts .chart:nth-child(2) .legend", "3\nPending", "1\nRunning")
	expect(t, "small charts", b.Count("#queues polyline"), 2*4)
	b.Follow("#queues a[href='queues/billing']")
	b.Shows("#attention", "1 task needs review", "2 deliveries are dead")
	lacks(t, b.Text("#attention"), "reports")
	b.Shows("#about", "connected", "ledger")
	lacks(t, b.Text("#about"), "0 connected")
	b.Follow("#attention a[href^=review]")
	expect(t, "tasks to review", b.Count("#results tbody tr"), 1)
}
