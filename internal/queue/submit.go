package queue

import (
	"fmt"

	"github.com/orbit-tasks/orbit"
)

// Submit adds tasks.
type Submit struct {
	Drafts []*Draft
	// Atomic makes one refusal refuse all, with Err.
	Atomic bool

	Results []Submitted
	Err     *orbit.Error
}

// Submitted is the reply for one draft.
type Submitted struct {
	Task      Task
	Duplicate bool
	Err       *orbit.Error
}

// Weight implements Command.
func (c *Submit) Weight() (items, bytes int) { return len(c.Drafts), draftBytes(c.Drafts) }

func draftBytes(drafts []*Draft) (bytes int) {
	for _, draft := range drafts {
		bytes += draft.size()
	}
	return bytes
}

func (c *Submit) announce(s *State) { s.announceDrafts(c.Drafts) }

func (s *State) announceDrafts(drafts []*Draft) {
	for _, draft := range drafts {
		s.byKey.announce(draft.IdempotencyKey)
		s.tasks.announceLine(draft.SerialKey)
	}
}

func (c *Submit) apply(s *State) {
	c.Results, c.Err = nil, nil
	if c.Atomic {
		if c.Err = s.checkTogether("tasks", c.Drafts); c.Err != nil {
			return
		}
	}
	c.Results = make([]Submitted, len(c.Drafts))
	seqs := make([]int64, len(c.Drafts))
	for i, draft := range c.Drafts {
		if seqs[i], c.Results[i].Duplicate, c.Results[i].Err = s.admit(draft); c.Results[i].Duplicate {
			s.announceTask(seqs[i])
		}
	}
	for i, seq := range seqs {
		if seq != 0 {
			c.Results[i].Task = s.task(seq)
		}
	}
}

// checkTogether says why admitting all of the drafts would refuse one.
func (s *State) checkTogether(field string, drafts []*Draft) *orbit.Error {
	earlier := make(map[string]*Spec, len(drafts))
	for i, draft := range drafts {
		first := earlier[draft.IdempotencyKey]
		if first == nil {
			first = s.byKey.get(draft.IdempotencyKey)
		}
		if first != nil && !first.sameContent(&draft.Spec) {
			return conflict(draft).Within(fmt.Sprintf("%s[%d]", field, i))
		}
		earlier[draft.IdempotencyKey] = &draft.Spec
	}
	return nil
}

func conflict(draft *Draft) *orbit.Error {
	return orbit.CodeIdempotencyConflict.Errorf("idempotency_key %q already names a task with another type, payload, serial_key or business_key; use a new key for a new task", draft.IdempotencyKey)
}

func (s *State) admit(draft *Draft) (seq int64, duplicate bool, err *orbit.Error) {
	if first := s.byKey.get(draft.IdempotencyKey); first != nil {
		if !first.sameContent(&draft.Spec) {
			return 0, false, conflict(draft)
		}
		s.specs.adopt(first)
		return first.Seq, true, nil
	}
	spec := draft.Spec
	spec.Seq = s.tick()
	if draft.delay > 0 {
		spec.RunAt = s.now + draft.delay
	}
	s.specs.put(&spec)
	s.byKey.put(&spec)
	s.noteSize(spec.size())
	s.changes.Tags.Added = spec.appendTags(s.changes.Tags.Added)

	item := newItem(&spec)
	item.Version = 1
	s.tasks.schedule(item, spec.RunAt)
	return spec.Seq, false, nil
}

func newItem(spec *Spec) *Item {
	return &Item{Track: TaskTrack, Seq: spec.Seq, Priority: spec.Priority, Key: spec.SerialKey, Size: int64(spec.size())}
}
