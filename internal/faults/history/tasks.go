package history

import (
	"cmp"
	"slices"

	"github.com/orbit-tasks/orbit"
)

func (r *run) acceptedIsStored() {
	for _, record := range r.each(Accepted) {
		if task := r.byID[record.ID]; task == nil || task.Name != record.Name {
			r.violate("%s was accepted as %s, which is not stored", record.Name, record.ID)
		}
	}
	for _, record := range r.each(Started) {
		if task := r.byID[record.ID]; task == nil || !slices.ContainsFunc(task.Attempts, func(a Attempt) bool { return a.Fence == record.Fence }) {
			r.violate("%s ran under fence %d, and that lease is not stored", record.Name, record.Fence)
		}
	}
}

func (r *run) oneKeyOneTask() {
	for _, record := range r.each(Asked) {
		if count := len(r.byName[record.Name]); count > 1 {
			r.violate("%s became %d tasks", record.Name, count)
		}
	}
	for _, record := range r.each(Altered) {
		if record.Text != string(orbit.CodeIdempotencyConflict) {
			r.violate("the key of %s with other content got %q", record.Name, record.Text)
		}
	}
}

func (r *run) oneAtATime() {
	for _, task := range r.Tasks {
		if task.Key == "" {
			r.inSequence([]*Task{task})
		}
	}
	firstAsked, firstAccepted := map[string]int{}, map[string]int{}
	for kind, first := range map[Kind]map[string]int{Asked: firstAsked, Accepted: firstAccepted} {
		for position, record := range r.each(kind) {
			first[record.Name] = cmp.Or(first[record.Name], position+1)
		}
	}
	for _, line := range r.lines {
		r.inSequence(line)
		// The order that Orbit gave the tasks must be the one that their submitters saw.
		latestAsked, count := 0, int64(0)
		for _, task := range line {
			if accepted := firstAccepted[task.Name]; accepted != 0 && accepted < latestAsked {
				r.violate("%s ran after a task of its key that was submitted once it had been accepted", task.Name)
			}
			latestAsked = max(latestAsked, firstAsked[task.Name])
			if task.Type == Add && task.State == orbit.StateSucceeded {
				if task.Result.Count != count+1 {
					r.violate("%s counted %d after %d on key %s", task.Name, task.Result.Count, count, task.Key)
				}
				count = task.Result.Count
			}
		}
	}
}

// inSequence checks that each lease on the tasks began after the one before had ended.
func (r *run) inSequence(tasks []*Task) {
	var last Attempt
	for _, task := range tasks {
		for _, attempt := range task.Attempts {
			if attempt.Began.Before(last.Ended) || last.Fence != 0 && last.Ended.IsZero() {
				r.violate("the lease with fence %d on %s began before the one with %d had ended", attempt.Fence, task.Name, last.Fence)
			}
			last = attempt
		}
	}
}

func (r *run) staleIsHarmless() {
	for _, record := range r.each(Started) {
		if task := r.byID[record.ID]; task != nil && task.State == orbit.StateSucceeded && task.Result.Fence < record.Fence {
			r.violate("%s has the result of fence %d, although it had been leased again under %d", task.Name, task.Result.Fence, record.Fence)
		}
	}
	for _, line := range r.lines {
		last := int64(0)
		for _, task := range line {
			for _, attempt := range task.Attempts {
				if attempt.Fence <= last {
					r.violate("%s got fence %d after %d on key %s", task.Name, attempt.Fence, last, task.Key)
				}
				last = attempt.Fence
			}
		}
	}
}

func (r *run) successIsOneCommit() {
	events := map[string][]Event{}
	for _, event := range r.Journal {
		events[event.Task] = append(events[event.Task], event)
	}
	adds := map[string]int64{}
	for _, task := range r.Tasks {
		succeeded := task.State == orbit.StateSucceeded
		if task.Type == Add && succeeded {
			adds[task.Key]++
		}
		if next := len(r.byName[FollowUpOf(task.Name)]); next > 1 || (next == 1) != (task.Type == Chain && succeeded) {
			r.violate("%s is %s and has %d follow-ups", task.Name, task.State, next)
		}
		own := events[task.ID]
		if task.Queue == Main && task.State.Settled() && (len(own) != 1 || own[0].State != task.State || succeeded && own[0].Result != task.ResultDigest) {
			r.violate("%s is %s and has the events %v", task.Name, task.State, own)
		}
	}
	for key := range r.lines {
		if r.KeyStates[key] != adds[key] {
			r.violate("key %s has the state %d after %d successes", key, r.KeyStates[key], adds[key])
		}
	}
}

func (r *run) unknownStaysUnknown() {
	type attempt struct {
		task  string
		fence int64
	}
	returned, acts := map[attempt]string{}, map[string]int{}
	for _, record := range r.each(Returned) {
		returned[attempt{record.ID, record.Fence}] = record.Text
	}
	for _, record := range r.each(Acted) {
		acts[record.ID]++
	}
	for _, task := range r.Tasks {
		var last Attempt
		if len(task.Attempts) > 0 {
			last = task.Attempts[len(task.Attempts)-1]
		}
		switch {
		case task.Type == Charge && acts[task.ID] > 1:
			r.violate("%s acted %d times under on_lost: review", task.Name, acts[task.ID])
		case task.State == orbit.StateNeedsReview && (task.Type != Charge || last.Kind != "lost" && last.Kind != "unknown"):
			r.violate("%s needs review after an attempt that was %q", task.Name, last.Kind)
		case task.State == orbit.StateSucceeded:
			last.Fence = task.Result.Fence
			fallthrough
		case task.State.Ended():
			if said := returned[attempt{task.ID, last.Fence}]; said != string(task.State) {
				r.violate("%s is %s, but its handler said %q", task.Name, task.State, said)
			}
		}
	}
}

func (r *run) dataIsUntouched() {
	for _, kind := range []Kind{Asked, Written, Started} {
		for _, record := range r.each(kind) {
			for _, task := range r.byName[record.Name] {
				if task.Type != Tick && (task.Payload != record.Digest || task.Key != record.Key) {
					r.violate("%s is stored with another payload or key than was %s", task.Name, kind)
				}
			}
		}
	}
	for _, task := range r.Tasks {
		if task.State == orbit.StateSucceeded && Digest(task.Result.Odd) != task.Odd {
			r.violate("the result of %s came back as %s", task.Name, task.Result.Odd)
		}
	}
}

func (r *run) appsAreApart() {
	for _, record := range r.each(Probed) {
		if record.Text != string(orbit.CodeNotFound) {
			r.violate("%s got %q for %s, which is another app's", record.Actor, record.Text, record.ID)
		}
	}
}
