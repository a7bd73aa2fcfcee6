package service

import (
	"errors"
	"log/slog"
	"slices"
	"testing"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/auth"
	"github.com/orbit-tasks/orbit/internal/engine"
	"github.com/orbit-tasks/orbit/internal/queue"
	"github.com/orbit-tasks/orbit/internal/store"
)

var admin = &auth.Caller{App: orbit.DefaultApp, Name: auth.AdminName, Scopes: orbit.Scopes()}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newService(t *testing.T) *Service {
	db, err := store.Location{Dir: t.TempDir()}.Open()
	check(t, err)
	t.Cleanup(db.Close)
	check(t, db.Migrate(t.Context()))
	_, err = db.EnsureApp(t.Context(), orbit.DefaultApp)
	check(t, err)
	log := slog.New(slog.DiscardHandler)
	s := &Service{Store: db, Engine: engine.Start(db, log), Log: log, Serving: t.Context()}
	t.Cleanup(s.Engine.Close)
	return s
}

func submitMany(t *testing.T, s *Service, queueName string, count int) (ids []string) {
	results, err := s.SubmitBatch(t.Context(), admin, queueName, orbit.Batch{Tasks: slices.Repeat([]orbit.TaskRequest{{Type: "t"}}, count)}, nil)
	check(t, err)
	for _, result := range results {
		ids = append(ids, result.Task.ID)
	}
	return ids
}

// actLate follows an action to its end with calls that are all out of time. It returns each call's tasks.
func actLate(t *testing.T, s *Service, verb orbit.Verb, meanwhile func()) (calls [][]string, count int) {
	bulk := orbit.BulkRequest{Action: verb, Filter: &orbit.TaskFilter{Type: "t"}}
	for more := true; more; meanwhile() {
		page, err := s.bulkByFilter(t.Context(), admin, &bulk, func() bool { return true })
		check(t, err)
		var ids []string
		for _, result := range page.Results {
			ids = append(ids, result.ID)
		}
		calls, count = append(calls, ids), count+int(page.Count)
		bulk.Cursor, more = page.NextCursor, page.NextCursor != ""
	}
	return calls, count
}

func TestLateBulkCallAnswersWithACursorAndKeepsTheOrder(t *testing.T) {
	s := newService(t)
	first, second := slices.Concat(submitMany(t, s, "a", 650), submitMany(t, s, "a", 600)), submitMany(t, s, "b", 600)
	if queue.RefOf(orbit.DefaultApp, "b").ID < queue.RefOf(orbit.DefaultApp, "a").ID {
		first, second = second, first
	}
	oldestFirst := slices.Concat(first, second)
	slices.Reverse(first)
	slices.Reverse(second)
	expectSteps := func(verb orbit.Verb, ids []string, meanwhile func()) {
		t.Helper()
		calls, count := actLate(t, s, verb, meanwhile)
		if count != len(ids) || !slices.EqualFunc(calls, slices.Collect(slices.Chunk(ids, bulkStep)), slices.Equal) {
			t.Fatalf("%s: %d calls acted on %d tasks; want all %d in order, a step in each call", verb, len(calls), count, len(ids))
		}
	}
	expectSteps(orbit.VerbCancel, slices.Concat(first, second), func() {})
	// A task that was retried and matches again, or a new one, is not taken up.
	expectSteps(orbit.VerbRetry, oldestFirst, func() {
		again := orbit.BulkRequest{Action: orbit.VerbCancel, Tasks: []orbit.BulkItem{{ID: oldestFirst[0]}, {ID: submitMany(t, s, "b", 1)[0]}}}
		_, err := s.Bulk(t.Context(), admin, again)
		check(t, err)
	})
}

func TestBulkRefusesACursorThatItDidNotGive(t *testing.T) {
	s := newService(t)
	for _, cursor := range []string{"x", "..", "t-1-1.x.", "x.t-1-1.", "t-1-1.t-1-1"} {
		_, err := s.Bulk(t.Context(), admin, orbit.BulkRequest{Action: orbit.VerbRetry, Filter: &orbit.TaskFilter{Type: "t"}, Cursor: cursor})
		if !errors.Is(err, orbit.ErrInvalid) {
			t.Errorf("%q: the error is %v, want invalid", cursor, err)
		}
	}
}
