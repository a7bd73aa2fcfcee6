package suite_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/orbit-tasks/orbit/internal/testdb"
	"github.com/orbit-tasks/orbit/orbittest"
)

// rawAPI calls a node as a program in another language would, with none of the SDK's types.
type rawAPI struct {
	t               *testing.T
	url, token, app string
}

func overHTTP(t *testing.T, node *orbittest.Node) rawAPI {
	return rawAPI{t: t, url: node.URL, token: node.Token}
}

// overHTTPOnEveryDatabase runs a test against one node on each database.
func overHTTPOnEveryDatabase(t *testing.T, test func(*testing.T, rawAPI)) {
	t.Helper()
	testdb.Each(t, func(t *testing.T, db testdb.DB) { test(t, overHTTP(t, startNode(t, db))) })
}

// rawReply is a reply, or one value within its body.
type rawReply struct {
	t       *testing.T
	request string
	status  int
	header  http.Header
	json    string
}

var rawClient = &http.Client{Transport: &http.Transport{DisableKeepAlives: true, ExpectContinueTimeout: time.Minute}}

// call sends a body that is a format if it has arguments.
func (a rawAPI) call(method, path, body string, args ...any) rawReply {
	a.t.Helper()
	if len(args) > 0 {
		body = fmt.Sprintf(body, args...)
	}
	request := must(http.NewRequestWithContext(a.t.Context(), method, a.url+path, strings.NewReader(body)))(a.t)
	request.Header.Set("Content-Type", "application/json")
	if len(body) > 4<<20 {
		// A refusal by size closes the connection, which could fail the write before the reply is read.
		request.Header.Set("Expect", "100-continue")
	}
	if a.token != "" {
		request.Header.Set("Authorization", "Bearer "+a.token)
	}
	if a.app != "" {
		request.Header.Set("Orbit-App", a.app)
	}
	response, err := rawClient.Do(request)
	if err != nil {
		a.t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	data := must(io.ReadAll(response.Body))(a.t)
	return rawReply{a.t, fmt.Sprintf("%s %.200s %.200q", method, path, body), response.StatusCode, response.Header, string(data)}
}

func (a rawAPI) get(path string) rawReply {
	a.t.Helper()
	return a.call(http.MethodGet, path, "")
}

func (a rawAPI) post(path, body string, args ...any) rawReply {
	a.t.Helper()
	return a.call(http.MethodPost, path, body, args...)
}

func (a rawAPI) put(path, body string, args ...any) rawReply {
	a.t.Helper()
	return a.call(http.MethodPut, path, body, args...)
}

func (r rawReply) failf(format string, args ...any) {
	r.t.Helper()
	r.t.Fatalf("%s: %s\nreply %d: %.1500s", r.request, fmt.Sprintf(format, args...), r.status, r.json)
}

func (r rawReply) is(status int) rawReply {
	r.t.Helper()
	if r.status != status {
		r.failf("want status %d", status)
	}
	return r
}

// at returns the value at a path like "leases.0.task". Its json is empty if there is none.
func (r rawReply) at(path string) rawReply {
	for step := range strings.SplitSeq(path, ".") {
		if index, err := strconv.Atoi(step); err == nil {
			items := r.items()
			if r.json = ""; index < len(items) {
				r = items[index]
			}
			continue
		}
		var fields map[string]json.RawMessage
		_ = json.Unmarshal([]byte(r.json), &fields)
		r.json = string(fields[step])
	}
	return r
}

func (r rawReply) items() (items []rawReply) {
	var values []json.RawMessage
	_ = json.Unmarshal([]byte(r.json), &values)
	for _, value := range values {
		r.json = string(value)
		items = append(items, r)
	}
	return items
}

// has compares the JSON text at each path with the text after it. An empty one means absent.
func (r rawReply) has(pathsAndValues ...string) rawReply {
	r.t.Helper()
	for i := 0; i < len(pathsAndValues); i += 2 {
		if path, want := pathsAndValues[i], pathsAndValues[i+1]; r.at(path).json != want {
			r.failf("%s is %.200s, want %.200s", path, r.at(path).json, want)
		}
	}
	return r
}

func decodeAt[T any](r rawReply, path string) (value T) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.at(path).json), &value); err != nil {
		r.failf("%s: %v", path, err)
	}
	return value
}

func (r rawReply) text(path string) string {
	r.t.Helper()
	return decodeAt[string](r, path)
}

func (r rawReply) number(path string) int64 {
	r.t.Helper()
	return decodeAt[int64](r, path)
}

func (r rawReply) time(path string) time.Time {
	r.t.Helper()
	if !strings.HasSuffix(r.text(path), "Z") {
		r.failf("%s is not in UTC", path)
	}
	return decodeAt[time.Time](r, path)
}

// mentions checks that the text at a path holds each of the words.
func (r rawReply) mentions(path string, words ...string) rawReply {
	r.t.Helper()
	for _, word := range words {
		if !strings.Contains(r.text(path), word) {
			r.failf("%s does not mention %q", path, word)
		}
	}
	return r
}

// refused checks for an RFC 9457 document whose detail holds each of the words.
func (r rawReply) refused(status int, code string, words ...string) rawReply {
	r.t.Helper()
	if r.is(status).header.Get("Content-Type") != "application/problem+json" {
		r.failf("Content-Type is %q", r.header.Get("Content-Type"))
	}
	return r.has("code", strconv.Quote(code), "status", strconv.Itoa(status)).mentions("detail", words...)
}

// The calls below work on the queue "q".

// submit returns the new task's id.
func (a rawAPI) submit(body string, args ...any) string {
	a.t.Helper()
	return a.post("/v1/queues/q/tasks", body, args...).is(201).text("id")
}

func (a rawAPI) task(id string) rawReply {
	a.t.Helper()
	return a.get("/v1/tasks/" + id).is(200)
}

// settled waits until a task has ended or needs review.
func (a rawAPI) settled(id string) rawReply {
	a.t.Helper()
	return a.get("/v1/tasks/" + id + "?wait=2m").is(200)
}

// claim waits for one lease, which must be on the given task.
func (a rawAPI) claim(id string) rawReply {
	a.t.Helper()
	return a.post("/v1/queues/q/claim", `{"worker":"w","max":1,"wait":"2m"}`).is(200).at("leases.0").has("task.id", strconv.Quote(id))
}

// claimAll returns the leases on all that is ready.
func (a rawAPI) claimAll() []rawReply {
	a.t.Helper()
	return a.post("/v1/queues/q/claim", `{"worker":"w","max":1000,"wait":"0s"}`).is(200).at("leases").items()
}

func (a rawAPI) expectNothingReady() {
	a.t.Helper()
	a.post("/v1/queues/q/claim", `{"worker":"w","max":10,"wait":"0s"}`).is(200).has("leases", "[]")
}

// report sends a heartbeat, complete, fail or release, with more fields if they are given.
func (a rawAPI) report(verb string, lease rawReply, fields ...string) rawReply {
	a.t.Helper()
	return a.post("/v1/leases/"+verb, "{"+strings.Join(append(fields, `"receipt":`+lease.at("receipt").json), ",")+"}")
}

// journal returns the queue's events, through a new subscription.
func (a rawAPI) journal() (events []rawReply) {
	a.t.Helper()
	path := fmt.Sprint("/v1/queues/q/subscriptions/journal-", time.Now().UnixNano())
	a.put(path, `{"ordered":false}`).is(200)
	for _, delivery := range a.post(path+"/receive", `{"max":1000,"wait":"0s"}`).is(200).at("deliveries").items() {
		events = append(events, delivery.at("event"))
	}
	return events
}

// expectEvents checks the journal's types, given less their prefix and with spaces between them.
func (a rawAPI) expectEvents(want string) []rawReply {
	a.t.Helper()
	events, types := a.journal(), []string{}
	for _, event := range events {
		types = append(types, strings.TrimPrefix(event.text("type"), "orbit.task."))
	}
	expect(a.t, "the journal", strings.Join(types, " "), want)
	return events
}
