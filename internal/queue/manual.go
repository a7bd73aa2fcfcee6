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
	// Brief leaves values out of Task. DryRun stops once the task is found at the right version.
	Brief, DryRun bool

	Task Task
	Err  *orbit.Error
}

// NewManual checks an action of the given kind. Only KindResolve looks beyond the Action in given.
func NewManual(kind Kind, seq int64, given orbit.Resolution, by Author) (*Manual, *orbit.Error) {
	given.Reason = clip(given.Reason)
	manual := &Manual{seq: seq, kind: kind, by: by.Name, given: given}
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
	if s.announceHead(c.seq); !c.Brief {
		s.specs.announce(c.seq)
	}
	s.announceDrafts(c.success.followUps)
}

func (c *Manual) task(s *State) Task {
	if c.Brief {
		return s.taskWith(c.seq, s.head(c.seq), false)
	}
	return s.task(c.seq)
}

func (c *Manual) apply(s *State) {
	if c.Task, c.Err = c.task(s), nil; c.Task.Spec == nil {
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
	if c.DryRun || c.kind == KindCancel && (c.Task.State() == orbit.StateCancelled || c.Task.State() == orbit.StateRunning && c.Task.Item.CancelRequested) {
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
	if item := s.tasks.items.get(c.seq); item != nil {
		item.HasHistory = true
	} else {
		// The action has just written this event.
		s.endings.get(c.seq).HasHistory = true
	}
	c.Task = c.task(s)
}

func (c *Manual) isRepeat(s *State) bool {
	return c.given.RequestID != "" && c.Task.Item.HasHistory && s.findEntry(c.seq, func(entry *Entry) bool {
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
		s.cancelPending(item, withReason("cancelled by "+c.by, c.given.Reason))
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
		return s.revive(c.Task.Spec)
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

// revive takes back an ended task's outcome, unless its key, its dependencies or a quota forbid it.
func (s *State) revive(spec *Spec) *orbit.Error {
	if holder, _ := s.uniqueHolder(&Draft{Spec: *spec}); holder != nil {
		return orbit.CodeWrongState.Errorf("task %s has its unique_key now; wait for that one to end", TaskID{s.ID, holder.Seq})
	}
	if reason := s.failedParent(spec); reason != "" {
		return orbit.CodeWrongState.Errorf("%s; retry that first", reason)
	}
	if err := s.overQuota(orbit.Usage{Unfinished: 1}); err != nil {
		return err
	}
	ending := s.endings.get(spec.Seq)
	s.countEnded(ending.State, -1)
	s.endings.remove(ending)
	// Replies hold on to the ending, so the row is replaced and not changed.
	superseded := *ending
	superseded.Ending, superseded.Bytes = "", int64(len(ending.Body))
	if i := slices.Index(s.changes.Events.Added, ending); i >= 0 {
		s.changes.Events.Added[i] = &superseded
	} else {
		s.changes.Events.Changed = append(s.changes.Events.Changed, &superseded)
	}

	item, fresh := new(ending.lastItem()), newItem(spec)
	item.Priority, item.Key, item.Extra, item.Size = fresh.Priority, fresh.Key, fresh.Extra, ending.Bytes-superseded.Bytes
	item.Excused, item.Extra.Reopened = item.Attempt, true
	item.Version++
	s.takeUniqueKey(spec)
	// It gave up its key, so it joins the tail of the line.
	now := *spec
	now.RunAt, item.Extra.RunAt = 0, 0
	s.start(item, &now)
	s.publish(item, orbit.StatePending, nil)
	return nil
}

// reopen gives a task in review a fresh allowance of attempts.
func (s *State) reopen(item *Item) {
	item.Excused, item.CancelRequested, item.Error, item.Extra.Reopened = item.Attempt, false, "", true
	s.tasks.retry(item, 0)
	s.publish(item, orbit.StatePending, nil)
}
