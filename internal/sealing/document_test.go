package sealing

import (
	"bytes"
	"context"
	"encoding/hex"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/faults"
	"github.com/orbit-tasks/orbit/internal/jsonx"
	"github.com/orbit-tasks/orbit/seal"
)

func TestLifeOfADocument(t *testing.T) {
	w := newWorld(t)
	const at = "/v1/documents/2027%2F%E5%90%88%E5%90%8C"
	call := func(method, rest, body string, headers ...string) reply {
		return w.http(adminToken, method, at+rest, body, headers...)
	}
	w.want(call("GET", "", ""), 404, "not_found")
	w.want(call("POST", "/seals", `{"request_id":"a"}`), 404, "upload it first")
	w.want(call("PUT", "", "plain text"), 422, "not-a-pdf")
	w.want(call("PUT", "?name=%E5%90%88%E5%90%8C.pdf", string(contract)), 201, `"revision":0`)
	w.want(call("PUT", "", string(contract)), 200, `"seals":[]`)
	w.want(call("PUT", "", string(contract)+"\n"), 409, "idempotency_conflict")

	const first = `{"request_id":"a","identity":"demo","placements":[{"page":1,"x":100,"y":100,"width":40}],"metadata":{"n":9007199254740993,"m":1}}`
	w.want(call("POST", "/seals", first), 201, `"revision":1`)
	w.want(call("POST", "/seals", strings.Replace(first, `"n":9007199254740993,"m":1`, `"m":1, "n":9007199254740993`, 1)), 200, `"revision":1`)
	w.want(call("POST", "/seals", strings.Replace(first, "993", "992", 1)), 409, "idempotency_conflict")
	w.want(call("POST", "/seals", `{"request_id":"b","expected_revision":0}`), 409, "revision_conflict")
	w.want(call("POST", "/seals", `{"request_id":"b","placements":[{"page":9}]}`), 422, `the last page is 3 (no-such-page)"`)
	w.want(call("POST", "/seals", `{"request_id":"b","expected_revision":1}`), 201, `"revision":2`)
	w.want(call("GET", "", ""), 200, `"metadata":{"n":9007199254740993,"m":1}`)

	document := w.admin.Document("2027/合同")
	newest, previous := w.wantSeals(document, 2), contract
	for _, made := range must(document.Info(t.Context())).Seals {
		pdf := w.download(document, made.Revision)
		if !bytes.HasPrefix(newest, pdf) || !bytes.HasPrefix(pdf, previous) || made.SHA256 != hex.EncodeToString(digest(pdf)) ||
			made.PreviousSHA256 != hex.EncodeToString(digest(previous)) || made.Credential != "admin" || made.CertificateSHA256 == "" || made.Time.IsZero() {
			t.Errorf("the record does not fit the file: %+v", made)
		}
		previous = pdf
	}
	if stored := len(allBytes(w.files("2027/合同", "*.pdf")...)); stored != len(newest) {
		t.Errorf("the store holds %d bytes for a file of %d", stored, len(newest))
	}
	whole := call("GET", "/content", "")
	if got := whole.header.Get("Content-Disposition"); !strings.Contains(got, "%E5%90%88%E5%90%8C.pdf") {
		t.Errorf("Content-Disposition is %s", got)
	}
	w.want(call("GET", "/content", "", "If-None-Match", whole.header.Get("ETag")), 304, "")
	w.want(call("GET", "/content?revision=1", "", "If-None-Match", whole.header.Get("ETag")), 200, "%PDF")
	from := len(contract) - 10
	if part := call("GET", "/content", "", "Range", fmt.Sprintf("bytes=%d-%d", from, from+99)); part.status != 206 || part.body != string(newest[from:from+100]) {
		t.Errorf("a range across two objects: %d %q", part.status, part.body)
	}
	w.want(call("GET", "/content?revision=3", ""), 404, "the newest is 2")

	w.want(call("DELETE", "", ""), 204, "")
	w.want(call("DELETE", "", ""), 204, "")
	for _, got := range []reply{call("GET", "", ""), call("GET", "/content", ""), call("PUT", "", string(contract)), call("POST", "/seals", first)} {
		w.want(got, 410, "gone")
	}
	if left, held := w.files("2027/合同", "*.*"), w.files("2027/合同", "quarantine/*"); len(left) != 1 || len(held) != 6 {
		t.Errorf("after a delete the store has %q, and in quarantine %q", left, held)
	}
}

func TestBadRequestsStoreNothing(t *testing.T) {
	w := newWorld(t)
	w.upload("d")
	for body, words := range map[string]string{
		`{}`:                                                                        "request_id is required",
		`{"request_id":"a","placement":[]}`:                                         "placement",
		`{"request_id":"a","identity":"acme"}`:                                      "no identity",
		`{"request_id":"a","level":"B-T"}`:                                          "timestamp",
		`{"request_id":"a","certify":"yes"}`:                                        "invalid-option",
		`{"request_id":"a","placements":[{"width":-1}]}`:                            "invalid-option",
		`{"request_id":"a","placements":[{"edge":{"side":"middle"}}]}`:              "invalid-option",
		`{"request_id":"a","metadata":"` + strings.Repeat("x", 17<<10) + `"}`:       "metadata",
		`{"request_id":"` + strings.Repeat("x", 256) + `"}`:                         "255",
		`{"request_id":"a","encrypted_password":"AAAA","expected_revision":"zero"}`: "encrypted_password",
	} {
		if got := w.http(adminToken, "POST", "/v1/documents/d/seals", body); got.status != 400 && got.status != 422 || !strings.Contains(got.body, words) {
			t.Errorf("%.80s: %d %s", body, got.status, got.body)
		}
	}
	w.want(w.http(adminToken, "POST", "/v1/documents/d/timestamps", `{"request_id":"a"}`), 422, "--timestamp-url")
	w.want(w.http(adminToken, "POST", "/v1/documents/d/seals?wait=1h", `{"request_id":"a"}`), 400, "5m")
	for _, id := range []string{"%FF", storeKey, strings.Repeat("x", 256)} {
		w.want(w.http(adminToken, "PUT", "/v1/documents/"+id, string(contract)), 400, "id")
	}
	w.want(w.http(adminToken, "PUT", "/v1/documents/short", string(contract[:len(contract)/2])), 422, "truncated")
	inForm := "--x\r\nContent-Disposition: form-data; name=file\r\n\r\n" + string(contract) + "\r\n--x--\r\n"
	w.want(w.http(adminToken, "PUT", "/v1/documents/form", inForm, "Content-Type", "multipart/form-data; boundary=x"), 400, "not in a form")
	w.refused(errOf(w.admin.Document("huge").Upload(t.Context(), "", stalled{t.Context()}, seal.MaxDocumentBytes+1)), orbit.ErrTooLarge, "500 MiB")
	if tasks := w.tasks(orbit.TaskFilter{}); len(tasks) != 2 {
		t.Errorf("besides the store's claim and one upload there are %d tasks", len(tasks)-2)
	}
}

// stalled is a file that sends nothing, so that a refusal cannot lose a race with a broken pipe.
type stalled struct{ until context.Context }

func (s stalled) ReadAt([]byte, int64) (int, error) {
	<-s.until.Done()
	return 0, s.until.Err()
}

func TestIdsAndListing(t *testing.T) {
	w := newWorld(t)
	ids := []string{"..", "../up", "Doc", "a/1", "a/2", "a/3", "a//b", "doc", "doc ", "dóc", "x?y#z%", "合同"}
	for _, id := range ids {
		if info := must(w.upload(id).Info(t.Context())); info.ID != id {
			t.Errorf("%q came back as %q", id, info.ID)
		}
	}
	w.ok(w.admin.Document("a/2").Delete(t.Context()))
	var listed []string
	for query := (seal.DocumentQuery{Limit: 1}); len(listed) == 0 || query.Cursor != ""; {
		page := must(w.admin.ListDocuments(t.Context(), query))
		for _, document := range page.Documents {
			listed = append(listed, document.ID)
		}
		query.Cursor = page.NextCursor
	}
	if want := slices.Sorted(slices.Values(slices.Delete(ids, 4, 5))); !slices.Equal(listed, want) {
		t.Errorf("listed %q, want %q", listed, want)
	}
	if under := must(collect(w.admin.Documents(t.Context(), "a/"))); len(under) != 3 {
		t.Errorf("under a/: %v", under)
	}
}

func TestRepeatsShareOneTaskAndOneEvent(t *testing.T) {
	w := newWorld(t)
	document := w.upload("d")
	early := request("r")
	early.ExpectedRevision, early.BusinessKey = new(1), "order-7"
	for range 3 {
		w.refused(errOf(document.Seal(t.Context(), early)), seal.ErrRevisionConflict, "at 0")
	}
	must(document.Seal(t.Context(), request("other")))

	must(w.queue.Configure(t.Context(), orbit.QueueUpdate{Paused: new(true)}))
	body := string(must(jsonx.Encode(early)))
	pending := w.http(adminToken, "POST", "/v1/documents/d/seals?wait=0s", body)
	w.want(pending, 202, `"state":"pending"`)
	var repeats sync.WaitGroup
	for range 6 {
		repeats.Go(func() {
			if again := w.http(adminToken, "POST", "/v1/documents/d/seals?wait=10ms", body); again.body != pending.body {
				t.Errorf("a repeat got %s, and the first %s", again.body, pending.body)
			}
		})
	}
	repeats.Wait()
	must(w.queue.Configure(t.Context(), orbit.QueueUpdate{Paused: new(false)}))
	made := must(document.Seal(t.Context(), early))
	if made.Revision != 2 || !strings.Contains(pending.body, made.TaskID) {
		t.Fatalf("made %+v after %s", made, pending.body)
	}
	w.wantSeals(document, 2)
	if done := w.tasks(orbit.TaskFilter{BusinessKey: "order-7", State: orbit.StateSucceeded}); len(done) != 1 {
		t.Fatalf("%d tasks succeeded for one request", len(done))
	}

	subscription := w.queue.Subscription("business")
	must(subscription.Configure(t.Context(), orbit.SubscriptionUpdate{Types: &[]string{seal.TaskSeal}, States: &[]orbit.State{orbit.StateSucceeded}}))
	listening, stop := context.WithCancel(t.Context())
	var heard seal.Revision
	w.ok(subscription.Consume(listening, func(_ context.Context, event orbit.Event) error {
		if event.Data.BusinessKey != "order-7" {
			return nil
		}
		defer stop()
		return event.DecodeResult(&heard)
	}))
	if heard.SHA256 != made.SHA256 || heard.Document != "d" || heard.RequestID != "r" {
		t.Errorf("the event has %+v", heard)
	}
}

func TestRepeatAfterTheTaskIsCleanedUp(t *testing.T) {
	w := newWorld(t)
	document := w.upload("d", "r")
	must(w.queue.Configure(t.Context(), orbit.QueueUpdate{Retention: new(orbit.Duration(2 * time.Second))}))
	faults.Eventually(t, "the tasks to be cleaned up", func() bool { return len(w.tasks(orbit.TaskFilter{})) == 0 })
	must(w.queue.Configure(t.Context(), orbit.QueueUpdate{Retention: new(orbit.Duration(time.Hour))}))
	if again := must(document.Seal(t.Context(), request("r"))); !again.Duplicate || again.Revision != 1 {
		t.Errorf("the repeat gave %+v", again)
	}
	var result seal.Revision
	if w.ok(w.direct(adminToken, seal.TaskSeal, "d", request("r")).DecodeResult(&result)); !result.Duplicate {
		t.Errorf("the repeat on the queue gave %+v", result)
	}
	w.wantSeals(document, 1)
}

func TestTheLongestDocumentFitsAKeyState(t *testing.T) {
	state := &document{}
	for revision := range seal.MaxRevisions + 1 {
		state.apply(&record{
			RequestID: strings.Repeat("r", 255), SHA256: strings.Repeat("0", 64),
			stem: newStem(revision, 1<<53), sum: digest(nil), AddedSize: math.MaxInt32, AddedSHA256: strings.Repeat("0", 64),
		})
	}
	state.Name, state.Upload = strings.Repeat("\x01", 255), newUploadName()
	if size := len(must(jsonx.EncodeUser(state))); size > orbit.MaxValueBytes {
		t.Errorf("the state is %d bytes", size)
	}
	c := &change{space: &space{node: &Service{}}, Attempt: &orbit.Attempt{Task: &orbit.Task{Type: seal.TaskSeal}}, now: *state}
	(&world{TB: t}).refused(errOf(c.extend(t.Context(), &order{Request: request("one more")})), seal.ErrRefused, "limit of 4000")
}

func TestLinks(t *testing.T) {
	w := newWorld(t)
	ctx := t.Context()
	document, other := w.upload("d"), w.upload("other")
	following, pinned := must(document.Link(ctx, seal.LinkRequest{})), must(document.Link(ctx, seal.LinkRequest{Revision: new(0)}))
	must(document.Seal(ctx, request("a")))
	_, second, err := w.tryNode(w.config)
	w.ok(err)
	if got := w.http("", "GET", strings.Replace(following.URL, w.url, second, 1), ""); got.body != string(w.wantSeals(document, 1)) {
		t.Errorf("on another node the link gave %d %.80q", got.status, got.body)
	}
	if got := w.http("", "GET", pinned.URL, ""); got.body != string(contract) {
		t.Errorf("the link to revision 0 gave %d %.80q", got.status, got.body)
	}
	foreign := must(other.Link(ctx, seal.LinkRequest{})).URL
	mixed := foreign[:strings.LastIndex(foreign, ".")] + pinned.URL[strings.LastIndex(pinned.URL, "."):]
	for _, bad := range []string{mixed, pinned.URL[:len(pinned.URL)-1], "/v1/links/x", "/v1/links/e30.x"} {
		w.want(w.http("", "GET", bad, ""), 403, "not valid")
	}
	brief := must(document.Link(ctx, seal.LinkRequest{ExpiresIn: orbit.Duration(time.Second)}))
	faults.Eventually(t, "the link to expire", func() bool { return w.http("", "GET", brief.URL, "").status == http.StatusGone })
	w.refused(errOf(document.Link(ctx, seal.LinkRequest{ExpiresIn: orbit.Duration(721 * time.Hour)})), orbit.ErrInvalid, "720h")
	w.ok(document.Delete(ctx))
	w.want(w.http("", "GET", following.URL, ""), 410, "deleted")
}

func TestDescription(t *testing.T) {
	w := newWorld(t)
	for _, words := range []string{"/v1/documents/{id}/seals", "expected_revision", "/v1/identities/{name}", "offset_x"} {
		w.want(w.http("", "GET", "/openapi.json", ""), 200, words)
	}
	w.want(w.http("", "GET", "/readyz", ""), 200, "ready")
}
