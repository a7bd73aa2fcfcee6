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
	seq       int64
}

// Weight implements Command.
func (c *Submit) Weight() (items, bytes int) { return draftWeight(c.Drafts) }

func draftWeight(drafts []*Draft) (items, bytes int) {
	for _, draft := range drafts {
		// A few labels take as many rows as a task.
		items, bytes = items+1+len(draft.after)+len(draft.Labels)/4, bytes+draft.size()
	}
	return items, bytes
}

func (c *Submit) announce(s *State) { s.announceDrafts(c.Drafts) }

func (s *State) announceDrafts(drafts []*Draft) {
	for _, draft := range drafts {
		s.byKey.announce(draft.IdempotencyKey)
		s.tasks.announceLine(draft.SerialKey)
		s.uniques.announceLine(draft.Options.UniqueKey)
		s.announceGroup(draft.Options.Group)
		for _, ref := range draft.after {
			if ref.key == "" {
				s.announceParent(ref.id.Seq)
			} else {
				s.byKey.announce(ref.key)
			}
		}
	}
}

func (c *Submit) apply(s *State) {
	c.Results, c.Err = nil, nil
	if c.Atomic {
		if c.Err = s.checkTogether("tasks", c.Drafts, underQuota); c.Err != nil {
			return
		}
	}
	// An atomic batch has passed the quota as a whole.
	c.Results = s.admitAll(c.Drafts, admission(!c.Atomic))
	duplicates := 0
	for _, result := range c.Results {
		if result.Duplicate {
			duplicates++
			s.announceTask(result.seq)
		}
	}
	for i, result := range c.Results {
		if result.Err == nil {
			// Duplicates come without their results when those might be too many bytes together.
			c.Results[i].Task = s.taskWith(result.seq, s.specs.get(result.seq), duplicates <= s.SafeCount())
		}
	}
}

// admission says whether a quota may refuse a task. Follow-ups count toward quotas but are never refused.
type admission bool

const (
	underQuota admission = true
	regardless admission = false
)

// checkTogether says why admitting all of the drafts would refuse one.
func (s *State) checkTogether(field string, drafts []*Draft, quota admission) *orbit.Error {
	if len(drafts) == 0 {
		return nil
	}
	_, cyclic := dependencyOrder(drafts)
	earlier, inBatch := make(map[string]*Spec, len(drafts)), make(map[string]int64, len(drafts))
	for _, draft := range drafts {
		inBatch[draft.IdempotencyKey] = -1
	}
	var more orbit.Usage
	for i, draft := range drafts {
		first := earlier[draft.IdempotencyKey]
		if first == nil {
			first = s.byKey.get(draft.IdempotencyKey)
		}
		var err *orbit.Error
		switch {
		case first != nil && !first.sameContent(&draft.Spec):
			err = conflict(draft)
		case first != nil:
		case cyclic[i]:
			err = cycle()
		default:
			_, err = s.parents(draft, inBatch)
			if holder, replaces := s.uniqueHolder(draft); holder == nil || replaces {
				addDraft(&more, draft, replaces)
			}
		}
		if err != nil {
			return err.Within(fmt.Sprintf("%s[%d]", field, i))
		}
		earlier[draft.IdempotencyKey] = &draft.Spec
	}
	if quota == regardless || more.Submits == 0 {
		return nil
	}
	return s.overQuota(more)
}

func addDraft(usage *orbit.Usage, draft *Draft, replaces bool) {
	if usage.Submits, usage.Bytes = usage.Submits+1, usage.Bytes+int64(draft.size()); !replaces {
		usage.Unfinished++
	}
}

func conflict(draft *Draft) *orbit.Error {
	return orbit.CodeIdempotencyConflict.Errorf("idempotency_key %q already names a task with another type, payload, serial_key or business_key; use a new key for a new task", draft.IdempotencyKey)
}

// admitAll admits each draft after those that it depends on.
func (s *State) admitAll(drafts []*Draft, quota admission) []Submitted {
	results := make([]Submitted, len(drafts))
	order, cyclic := dependencyOrder(drafts)
	// absorbed holds the tasks that stand in for drafts with the same unique key.
	absorbed := map[string]int64{}
	// Once a quota has refused one, it refuses the rest: a smaller task must not pass it in a key's line.
	var full *orbit.Error
	for _, i := range order {
		switch isNew := s.byKey.get(drafts[i].IdempotencyKey) == nil; {
		case isNew && cyclic[i]:
			results[i].Err = cycle()
		case isNew && full != nil:
			results[i].Err = full
		default:
			results[i] = s.admit(drafts[i], absorbed, quota)
		}
		if results[i].Duplicate {
			absorbed[drafts[i].IdempotencyKey] = results[i].seq
		} else if err := results[i].Err; err != nil && err.Code == orbit.CodeQuotaExceeded {
			full = err
		}
	}
	return results
}

func (s *State) admit(draft *Draft, batch map[string]int64, quota admission) Submitted {
	if first := s.byKey.get(draft.IdempotencyKey); first != nil {
		if !first.sameContent(&draft.Spec) {
			return Submitted{Err: conflict(draft)}
		}
		s.specs.adopt(first)
		return Submitted{seq: first.Seq, Duplicate: true}
	}
	holder, replaces := s.uniqueHolder(draft)
	if holder != nil && !replaces {
		s.specs.announce(holder.Seq)
		return Submitted{seq: holder.Seq, Duplicate: true}
	}
	parents, err := s.parents(draft, batch)
	if err == nil && quota == underQuota && s.metered {
		var more orbit.Usage
		addDraft(&more, draft, replaces)
		err = s.overQuota(more)
	}
	if err != nil {
		return Submitted{Err: err}
	}
	spec := s.store(draft, parents)
	if replaces {
		s.cancelPending(holder, fmt.Sprintf("replaced by %s, which has the same unique_key", TaskID{s.ID, spec.Seq}))
	}
	item := newItem(spec)
	item.Version = 1
	s.takeUniqueKey(spec)
	s.setDeadline(spec)
	if reason := s.failedParent(spec); reason != "" {
		s.cancelPending(item, "cancelled because "+reason)
	} else {
		s.start(item, spec)
	}
	return Submitted{seq: spec.Seq}
}

func (s *State) store(draft *Draft, parents []int64) *Spec {
	spec := draft.Spec
	spec.Options.After = parents
	spec.Seq = s.tickFor(&spec)
	if draft.delay > 0 {
		spec.RunAt = s.now + draft.delay
	}
	if draft.startWithin > 0 {
		spec.Options.Deadline = max(spec.RunAt, s.now) + draft.startWithin
	}
	s.specs.put(&spec)
	s.byKey.put(&spec)
	s.noteSize(spec.size())
	s.StoredBytes += int64(spec.size())
	s.countSubmit()
	return &spec
}

// bulkyHead is the size, apart from the payload, past which a task would be a burden to its neighbours.
const bulkyHead = 1 << 10

// tickFor numbers a task. A bulky one gets a block to itself.
func (s *State) tickFor(spec *Spec) int64 {
	if spec.size()-len(spec.Payload) <= bulkyHead {
		return s.tick()
	}
	seq := s.tick() + 1<<BlockBits
	s.Tick = seq + 1<<BlockBits
	return seq
}

func newItem(spec *Spec) *Item {
	item := &Item{Track: TaskTrack, Seq: spec.Seq, Priority: spec.Priority, Key: spec.SerialKey, Size: int64(spec.size())}
	if item.Extra.Group = spec.Options.Group; len(spec.Options.After) > 0 {
		item.Extra.Parents, item.Extra.RunAnyway, item.Extra.RunAt = int64(len(spec.Options.After)), spec.Options.RunAnyway, spec.RunAt
	}
	return item
}
