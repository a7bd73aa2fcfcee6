package queue

import (
	"slices"
	"time"
)

// Retention walks the journal. An old event is deleted and, if it is a task's outcome, so is the
// task. One that is still needed is pinned: it gets a timer, and the walk goes on.
//
// A sweep is a turn of its own, so the stored rows are the whole truth.

const (
	// sweepLimit is as many items as any other turn takes, so that sweeps keep up with a full load of plain tasks.
	sweepLimit = 4000
	// A sweep stops sooner at this many blocks of tasks, as when they have ended out of order, or at this many tags.
	sweepBlocks, sweepTags = 1000, 20_000
	// sweepPins is few enough to stay near those bounds, whatever the pinned tasks are like.
	sweepPins = 250
	// sweepEvery spaces sweeps that have caught up.
	sweepEvery = 5 * time.Second
)

type sweep struct {
	*State
	events []*Event
	// pinnedUntil holds the events that must stay, and when to look at each again.
	pinnedUntil map[int64]int64
	later       int64
}

func (s *State) sweep() {
	if s.SweepAt > s.now {
		return
	}
	s.changed = true
	retention := micros(s.Settings.Retention)
	w := &sweep{State: s, pinnedUntil: map[int64]int64{}, later: s.now + min(max(retention/10, 2*sweepEvery.Microseconds()), time.Hour.Microseconds())}
	through := s.now - retention
	for _, f := range s.subscriptions() {
		if f.behind() {
			through = min(through, f.Cursor)
		}
	}
	w.events = must(s.source.EventHeads(s.SweptTo, through, sweepLimit))
	within := withinBounds(w.events)
	caughtUp := within == len(w.events) && within < sweepLimit
	if w.events = w.events[:within]; within > 0 {
		s.SweptTo = w.events[len(w.events)-1].Seq
	}
	if caughtUp {
		if s.SweepAt = Never; s.SweptTo < s.LastEvent {
			next := first(must(s.source.EventHeads(s.SweptTo, Never, 1)))
			s.SweepAt = max(next.Seq+retention, s.now+sweepEvery.Microseconds())
		}
	}
	pins := w.takeDuePins(through)
	w.pinUndelivered()
	w.pinParents()
	w.removeHistory()
	w.finish(pins)
	if s.SweepAt = min(s.SweepAt, s.pins.timers.floor()); s.purgeRetired() {
		s.SweepAt = s.now
	}
}

// withinBounds is how many of the first events one sweep can take.
func withinBounds(events []*Event) int {
	blocks, tags := map[int64]bool{}, int64(0)
	for i, event := range events {
		if blocks[event.TaskSeq>>BlockBits], tags = true, tags+event.Tags; len(blocks) > sweepBlocks || tags > sweepTags {
			return i
		}
	}
	return len(events)
}

func (w *sweep) takeDuePins(through int64) map[int64]*Item {
	pins := map[int64]*Item{}
	var seqs []int64
	for _, pin := range w.pins.front(w.pins.timers, w.now, sweepPins) {
		if pins[pin.Seq], seqs = pin, append(seqs, pin.Seq); pin.Seq > through {
			w.pinnedUntil[pin.Seq] = w.later
		}
	}
	slices.Sort(seqs)
	w.events = append(must(w.source.EventHeadsAt(seqs)), w.events...)
	return pins
}

func (w *sweep) pinUndelivered() {
	seqs := make([]int64, len(w.events))
	for i, event := range w.events {
		seqs[i] = event.Seq
	}
	for _, f := range w.feeds {
		if len(seqs) == 0 || f.Summary.total() == 0 || len(must(w.source.ItemRange(f.Track, seqs[0], seqs[len(seqs)-1], 1))) == 0 {
			continue
		}
		for _, item := range must(w.source.Items(f.Track, seqs)) {
			w.pinnedUntil[item.Seq] = w.later
		}
	}
}

// doomed returns, in order, the tasks that are so far to be deleted and pass a test, with their events.
func (w *sweep) doomed(test func(*Event) bool) (seqs []int64, endings map[int64]*Event) {
	endings = map[int64]*Event{}
	for _, event := range w.events {
		if event.Ending != "" && w.pinnedUntil[event.Seq] == 0 && test(event) {
			seqs, endings[event.TaskSeq] = append(seqs, event.TaskSeq), event
		}
	}
	slices.Sort(seqs)
	return seqs, endings
}

// postpone keeps for the next sweep the tasks from one on, whose rows this one could not all read.
func (w *sweep) postpone(endings map[int64]*Event, from int64) {
	for seq, ending := range endings {
		if seq >= from && w.pinnedUntil[ending.Seq] == 0 {
			w.pinnedUntil[ending.Seq] = w.now
		}
	}
}

func (w *sweep) pinParents() {
	if w.Chores.Edges == 0 {
		return
	}
	parents, endings := w.doomed(func(*Event) bool { return true })
	edges := must(w.source.Edges(parents, sweepLimit))
	children := make([]int64, len(edges))
	for i, edge := range edges {
		children[i] = edge.Child
	}
	unfinished := map[int64]bool{}
	for _, child := range must(w.source.Items(TaskTrack, children)) {
		unfinished[child.Seq] = true
	}
	for _, edge := range edges {
		if unfinished[edge.Child] {
			w.pinnedUntil[endings[edge.Parent].Seq] = w.later
		} else {
			w.changes.Edges.Removed = append(w.changes.Edges.Removed, edge)
			w.Chores.Edges--
		}
	}
	if len(edges) == sweepLimit {
		w.postpone(endings, edges[sweepLimit-1].Parent)
	}
}

func (w *sweep) removeHistory() {
	seqs, endings := w.doomed(func(event *Event) bool { return event.HasHistory })
	if w.changes.Entries.Removed = must(w.source.EntryHeads(seqs, sweepLimit)); len(w.changes.Entries.Removed) == sweepLimit {
		w.postpone(endings, w.changes.Entries.Removed[sweepLimit-1].TaskSeq)
	}
}

func (w *sweep) finish(pins map[int64]*Item) {
	changes := &w.changes
	for _, event := range w.events {
		pin := pins[event.Seq]
		if until := w.pinnedUntil[event.Seq]; until != 0 {
			if pin == nil {
				pin = &Item{Track: pinTrack, Seq: event.Seq}
			}
			w.pins.move(pin, TimerLane, until)
			continue
		}
		if pin != nil {
			w.pins.finish(pin)
		}
		changes.Events.Removed = append(changes.Events.Removed, event)
		if w.StoredBytes -= event.Bytes; event.Ending == "" {
			continue
		}
		w.countEnded(event.Ending, -1)
		w.specs.forget(event.TaskSeq)
		if changes.Specs.Removed = append(changes.Specs.Removed, &Spec{Seq: event.TaskSeq}); event.HasProgress {
			changes.Progress.Removed = append(changes.Progress.Removed, &Progress{Seq: event.TaskSeq})
		}
	}
	for _, f := range w.feeds {
		for _, event := range changes.Events.Removed {
			changes.Acks.Removed = append(changes.Acks.Removed, &Ack{Track: f.Track, Seq: event.Seq})
		}
	}
}

// purgeRetired deletes rows of a track that no subscription uses, and reports whether more remain.
func (s *State) purgeRetired() bool {
	if len(s.Chores.Retired) == 0 {
		return false
	}
	rows := must(s.source.TrackRows(s.Chores.Retired[0], sweepLimit))
	s.changes.Items.Removed, s.changes.Lines.Removed, s.changes.Acks.Removed = rows.Items, rows.Lines, append(s.changes.Acks.Removed, rows.Acks...)
	if max(len(rows.Items), len(rows.Lines), len(rows.Acks)) < sweepLimit {
		s.Chores.Retired = s.Chores.Retired[1:]
	}
	return len(s.Chores.Retired) > 0
}

// TrackRows is rows of one track.
type TrackRows struct {
	Items []*Item
	Lines []*Line
	Acks  []*Ack
}
