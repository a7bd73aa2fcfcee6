package queue

import (
	"fmt"
	"slices"
	"strings"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/jsonx"
)

// Edge says that Child runs after Parent. It keeps the parent stored for as long as the child is unfinished.
type Edge struct {
	// At is the tick at which the child began to wait. A child that is reopened waits under a new one.
	Parent, At, Child int64
}

// reference is one entry of a request's after: a task's id, or its idempotency key.
type reference struct {
	id  TaskID
	key string
}

func parseAfter(after []string) ([]reference, *orbit.Error) {
	var references []reference
	for i, text := range after {
		key, byKey := strings.CutPrefix(text, orbit.KeyPrefix)
		id, err := ParseTaskID(text)
		switch {
		case byKey && key != "" && len(key) <= orbit.MaxKeyBytes:
			references = append(references, reference{key: key})
		case err == nil:
			references = append(references, reference{id: id})
		default:
			return nil, orbit.CodeInvalid.Errorf(`after[%d] is %.80q; it must be a task's id, or "key:" and a task's idempotency key`, i, text)
		}
	}
	return references, nil
}

func (s *State) announceParent(seq int64) {
	s.tasks.items.announce(seq)
	s.endingHeads.announce(seq)
}

// parent returns the task that a reference names, or 0. batch holds the tasks that keys in the same call stand for.
func (s *State) parent(ref reference, batch map[string]int64) int64 {
	if ref.key == "" {
		if ref.id.Queue != s.ID || s.tasks.items.get(ref.id.Seq) == nil && s.endingHead(ref.id.Seq) == nil {
			return 0
		}
		return ref.id.Seq
	}
	if spec := s.byKey.get(ref.key); spec != nil {
		return spec.Seq
	}
	return batch[ref.key]
}

func (s *State) noParent(i int) *orbit.Error {
	return orbit.CodeInvalid.Errorf("after[%d] names no task of queue %q; it must be stored there already, or be accepted in the same batch", i, s.Name)
}

// parents returns the tasks that a draft runs after, each once.
func (s *State) parents(draft *Draft, batch map[string]int64) (seqs []int64, err *orbit.Error) {
	if len(draft.after) == 0 {
		return nil, nil
	}
	seen := make(map[int64]bool, len(draft.after))
	for i, ref := range draft.after {
		seq := s.parent(ref, batch)
		if seq == 0 {
			return nil, s.noParent(i)
		}
		if s.announceParent(seq); !seen[seq] {
			seqs, seen[seq] = append(seqs, seq), true
		}
	}
	return seqs, nil
}

// dependencyOrder returns the positions of drafts with each after those that it names, and which are on a cycle.
func dependencyOrder(drafts []*Draft) (order []int, cyclic map[int]bool) {
	order = make([]int, 0, len(drafts))
	places := map[string]int{}
	if slices.ContainsFunc(drafts, func(draft *Draft) bool { return len(draft.after) > 0 }) {
		for i, draft := range slices.Backward(drafts) {
			places[draft.IdempotencyKey] = i
		}
	}
	const open, done = 1, 2
	marks, cyclic := make([]byte, len(drafts)), map[int]bool{}
	var visit func(i int)
	visit = func(i int) {
		marks[i] = open
		for _, ref := range drafts[i].after {
			if parent, inBatch := places[ref.key]; inBatch && marks[parent] == 0 {
				visit(parent)
				cyclic[i] = cyclic[i] || cyclic[parent]
			} else if inBatch {
				cyclic[i] = cyclic[i] || cyclic[parent] || marks[parent] == open
			}
		}
		marks[i], order = done, append(order, i)
	}
	for i := range drafts {
		if marks[i] == 0 {
			visit(i)
		}
	}
	return order, cyclic
}

func cycle() *orbit.Error {
	return orbit.CodeInvalid.Errorf("after leads into a cycle, so the task could never start; take one of its links out")
}

// failedParent says which of a task's parents has ended without success, unless it runs anyway.
func (s *State) failedParent(spec *Spec) string {
	for _, seq := range spec.Options.After {
		s.announceParent(seq)
	}
	for _, seq := range spec.Options.After {
		if spec.Options.RunAnyway || s.tasks.items.get(seq) != nil {
			continue
		}
		if ending := s.endingHead(seq); ending != nil && ending.State != orbit.StateSucceeded {
			return s.blame(seq, ending.State)
		}
	}
	return ""
}

func (s *State) blame(parent int64, state orbit.State) string {
	return fmt.Sprintf("its dependency %s ended as %s", TaskID{s.ID, parent}, state)
}

// start lets a task that is in no lane wait for its parents, and then for its time.
func (s *State) start(item *Item, spec *Spec) {
	unmet := int64(0)
	if len(spec.Options.After) > 0 {
		item.Extra.LinkedAt = s.tick()
	}
	for _, seq := range spec.Options.After {
		if parent := s.tasks.items.get(seq); parent != nil {
			if unmet++; parent.Extra.EdgesFrom == 0 {
				parent.Extra.EdgesFrom = item.Extra.LinkedAt
				s.tasks.items.put(parent)
			}
		} else if s.endingHead(seq) == nil {
			continue
		}
		s.changes.Edges.Added = append(s.changes.Edges.Added, &Edge{seq, item.Extra.LinkedAt, item.Seq})
		s.Chores.Edges++
	}
	if unmet > 0 {
		s.tasks.move(item, BlockedLane, unmet)
	} else {
		s.tasks.schedule(item, spec.RunAt)
	}
}

// Cascade is the news of a task's ending on its way to the tasks that wait for it.
type Cascade struct {
	Parent int64       `json:"parent"`
	State  orbit.State `json:"state"`
	// From is the first edge that is still to be told. Resumed says that a turn stopped there.
	From    int64 `json:"from"`
	Resumed bool  `json:"resumed,omitzero"`
}

func (s *State) startCascade(item *Item, ending *Event) {
	if item.Extra.EdgesFrom != 0 {
		cascade := &Cascade{Parent: item.Seq, State: ending.State, From: item.Extra.EdgesFrom}
		s.cascades.move(&Item{Track: cascadeTrack, Seq: ending.Seq, Extra: Extra{Cascade: cascade}}, TimerLane, s.now)
	}
}

// cascade tells waiting tasks how their parents ended: a few generations, and a bounded number of edges.
func (s *State) cascade() {
	for generation, budget := 0, turnLimit; generation < 8 && budget > 0; generation++ {
		due := s.cascades.front(s.cascades.timers, anyRank, budget)
		if len(due) == 0 {
			return
		}
		due, edges, cut := s.edgesOf(due)
		for _, item := range due {
			cascade := *item.Extra.Cascade
			for _, edge := range edges[cascade.Parent] {
				if budget--; edge.At >= cascade.From && edge.At < item.Seq {
					s.meet(edge, cascade.State)
				}
			}
			if cascade.Parent < cut.Parent {
				s.cascades.finish(item)
			} else if cascade.Parent == cut.Parent {
				cascade.From, cascade.Resumed = max(cascade.From, cut.At+1), true
				item.Extra.Cascade = &cascade
				s.cascades.move(item, TimerLane, s.now)
			}
		}
	}
}

// edgesOf reads the edges of the first cascades, by parent. Those after cut were not read.
func (s *State) edgesOf(due []*Item) (covered []*Item, byParent map[int64][]*Edge, cut Edge) {
	var edges []*Edge
	byParent = map[int64][]*Edge{}
	if front := due[0].Extra.Cascade; front.Resumed {
		covered, edges = due[:1], must(s.source.EdgesFrom(front.Parent, front.From, turnLimit))
		byParent[front.Parent] = nil
	} else {
		covered = slices.DeleteFunc(due, func(item *Item) bool { return item.Extra.Cascade.Resumed })
		var parents []int64
		for _, item := range covered {
			parents, byParent[item.Extra.Cascade.Parent] = append(parents, item.Extra.Cascade.Parent), nil
		}
		slices.Sort(parents)
		edges = must(s.source.Edges(slices.Compact(parents), turnLimit))
	}
	if cut = (Edge{Parent: Never}); len(edges) == turnLimit {
		cut = *edges[turnLimit-1]
	}
	for _, edge := range s.changes.Edges.Added {
		if _, wanted := byParent[edge.Parent]; wanted && edge.Parent < cut.Parent {
			edges = append(edges, edge)
		}
	}
	for _, edge := range edges {
		byParent[edge.Parent] = append(byParent[edge.Parent], edge)
		s.tasks.items.announce(edge.Child)
		s.heads.announce(edge.Child)
	}
	for _, edge := range edges {
		if child := s.tasks.items.get(edge.Child); child != nil {
			s.announceMoves(child)
		}
	}
	return covered, byParent, cut
}

func (s *State) meet(edge *Edge, state orbit.State) {
	child := s.tasks.items.get(edge.Child)
	switch {
	case child == nil || child.Lane != BlockedLane || child.Extra.LinkedAt != edge.At:
	case state != orbit.StateSucceeded && !child.Extra.RunAnyway:
		s.cancelPending(child, "cancelled because "+s.blame(edge.Parent, state))
	case child.Rank > 1:
		s.tasks.move(child, BlockedLane, child.Rank-1)
	default:
		s.tasks.schedule(child, child.Extra.RunAt)
	}
}

// dependency is how one parent of a granted task ended.
type dependency struct {
	seq int64
	// ending is nil if the parent has been reopened, and has no body if there was no room for it.
	ending *Event
}

// attachDependencies gives each grant its parents' outcomes, with the results that fit the load budget.
func (s *State) attachDependencies(grants []*Grant) {
	for _, grant := range grants {
		for _, seq := range grant.task.Spec.Options.After {
			s.endingHeads.announce(seq)
		}
	}
	var whole []*dependency
	for _, grant := range grants {
		grant.dependencies = make([]dependency, len(grant.task.Spec.Options.After))
		for i, seq := range grant.task.Spec.Options.After {
			grant.dependencies[i] = dependency{seq, s.endingHead(seq)}
			if ending := grant.dependencies[i].ending; ending != nil && grant.resultBytes+ending.Bytes <= 2*loadBudget {
				whole, grant.resultBytes = append(whole, &grant.dependencies[i]), grant.resultBytes+ending.Bytes
				s.journal.announce(ending.Seq)
			} else if ending != nil {
				grant.dependencies[i].ending = &Event{State: ending.State}
			}
		}
	}
	for _, parent := range whole {
		parent.ending = s.journal.get(parent.ending.Seq)
	}
}

func (d *dependency) view(queue int64) orbit.Dependency {
	view := orbit.Dependency{TaskID: TaskID{queue, d.seq}.String(), State: orbit.StatePending}
	if d.ending == nil {
		return view
	}
	if view.State, view.Omitted = d.ending.State, d.ending.Body == nil; !view.Omitted {
		data := d.ending.data()
		view.Type, view.Result, view.Error = data.Type, jsonx.OrNull(data.Result), data.Error
	}
	return view
}
