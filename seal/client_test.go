package seal_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/seal"
)

// scripted returns a document on a node that answers each call with the next handler.
func scripted(t *testing.T, options []seal.Option, replies ...http.HandlerFunc) *seal.Document {
	next := make(chan http.HandlerFunc, len(replies))
	for _, reply := range replies {
		next <- reply
	}
	node := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (<-next)(w, r) }))
	t.Cleanup(node.Close)
	client, err := seal.NewClient(node.URL+","+node.URL, "token", options...)
	if err != nil {
		t.Fatal(err)
	}
	return client.Document("d")
}

func answer(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("ETag", `"`+strings.Repeat("0", 64)+`"`)
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func TestSealWaitsAndRepeats(t *testing.T) {
	var heard []string
	document := scripted(t, []seal.Option{seal.WhileUnderWay(func(p seal.Pending) { heard = append(heard, p.Error) })},
		hangUp, answer(502, "Bad Gateway"), answer(202, `{"task_id":"t","state":"pending","error":"disk full"}`), answer(200, `{"revision":3}`))
	if made, err := document.Seal(t.Context(), seal.Request{}); err != nil || made.Revision != 3 || !slices.Equal(heard, []string{"disk full"}) {
		t.Errorf("got %+v, %v after %q", made, err, heard)
	}
}

func TestUnknownStaysUnknown(t *testing.T) {
	for name, replies := range map[string][]http.HandlerFunc{
		"a lost reply, then an outage": {hangUp, answer(503, `{"code":"unavailable"}`)},
		"a task that needs review":     {answer(202, `{"task_id":"t","state":"needs_review"}`)},
	} {
		document := scripted(t, []seal.Option{seal.GiveUpAfter(time.Nanosecond)}, replies...)
		if _, err := document.Seal(t.Context(), seal.Request{}); !errors.Is(err, orbit.ErrOutcomeUnknown) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAChangedDownloadIsAnError(t *testing.T) {
	file, err := scripted(t, nil, answer(200, "%PDF-1.7")).Download(t.Context(), seal.Newest)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	if _, err := io.ReadAll(file); !errors.Is(err, seal.ErrDamaged) {
		t.Errorf("got %v", err)
	}
}

func TestARefusedTokenDoesNotSettleALostReply(t *testing.T) {
	document := scripted(t, nil, hangUp, answer(401, `{"code":"unauthenticated"}`))
	if _, err := document.Seal(t.Context(), seal.Request{}); !errors.Is(err, orbit.ErrOutcomeUnknown) || !errors.Is(err, orbit.ErrUnauthenticated) {
		t.Errorf("got %v, want both causes", err)
	}
}

func TestAProxysTimeoutIsRepeated(t *testing.T) {
	document := scripted(t, nil, answer(408, "Request Timeout"), answer(201, `{"revision":1}`))
	if made, err := document.Seal(t.Context(), seal.Request{}); err != nil || made.Revision != 1 {
		t.Errorf("got %+v, %v", made, err)
	}
}
