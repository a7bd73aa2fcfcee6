package queue

import (
	"cmp"
	"slices"

	"github.com/orbit-tasks/orbit"
)

// recentEntries is how far back a task's history is searched for an action.
const recentEntries = 100

// Manual is a cancel, retry or resolve by a person or a program.
type Manual struct {
	seq     int64
	kind    Kind
	by      string
	given   orbit.Resolution
	success success

	Task Task
	Err  *orbit.Error
}

// NewManual checks an action of the given kind. Only KindResolve looks beyond the Action in given.
func NewManual(kind Kind, seq int64, given orbit.Resolution, by string) (*Manual, *orbit.Error) {
	given.Reason = clip(given.Reason)
	manual := &Manual{seq: seq, kind: kind, by: by, given: given}
	if err := CheckKey("request_id", given.RequestID); err != nil || kind != KindResolve {
		return manual, err
	}
	var err *orbit.Error
	switch given.Outcome {
	case orbit.OutcomeSucceeded:
		manual.success, err = newSuccess(&given.Success, by)
	case orbit.OutcomeFailed, orbit.OutcomeRetry:
		if len(given.Result)+len(given.KeyState)+len(given.FollowUps) > 0 {
			err = orbit.CodeInvalid.Errorf(`result, key_state and follow_ups go only with the outcome "succeeded"`)
		}
	default:
		err = orbit.CodeInvalid.Errorf(`outcome is %.40q; it must be "succeeded", "failed" or "retry"`, given.Outcome)
	}
	return manual, err
}

// Weight implements Command.
func (c *Manual) Weight() (items, bytes int) { return c.success.weight() }

func (c *Manual) announce(s *State) {
	s.announceTask(c.seq)
	s.specs.announce(c.seq)
	s.announceDrafts(c.success.followUps)
}

func (c *Manual) apply(s *State) {
	if c.Task, c.Err = s.task(c.seq), nil; c.Task.Spec == nil {
		c.Err = NoTask(TaskID{s.ID, c.seq}.String())
		return
	}
	if c.isRepeat(s) {
		return
	}
	if version := c.Task.Item.Version; c.given.Version != 0 && c.given.Version != version {
		c.Err = orbit.CodeWrongState.Errorf("version is %d, but the task has changed: it is %s at version %d. Look at it again", c.given.Version, c.Task.State(), version)
		return
	}
	if c.kind == KindCancel && (c.Task.State() == orbit.StateCancelled || c.Task.State() == orbit.StateRunning && c.Task.Item.CancelRequested) {
		return
	}
	at := s.tick()
	if c.Err = c.act(s, s.tasks.items.get(c.seq)); c.Err != nil {
		return
	}
	text := c.given.Reason
	if c.kind == KindResolve {
		text = withReason(string(c.given.Outcome), text)
	}
	s.entries.put(&Entry{At: at, TaskSeq: c.seq, Kind: c.kind, Attempt: c.Task.Item.Attempt, Actor: c.by, Text: text, RequestID: c.given.RequestID})
	c.Task = s.task(c.seq)
}

func (c *Manual) isRepeat(s *State) bool {
	return c.given.RequestID != "" && s.findEntry(c.seq, func(entry *Entry) bool {
		return entry.RequestID == c.given.RequestID && entry.Kind == c.kind
	}) != nil
}

// findEntry returns the newest of a task's recent entries that matches.
func (s *State) findEntry(seq int64, matches func(*Entry) bool) *Entry {
	for _, at := range slices.Backward(s.entries.dirty) {
		if entry := s.entries.get(at); entry.TaskSeq == seq && matches(entry) {
			return entry
		}
	}
	stored := must(s.source.History(seq, recentEntries))
	if i := slices.IndexFunc(stored, matches); i >= 0 {
		return stored[i]
	}
	return nil
}

func (c *Manual) act(s *State, item *Item) *orbit.Error {
	state := c.Task.State()
	switch {
	case c.kind == KindCancel && state == orbit.StatePending:
		item.Error = withReason("cancelled by "+c.by, c.given.Reason)
		s.end(item, orbit.StateCancelled, nil)
	case c.kind == KindCancel && state == orbit.StateRunning:
		item.CancelRequested = true
		item.Version++
		s.tasks.items.put(item)
		s.LastCancel = s.tick()
	case c.kind == KindCancel && state == orbit.StateNeedsReview:
		return orbit.CodeWrongState.Errorf("the task needs review: it may have had its effect, so it cannot count as cancelled. Resolve it")
	case c.kind == KindCancel:
		return orbit.CodeWrongState.Errorf("the task has already ended as %s", state)
	case c.kind == KindRetry && (state == orbit.StateFailed || state == orbit.StateCancelled):
		s.reopen(s.revive(&c.Task))
	case state != orbit.StateNeedsReview && c.kind == KindRetry:
		return orbit.CodeWrongState.Errorf("the task is %s; only a failed or cancelled task, or one that needs review, can be retried", state)
	case state != orbit.StateNeedsReview:
		return orbit.CodeWrongState.Errorf("the task is %s; only one that needs review can be resolved", state)
	case c.kind == KindRetry || c.given.Outcome == orbit.OutcomeRetry:
		s.reopen(item)
	case c.given.Outcome == orbit.OutcomeFailed:
		item.Error = cmp.Or(c.given.Reason, item.Error)
		s.end(item, orbit.StateFailed, nil)
	case !s.Settings.ManualSuccess:
		return orbit.CodeForbidden.Errorf(`queue %q has manual_success off: only a worker can make its tasks succeed. Resolve as "retry" or "failed"`, s.Name)
	default:
		return s.succeed(item, &c.success)
	}
	return nil
}

func withReason(what, reason string) string {
	if reason == "" {
		return what
	}
	return what + ": " + reason
}

// endCancelled ends a running task whose worker has stopped after a request to cancel.
func (s *State) endCancelled(item *Item) {
	item.Error = "cancelled"
	if request := s.findEntry(item.Seq, func(entry *Entry) bool { return entry.Kind == KindCancel }); request != nil {
		item.Error = withReason("cancelled by "+request.Actor, request.Text)
	}
	s.end(item, orbit.StateCancelled, nil)
}

// revive takes back an ended task's outcome and returns a new item for it, in no lane yet.
func (s *State) revive(task *Task) *Item {
	ending := s.endings.get(task.Spec.Seq)
	s.countEnded(ending.State, -1)
	s.endings.remove(ending)
	// Replies hold on to the ending, so the row is replaced and not changed.
	superseded := *ending
	superseded.Ending = ""
	if i := slices.Index(s.changes.Events.Added, ending); i >= 0 {
		s.changes.Events.Added[i] = &superseded
	} else {
		s.changes.Events.Changed = append(s.changes.Events.Changed, &superseded)
	}

	item, last := newItem(task.Spec), task.Item
	item.Version, item.Attempt, item.Fence, item.Worker, item.HasProgress = last.Version, last.Attempt, last.Fence, last.Worker, last.HasProgress
	return item
}

// reopen gives a task a fresh allowance of attempts. If it gave up its key, it joins the tail of the line.
func (s *State) reopen(item *Item) {
	item.Excused, item.CancelRequested, item.Error = item.Attempt, false, ""
	s.tasks.retry(item, 0)
	s.publish(item, orbit.StatePending, nil)
}
