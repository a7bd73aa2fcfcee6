package queue

import "time"

// A deadline is a timer with the number of its task. It lasts until it fires or the task ends.

func (s *State) setDeadline(spec *Spec) {
	if spec.Options.Deadline != 0 {
		s.deadlines.move(&Item{Track: deadlineTrack, Seq: spec.Seq}, TimerLane, spec.Options.Deadline)
	}
}

func (s *State) clearDeadline(spec *Spec) {
	if spec.Options.Deadline == 0 {
		return
	}
	if timer := s.deadlines.items.get(spec.Seq); timer != nil {
		s.deadlines.finish(timer)
	}
}

func (s *State) passDeadlines() {
	due := s.deadlines.front(s.deadlines.timers, s.now, turnLimit)
	for _, timer := range due {
		s.tasks.items.announce(timer.Seq)
		s.announceHead(timer.Seq)
	}
	for _, timer := range due {
		s.announceEnd(s.tasks.items.get(timer.Seq))
	}
	for _, timer := range due {
		s.deadlines.finish(timer)
		s.cancelIfLate(s.tasks.items.get(timer.Seq))
	}
}

// cancelIfLate ends a task that has not started by its deadline. One that a person has retried is exempt.
func (s *State) cancelIfLate(item *Item) {
	if deadline := s.head(item.Seq).Options.Deadline; item.Attempt == 0 && !item.Extra.Reopened && deadline != 0 && deadline <= s.now {
		s.cancelPending(item, "cancelled because it had not started by its deadline of "+Time(deadline).Format(time.RFC3339Nano))
	}
}
