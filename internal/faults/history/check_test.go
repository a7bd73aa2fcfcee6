package history

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/orbit-tasks/orbit"
)

// story is a run that tests write by hand and then spoil.
type story struct {
	Final
	records []Record
	clock   time.Time
	tasks   map[string]*Task
}

func (s *story) tick() time.Time {
	s.clock = s.clock.Add(100 * time.Millisecond)
	return s.clock
}

func (s *story) record(record Record) { s.records = append(s.records, record) }

func (s *story) add(how Kind, queue, name, taskType, key string) *Task {
	task := &Task{ID: "id-" + name, Queue: queue, Name: name, Type: taskType, Key: key, Payload: "payload", Odd: Digest([]byte("1.0")), Created: s.tick()}
	s.Tasks, s.tasks[name] = append(s.Tasks, task), task
	if how != "" {
		s.record(Record{Kind: how, Name: name, Key: key, Digest: task.Payload})
	}
	if how == Asked {
		s.record(Record{Kind: Accepted, Name: name, ID: task.ID})
	}
	return task
}

func (s *story) attempt(task *Task, kind string) {
	attempt := Attempt{Fence: s.tick().UnixMicro(), Began: s.clock, Ended: s.tick(), Kind: kind}
	task.Attempts = append(task.Attempts, attempt)
	s.record(Record{Kind: Started, Name: task.Name, ID: task.ID, Key: task.Key, Fence: attempt.Fence, Digest: task.Payload, Text: task.Queue})
	s.record(Record{Kind: Acted, ID: task.ID, Fence: attempt.Fence})
	// A lost attempt finishes too, but too late.
	s.record(Record{Kind: Returned, ID: task.ID, Fence: attempt.Fence, Text: strings.Replace(kind, "lost", "succeeded", 1)})
}

func (s *story) end(task *Task, state orbit.State) {
	s.attempt(task, strings.Replace(string(state), "needs_review", "lost", 1))
	last := task.Attempts[len(task.Attempts)-1]
	if task.State, task.Ended = state, last.Ended; state == orbit.StateSucceeded {
		task.Result, task.ResultDigest = Result{Fence: last.Fence, Odd: []byte("1.0")}, "result"
	}
	if task.Type == Add {
		s.KeyStates[task.Key]++
		task.Result.Count = s.KeyStates[task.Key]
	}
	if task.Queue == Main {
		event := Event{ID: "event-" + task.Name, Task: task.ID, State: state, Digest: "bytes", Result: task.ResultDigest}
		s.Journal, s.Ledger[event.ID] = append(s.Journal, event), 1
		for range 2 {
			s.record(Record{Kind: Received, Name: task.Name, ID: event.ID, Key: "delivery-" + task.Name, Digest: event.Digest})
		}
	}
}

// goodStory has all that a sound run may have: lost attempts, repeats, open calls and skipped ticks.
func goodStory() *story {
	s := &story{KeyStates: map[string]int64{}, Ledger: map[string]int{}, clock: time.Unix(2e9, 0), tasks: map[string]*Task{}}
	for i := range 3 {
		s.add(Asked, Main, fmt.Sprint("add", i), Add, "k")
	}
	s.attempt(s.tasks["add0"], "lost")
	for i := range 3 {
		s.end(s.tasks[fmt.Sprint("add", i)], orbit.StateSucceeded)
	}
	s.end(s.add(Asked, Main, "doomed", Doomed, "k"), orbit.StateFailed)
	s.end(s.add(Asked, Main, "chain", Chain, ""), orbit.StateSucceeded)
	s.end(s.add("", Main, FollowUpOf("chain"), Plain, ""), orbit.StateSucceeded)
	s.end(s.add(Asked, Main, "charge", Charge, ""), orbit.StateNeedsReview)
	s.end(s.add(Written, Main, "order", Plain, ""), orbit.StateSucceeded)
	for i := range RateCount + 1 {
		s.end(s.add(Asked, Limited, fmt.Sprint("limited", i), Plain, ""), orbit.StateSucceeded)
	}
	for _, second := range []int64{0, 1, 4} {
		task := s.add("", Main, fmt.Sprint("tick", second), Tick, "")
		task.ScheduledFor = time.Unix(2e9+second, 0)
		s.end(task, orbit.StateSucceeded)
	}
	s.SkippedTicks, s.Orders, s.Parked = 2, []string{"order", "parked"}, []string{"parked"}
	s.Documents = map[string]Document{"doc": {Seals: []Seal{{"unanswered", 1, "one"}, {"seal", 2, "two"}}, ValidSignatures: 2}}
	s.records = append(s.records,
		Record{Kind: Asked, Name: "never answered"}, Record{Kind: Accepted, Name: "add0", ID: "id-add0"}, Record{Kind: Altered, Text: "idempotency_conflict"},
		Record{Kind: Committed, Name: "order"}, Record{Kind: Written, Name: "rolled back"}, Record{Kind: Written, Name: "parked"}, Record{Kind: Probed, Text: "not_found"},
		Record{Kind: Sealed, Name: "seal", Number: 2, Digest: "two"}, Record{Kind: Downloaded, Name: "seal", Number: 2, Digest: "two"},
	)
	return s
}

func (s *story) last(kind Kind) *Record {
	for i := range slices.Backward(s.records) {
		if s.records[i].Kind == kind {
			return &s.records[i]
		}
	}
	panic(kind)
}

func (s *story) drop(name string) {
	s.Tasks = slices.DeleteFunc(s.Tasks, func(task *Task) bool { return task.Name == name })
}

func (s *story) eachLimited(count int, change func(i int, task *Task)) {
	for i := range count {
		change(i, s.tasks[fmt.Sprint("limited", i)])
	}
}

func TestSoundRunPasses(t *testing.T) {
	s := goodStory()
	if violations := Check(s.records, &s.Final); len(violations) > 0 {
		t.Fatal(violations)
	}
}

func TestEachFlawIsNamed(t *testing.T) {
	flaws := map[string]func(*story){
		"G1 an accepted task is gone":  func(s *story) { s.record(Record{Kind: Accepted, Name: "gone", ID: "id-gone"}) },
		"G1 a lease was never stored":  func(s *story) { s.tasks["add0"].Attempts = s.tasks["add0"].Attempts[1:] },
		"G2 one key made two tasks":    func(s *story) { s.end(s.add("", Main, "add2", Plain, ""), orbit.StateSucceeded) },
		"G2 other content is accepted": func(s *story) { s.last(Altered).Text = "" },
		"G3 a task has two leases":     func(s *story) { s.attempt(s.tasks["chain"], "lost"); s.tasks["chain"].Attempts[0].Ended = s.tick() },
		"G3 a key has two leases":      func(s *story) { s.tasks["add1"].Attempts[0].Ended = s.tick() },
		"G3 a key is out of order": func(s *story) {
			s.records[0], s.records[1], s.records[2], s.records[3] = s.records[2], s.records[3], s.records[0], s.records[1]
		},
		"G3 an update is lost":           func(s *story) { s.tasks["add2"].Result.Count = 2 },
		"G4 a stale result is stored":    func(s *story) { s.tasks["add0"].Result.Fence = s.tasks["add0"].Attempts[0].Fence },
		"G4 a fence falls":               func(s *story) { s.tasks["doomed"].Attempts[0].Fence = 1 },
		"G5 the key state is off":        func(s *story) { s.KeyStates["k"]++ },
		"G5 a follow-up is missing":      func(s *story) { s.drop(FollowUpOf("chain")) },
		"G5 a failure has a follow-up":   func(s *story) { s.end(s.add("", Main, FollowUpOf("doomed"), Plain, ""), orbit.StateSucceeded) },
		"G5 an event is missing":         func(s *story) { s.Journal = s.Journal[1:] },
		"G5 an event is written twice":   func(s *story) { s.Journal = append(s.Journal, s.Journal[0]) },
		"G5 an event has another result": func(s *story) { s.Journal[0].Result = "other" },
		"G6 lost counts as failed":       func(s *story) { s.tasks["charge"].State = orbit.StateFailed },
		"G6 a failure counts as success": func(s *story) { s.tasks["doomed"].State = orbit.StateSucceeded },
		"G6 a charge is made twice":      func(s *story) { s.attempt(s.tasks["charge"], "lost") },
		"G6 a review has no cause":       func(s *story) { s.tasks["charge"].Attempts[0].Kind = "released" },
		"G7 an event never arrives":      func(s *story) { s.Journal = append(s.Journal, Event{ID: "unseen"}) },
		"G7 an event's bytes change":     func(s *story) { s.last(Received).Digest = "other" },
		"G7 a delivery's id changes":     func(s *story) { s.last(Received).Key = "other" },
		"G8 an event is applied twice":   func(s *story) { s.Ledger["event-add0"]++ },
		"G8 an event is not applied":     func(s *story) { delete(s.Ledger, "event-add0") },
		"G8 an event is made up":         func(s *story) { s.Ledger["made up"]++ },
		"G8 an order has no task":        func(s *story) { s.Parked = nil },
		"G8 a confirmed order is gone":   func(s *story) { s.record(Record{Kind: Committed, Name: "rolled back"}) },
		"G8 a rollback has a task":       func(s *story) { s.end(s.add("", Main, "rolled back", Plain, ""), orbit.StateSucceeded) },
		"G9 too many run": func(s *story) {
			s.eachLimited(MaxRunning+1, func(_ int, task *Task) { task.Attempts[0].Ended = s.clock })
		},
		"G9 too many are unfinished": func(s *story) { s.eachLimited(MaxUnfinished+1, func(_ int, task *Task) { task.Ended = s.clock }) },
		"G9 too many start": func(s *story) {
			s.eachLimited(RateCount+1, func(i int, task *Task) {
				task.Attempts[0].Began = s.clock.Add(time.Duration(i) * 60 * time.Millisecond)
				task.Attempts[0].Ended = task.Attempts[0].Began.Add(time.Millisecond)
			})
		},
		"G10 a tick makes two tasks":   func(s *story) { s.tasks["tick4"].ScheduledFor = s.tasks["tick1"].ScheduledFor },
		"G10 a skip is not recorded":   func(s *story) { s.SkippedTicks-- },
		"G11 a payload is altered":     func(s *story) { s.tasks["chain"].Payload = "other" },
		"G11 a result is altered":      func(s *story) { s.tasks["chain"].Result.Odd = []byte("1") },
		"G12 another app reads a task": func(s *story) { s.last(Probed).Text = "" },
		"G13 a seal is gone":           func(s *story) { s.Documents["doc"] = Document{s.Documents["doc"].Seals[:1], 1} },
		"G13 a seal is made twice": func(s *story) {
			s.Documents["doc"] = Document{append(s.Documents["doc"].Seals, Seal{"unanswered", 3, "three"}), 3}
		},
		"G13 a signature is broken":     func(s *story) { s.Documents["doc"] = Document{s.Documents["doc"].Seals, 1} },
		"G13 a download lacks a seal":   func(s *story) { s.last(Downloaded).Digest = "one" },
		"No id: a task's is reused":     func(s *story) { s.last(Accepted).Name = "other" },
		"No id: a fence is reused":      func(s *story) { s.record(*s.last(Started)) },
		"No id: an event's is reused":   func(s *story) { s.last(Received).Name = "other" },
		"No error: a caller gets one":   func(s *story) { s.record(Record{Kind: Errored}) },
		"The backlog: a task is left":   func(s *story) { s.add(Asked, Main, "left", Plain, "").State = orbit.StatePending },
		"Enough traffic: nothing flows": func(s *story) { *s = story{} },
	}
	for name, spoil := range flaws {
		t.Run(name, func(t *testing.T) {
			s := goodStory()
			spoil(s)
			want, _, _ := strings.Cut(name, ":")
			if name[0] == 'G' {
				want = strings.Fields(name)[0]
			}
			violations := Check(s.records, &s.Final)
			if !slices.ContainsFunc(violations, func(v Violation) bool { return strings.HasPrefix(v.Guarantee, want+" ") }) {
				t.Fatalf("got %v, want a violation of %s", violations, want)
			}
		})
	}
}

func TestRecordCutShortSpoilsNoOther(t *testing.T) {
	path := filepath.Join(t.TempDir(), "history")
	if err := os.WriteFile(path, []byte("\n"+`{"kind":"acc`), 0o600); err != nil {
		t.Fatal(err)
	}
	log, err := Open(path, "me")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = log.Close() }()
	log.Add(Record{Kind: Asked, Name: "n"})
	if records, err := Read(path); !slices.Equal(records, []Record{{Kind: Asked, Actor: "me", Name: "n"}}) {
		t.Fatalf("got %v, %v", records, err)
	}
}
