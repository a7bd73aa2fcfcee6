package history

import (
	"fmt"
	"iter"
	"slices"

	"github.com/orbit-tasks/orbit"
)

// Violation is one way in which a run broke a guarantee.
type Violation struct{ Guarantee, Detail string }

func (v Violation) String() string { return v.Guarantee + ": " + v.Detail }

// run is a history and its final state, indexed.
type run struct {
	*Final
	records []Record
	// byKind holds positions in records.
	byKind map[Kind][]int
	byID   map[string]*Task
	byName map[string][]*Task
	// lines holds each serial key's tasks, oldest first.
	lines map[string][]*Task

	guarantee  string
	violations []Violation
}

var guarantees = []struct {
	name  string
	check func(*run)
}{
	{"G1 accepted is stored", (*run).acceptedIsStored},
	{"G2 one key, one task", (*run).oneKeyOneTask},
	{"G3 one at a time", (*run).oneAtATime},
	{"G4 stale is harmless", (*run).staleIsHarmless},
	{"G5 success is one commit", (*run).successIsOneCommit},
	{"G6 unknown stays unknown", (*run).unknownStaysUnknown},
	{"G7 events arrive", (*run).eventsArrive},
	{"G8 effects happen once", (*run).effectsHappenOnce},
	{"G9 limits are exact", (*run).limitsAreExact},
	{"G10 one tick, one task", (*run).oneTickOneTask},
	{"G11 data is untouched", (*run).dataIsUntouched},
	{"G12 apps are apart", (*run).appsAreApart},
	{"G13 a seal stays", (*run).aSealStays},
	{"No id is used twice", (*run).noIDIsUsedTwice},
	{"No error reaches a caller", (*run).noErrorReachesACaller},
	{"The backlog drains", (*run).backlogDrains},
	{"Enough traffic flowed", (*run).enoughTrafficFlowed},
}

// Check judges a run.
func Check(records []Record, final *Final) []Violation {
	r := newRun(records, final)
	for _, guarantee := range guarantees {
		r.guarantee = guarantee.name
		guarantee.check(r)
	}
	return r.violations
}

// CheckIDs judges only that no id or fence was used twice, which holds even if commits were lost.
func CheckIDs(records []Record) []Violation {
	r := newRun(records, &Final{})
	r.guarantee = "No id is used twice"
	r.noIDIsUsedTwice()
	return r.violations
}

func newRun(records []Record, final *Final) *run {
	r := &run{
		Final: final, records: records, byKind: map[Kind][]int{},
		byID: map[string]*Task{}, byName: map[string][]*Task{}, lines: map[string][]*Task{},
	}
	for i := range records {
		r.byKind[records[i].Kind] = append(r.byKind[records[i].Kind], i)
	}
	for _, task := range slices.SortedStableFunc(slices.Values(final.Tasks), func(a, b *Task) int { return a.Created.Compare(b.Created) }) {
		r.byID[task.ID], r.byName[task.Name] = task, append(r.byName[task.Name], task)
		if task.Key != "" {
			r.lines[task.Key] = append(r.lines[task.Key], task)
		}
	}
	return r
}

// each yields the records of a kind, with their positions in the history.
func (r *run) each(kind Kind) iter.Seq2[int, *Record] {
	return func(yield func(int, *Record) bool) {
		for _, i := range r.byKind[kind] {
			if !yield(i, &r.records[i]) {
				return
			}
		}
	}
}

func (r *run) violate(format string, args ...any) {
	r.violations = append(r.violations, Violation{r.guarantee, fmt.Sprintf(format, args...)})
}

func (r *run) noIDIsUsedTwice() {
	for _, kind := range []Kind{Accepted, Started, Received} {
		meanings := map[string]string{}
		for position, record := range r.each(kind) {
			id, meaning := record.ID, record.Name
			if kind == Started {
				// Fences are a queue's own, and each is handed out once.
				id, meaning = fmt.Sprint("fence ", record.Fence, " of ", record.Text), fmt.Sprint(position)
			}
			if earlier, seen := meanings[id]; seen && earlier != meaning {
				r.violate("%s was given to %s after it had been used", id, record.Name)
			}
			meanings[id] = meaning
		}
	}
}

func (r *run) noErrorReachesACaller() {
	for _, record := range r.each(Errored) {
		r.violate("%s was told: %s", record.Actor, record.Text)
	}
}

func (r *run) backlogDrains() {
	for _, task := range r.Tasks {
		if !task.State.Settled() {
			r.violate("%s is still %s", task.Name, task.State)
		}
	}
}

// leastSuccesses is the traffic below which a run shows nothing.
const leastSuccesses = 20

func (r *run) enoughTrafficFlowed() {
	successes := 0
	for _, task := range r.Tasks {
		if task.State == orbit.StateSucceeded {
			successes++
		}
	}
	if successes < leastSuccesses {
		r.violate("only %d tasks succeeded", successes)
	}
}
