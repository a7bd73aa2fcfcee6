package queue

import (
	"slices"

	"github.com/orbit-tasks/orbit"
)

// Subscription is a cursor on the journal. Events behind the cursor that are not yet acknowledged
// are items on its track.
type Subscription struct {
	Name string
	// ID is in the ids of deliveries. Track changes with each replay, which leaves the old items behind.
	ID, Track int64
	Settings  orbit.SubscriptionSettings
	// Pushes is set for a webhook, whose secrets are kept apart from what users can read.
	Pushes  bool
	Secrets Secrets

	// Cursor is the last event that became an item or was passed over.
	Cursor int64
	// Unread counts the matching events after the cursor, apart from those after CountedTo up to CountUntil.
	Unread, CountedTo, CountUntil int64
	Acked                         int64
	Summary                       Summary
}

// Secrets signs a webhook's calls.
type Secrets struct {
	Current       string `json:"current"`
	Previous      string `json:"previous,omitzero"`
	PreviousUntil int64  `json:"previous_until,omitzero"`
}

func (sub *Subscription) matches(event *Event) bool {
	return (len(sub.Settings.States) == 0 || slices.Contains(sub.Settings.States, event.State)) &&
		(len(sub.Settings.Types) == 0 || slices.Contains(sub.Settings.Types, event.TaskType))
}

func (sub *Subscription) counting() bool { return sub.CountedTo < sub.CountUntil }

// behind reports whether the journal may hold a matching event after the cursor.
func (sub *Subscription) behind() bool { return sub.Unread > 0 || sub.counting() }

// feed is a subscription in memory.
type feed struct {
	*Subscription
	track *track
	// fresh is how many of the unread events this turn has written.
	fresh int64
	// stored is what the row held when the turn began, or nil for a new one.
	stored   *Subscription
	replaced bool
}

// subscriptions returns the queue's subscriptions by name.
func (s *State) subscriptions() []*feed {
	if len(s.feeds) < int(s.SubscriptionCount) {
		for _, sub := range must(s.source.Subscriptions()) {
			s.feeds = append(s.feeds, &feed{Subscription: sub, track: newTrack(s, sub.Track, &sub.Summary), stored: new(*sub)})
		}
	}
	return s.feeds
}

func (s *State) findFeed(matches func(*feed) bool) *feed {
	if i := slices.IndexFunc(s.subscriptions(), matches); i >= 0 {
		return s.feeds[i]
	}
	return nil
}

func (s *State) feedNamed(name string) *feed {
	return s.findFeed(func(f *feed) bool { return f.Name == name })
}

func (s *State) feedByID(id int64) *feed { return s.findFeed(func(f *feed) bool { return f.ID == id }) }

// NoSubscription is the answer for a subscription that does not exist.
func NoSubscription(queue, name string) *orbit.Error {
	return orbit.CodeNotFound.Errorf("queue %q has no subscription %.140q; make it first, with PUT or orbit subscriptions", queue, name)
}

// notify counts a new event for the subscriptions that want it.
func (s *State) notify(event *Event) {
	for _, f := range s.subscriptions() {
		if f.matches(event) {
			if !f.behind() {
				f.Cursor = event.Seq - 1
			}
			f.Unread++
			f.fresh++
		}
	}
}

// recount starts counting a subscription's unread events afresh.
func (s *State) recount(f *feed) {
	f.Unread, f.fresh, f.CountedTo, f.CountUntil = 0, 0, f.Cursor, s.LastEvent
}

// countLimit bounds the events that one turn counts.
const countLimit = 10_000

// countUnread goes on counting, so that no turn reads a long journal whole.
func (s *State) countUnread(f *feed) {
	if !f.counting() {
		return
	}
	events := s.withFresh(must(s.source.EventHeads(f.CountedTo, f.CountUntil, countLimit)), f.CountedTo, countLimit)
	for _, event := range events {
		if event.Seq <= f.CountUntil && f.matches(event) {
			f.Unread++
		}
	}
	if f.CountedTo = f.CountUntil; len(events) >= countLimit {
		f.CountedTo = min(events[len(events)-1].Seq, f.CountUntil)
	}
}

// withFresh follows a read of the journal with this turn's events. Fewer than limit then means that there are no more.
func (s *State) withFresh(events []*Event, after int64, limit int) []*Event {
	if len(events) == limit {
		return events
	}
	return append(events, s.freshAfter(after)...)
}

func (s *State) freshAfter(after int64) []*Event {
	added := s.changes.Events.Added
	first, _ := slices.BinarySearchFunc(added, after+1, func(event *Event, seq int64) int { return int(min(max(event.Seq-seq, -1), 1)) })
	return added[first:]
}

// admitEvents moves the cursor on until want deliveries are ready, or the turn has done its share.
func (s *State) admitEvents(f *feed, want int) {
	for budget := turnLimit; want > 0 && budget > 0 && f.behind(); {
		limit := min(max(want, readAhead, turnLimit-budget), s.SafeCount())
		events, complete := s.freshAfter(f.Cursor), true
		if f.counting() || f.Unread > f.fresh {
			events = s.withFresh(must(s.source.EventsAfter(f.Cursor, limit)), f.Cursor, limit)
			complete = len(events) < limit
		}
		for _, event := range events {
			if f.Settings.Ordered && f.matches(event) {
				f.track.announceLine(event.SerialKey)
			}
		}
		for _, event := range events {
			if want == 0 {
				return
			}
			if s.admitEvent(f, event) {
				want--
			}
		}
		if budget -= max(len(events), turnLimit/8); complete {
			f.Unread, f.fresh, f.CountedTo = 0, 0, f.CountUntil
		}
	}
}

// admitEvent moves the cursor over one event, and reports whether that made a delivery ready.
func (s *State) admitEvent(f *feed, event *Event) bool {
	f.Cursor = event.Seq
	uncounted := event.Seq > f.CountedTo && event.Seq <= f.CountUntil
	if uncounted {
		f.CountedTo = event.Seq
	}
	if !f.matches(event) {
		return false
	}
	if !uncounted {
		f.Unread--
		f.fresh = min(f.fresh, f.Unread)
	}
	item := &Item{Track: f.Track, Seq: event.Seq, Size: int64(len(event.Body))}
	if f.Settings.Ordered {
		item.Key = event.SerialKey
	}
	s.journal.adopt(event)
	f.track.becomeDue(item)
	return item.Lane == ReadyLane
}

func (f *feed) onOffer() bool {
	return !f.Settings.Paused && (f.behind() || f.track.ready.floor() != Never)
}

func (s *State) flushFeeds(changes *Changes) {
	for _, f := range s.feeds {
		f.track.flush(changes)
		switch old := f.stored; {
		case old == nil:
			changes.Subscriptions.Added = append(changes.Subscriptions.Added, f.Subscription)
		case f.replaced || old.Summary != f.Summary || old.Cursor != f.Cursor || old.Unread != f.Unread || old.CountedTo != f.CountedTo || old.Acked != f.Acked:
			changes.Subscriptions.Changed = append(changes.Subscriptions.Changed, f.Subscription)
		default:
			continue
		}
		s.changed, f.stored, f.replaced, f.fresh = true, new(*f.Subscription), false, 0
	}
}

func (s *State) describeFeed(f *feed) orbit.SubscriptionInfo {
	return orbit.SubscriptionInfo{
		Name: f.Name, Queue: s.Name, SubscriptionSettings: f.Settings, CreatedAt: Time(f.ID), Counting: f.counting(),
		Pending: f.Unread + f.Summary.Waiting + f.Summary.Leased, Leased: f.Summary.Leased, Dead: f.Summary.Held, Acked: f.Acked,
	}
}

// oldestOpen returns a tick that no unacknowledged event of a subscription precedes, or Never.
// It goes by the stored rows, which this turn's acknowledgements may have overtaken.
func (s *State) oldestOpen(f *feed) int64 {
	if f.Summary.total() > 0 {
		if first := must(s.source.ItemRange(f.Track, 0, Never, 1)); len(first) > 0 {
			return first[0].Seq
		}
	}
	if !f.behind() {
		return Never
	}
	events := must(s.source.EventHeads(f.Cursor, Never, readAhead))
	if i := slices.IndexFunc(events, f.matches); i >= 0 {
		return events[i].Seq
	} else if len(events) > 0 {
		return events[len(events)-1].Seq
	}
	return f.Cursor + 1
}

// DescribeSubscriptions returns the named subscription, or all if name is empty.
func (s *State) DescribeSubscriptions(name string, now int64) (list []orbit.SubscriptionInfo, err error) {
	defer catch(&err)
	for _, f := range s.subscriptions() {
		if name != "" && name != f.Name {
			continue
		}
		info := s.describeFeed(f)
		if oldest := s.oldestOpen(f); oldest != Never {
			info.OldestAt, info.OldestAge = Time(oldest), duration(max(now-oldest, 1))
		}
		list = append(list, info)
	}
	return list, nil
}
