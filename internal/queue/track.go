package queue

import (
	"math/rand/v2"
	"time"
)

// The fixed tracks. Those of subscriptions are ticks.
const (
	TaskTrack  = iota
	turnTrack  // groups that may start a task
	alarmTrack // the next tick of each schedule
	deadlineTrack
	cascadeTrack
	pinTrack    // old events that retention must look at again
	uniqueTrack // only lines: the holder of each unique key
	senderTrack // only lines: the last forward taken from each queue
)

// Item is the changing part of one piece of unfinished work. It is in exactly one lane.
type Item struct {
	Track, Seq int64
	Lane       LaneID
	Rank       int64
	Priority   int64
	// Size is roughly the bytes that go out with a lease.
	Size int64

	Key      string
	HoldsKey bool

	Version int64
	// Attempt counts attempts, of which Excused came before the last manual retry.
	Attempt, Excused int64
	// Bounces counts how often in a row a worker had no handler for it.
	Bounces int64
	// Fence and Worker belong to the last lease.
	Fence  int64
	Worker string
	Error  string

	CancelRequested bool
	HasProgress     bool
	// Reported is set on a delivery whose last attempt ended by a report, not by running out.
	Reported   bool
	HasHistory bool
	// Troubled is set on a task that has a Trouble.
	Troubled bool
	Extra    Extra
}

// Extra is the part of an item that most leave empty.
type Extra struct {
	Group string `json:"group,omitzero"`
	// Parents, RunAnyway and RunAt repeat the spec of a task with dependencies. LinkedAt is the At of its edges.
	Parents   int64 `json:"parents,omitzero"`
	RunAnyway bool  `json:"run_anyway,omitzero"`
	RunAt     int64 `json:"run_at,omitzero"`
	LinkedAt  int64 `json:"linked_at,omitzero"`
	// EdgesFrom is the At of the first edge that waits for this task.
	EdgesFrom int64    `json:"edges_from,omitzero"`
	Reopened  bool     `json:"reopened,omitzero"`
	Cascade   *Cascade `json:"cascade,omitzero"`
}

func (i *Item) position() Position { return Position{i.Rank, i.Seq} }

func (i *Item) size() int { return len(i.Key) + len(i.Worker) + len(i.Error) }

// leasedWith reports whether fence is that of the item's live lease.
func (i *Item) leasedWith(fence int64) bool {
	return i != nil && i.Lane == LeaseLane && i.Fence == fence
}

// isSameLease reports whether the item is under the lease that other, which may be nil, was under.
func (i *Item) isSameLease(other *Item) bool {
	return other == nil || i.Rank == other.Rank && i.Worker == other.Worker
}

// Summary is what is stored about a track as a whole.
type Summary struct {
	ReadyFloor, TimerFloor, LeaseFloor int64
	Waiting, Leased, Held              int64
}

var emptySummary = Summary{ReadyFloor: Never, TimerFloor: Never, LeaseFloor: Never}

func (s *Summary) total() int64 { return s.Waiting + s.Leased + s.Held }

func (s *Summary) count(lane LaneID, change int64) {
	switch lane {
	case 0:
	case LeaseLane:
		s.Leased += change
	case HeldLane:
		s.Held += change
	default:
		s.Waiting += change
	}
}

// track moves items through time, key lines and leases. It does not care what the items stand for.
type track struct {
	state   *State
	id      int64
	summary *Summary
	items   *rows[int64, Item]
	lines   *rows[string, Line]
	acks    *rows[int64, Ack]

	ready, timers, leases *lane
	lanes                 map[LaneID]*lane
}

func newTrack(s *State, id int64, summary *Summary) *track {
	t := &track{
		state: s, id: id, summary: summary,
		ready:  newLane(ReadyLane, summary.ReadyFloor),
		timers: newLane(TimerLane, summary.TimerFloor),
		leases: newLane(LeaseLane, summary.LeaseFloor),
	}
	t.lanes = map[LaneID]*lane{ReadyLane: t.ready, TimerLane: t.timers, LeaseLane: t.leases}
	t.items = newRows(s, func(source Source, seqs []int64) ([]*Item, error) { return source.Items(id, seqs) },
		func(r *Item) int64 { return r.Seq }, (*Item).size)
	t.lines = newRows(s, func(source Source, keys []string) ([]*Line, error) { return source.Lines(id, keys) },
		func(r *Line) string { return r.Key }, func(r *Line) int { return len(r.Key) })
	t.acks = newRows(s, func(source Source, seqs []int64) ([]*Ack, error) { return source.Acks(id, seqs) },
		func(r *Ack) int64 { return r.Seq }, nil)
	return t
}

func (t *track) move(item *Item, to LaneID, rank int64) {
	t.leaveLane(item, to)
	item.Lane, item.Rank = to, rank
	t.summary.count(to, 1)
	if l := t.lanes[to]; l != nil {
		l.add(item)
	}
	if t.id == TaskTrack {
		t.state.noteTrouble(item)
	}
	t.items.put(item)
}

func (t *track) leaveLane(item *Item, to LaneID) {
	if item.Extra.Group != "" {
		t.state.leaveGroupLane(item, to)
	}
	t.summary.count(item.Lane, -1)
	if l := t.lanes[item.Lane]; l != nil {
		l.drop(item)
	}
}

// schedule lets an item run from the given time on.
func (t *track) schedule(item *Item, at int64) {
	now := t.state.now
	// While older timers are still waiting for their turn, a new item must not pass them in its key's line.
	mustQueueUp := item.Key != "" && !item.HoldsKey && t.timers.floor() <= now
	if at > now || mustQueueUp {
		t.move(item, TimerLane, max(at, now))
	} else {
		t.becomeDue(item)
	}
}

func (t *track) becomeDue(item *Item) {
	if item.Key == "" || item.HoldsKey {
		t.makeReady(item)
	} else {
		t.joinLine(item)
	}
}

// makeReady ranks an item by how long it has been due. A retry keeps its place.
func (t *track) makeReady(item *Item) {
	lane, since := ReadyLane, item.Seq
	if item.Extra.Group != "" {
		lane = LaneID(t.state.group(item.Extra.Group).ID)
	}
	if item.Lane == BlockedLane {
		since = t.state.now
	} else if item.Lane == TimerLane && item.Attempt == 0 {
		since = item.Rank
	}
	t.move(item, lane, readyRank(since, item.Priority))
}

// readyRank orders by priority and then by time. Ticks stay below 2^53, so both fit one number.
func readyRank(since, priority int64) int64 { return since - priority<<53 }

func readySince(rank int64) int64 { return rank & (1<<53 - 1) }

// openLane returns a lane that is only in memory while it is in use.
func (t *track) openLane(id LaneID, floor int64) *lane {
	if t.lanes[id] == nil {
		t.lanes[id] = newLane(id, floor)
	}
	return t.lanes[id]
}

func (t *track) fireTimers() {
	due := t.front(t.timers, t.state.now, turnLimit)
	for _, item := range due {
		t.announceLine(item.Key)
		t.state.announceGroup(item.Extra.Group)
	}
	for _, item := range due {
		t.becomeDue(item)
	}
}

// lease starts an attempt.
func (t *track) lease(item *Item, worker string, expiresAt int64) {
	item.Attempt++
	item.Version++
	item.Fence, item.Worker, item.Reported = t.state.tick(), worker, false
	t.move(item, LeaseLane, expiresAt)
}

// handBack ends a lease at no cost.
func (t *track) handBack(item *Item, delay time.Duration) {
	item.Attempt--
	t.retry(item, delay)
}

// retry lets an item run again. It keeps its key.
func (t *track) retry(item *Item, delay time.Duration) {
	item.Version++
	t.schedule(item, t.state.now+delay.Microseconds())
}

// hold parks an item, with its key, until a person decides.
func (t *track) hold(item *Item) {
	item.Version++
	t.move(item, HeldLane, t.state.tick())
}

// finish removes an item and passes its key on.
func (t *track) finish(item *Item) {
	item.Version++
	t.leaveLane(item, 0)
	t.items.remove(item)
	if item.HoldsKey {
		t.passKey(item.Key)
	}
}

// expired returns leases that have run out. It returns none until the node has been steady for a
// whole lease, since the holders may have been unable to renew through no fault of theirs.
func (t *track) expired(steady, lease time.Duration) []*Item {
	if steady < lease {
		return nil
	}
	return t.front(t.leases, t.state.now, turnLimit)
}

// nextTurn is when a timer fires, or a lease can expire on a node that has been steady for this long.
func (t *track) nextTurn(steady, lease time.Duration) int64 {
	expiry := t.leases.floor()
	if steady < lease {
		expiry = max(expiry, t.state.now+(lease-steady).Microseconds())
	}
	return min(t.timers.floor(), expiry)
}

func (t *track) flush(changes *Changes) {
	t.summary.ReadyFloor, t.summary.TimerFloor, t.summary.LeaseFloor = t.ready.floor(), t.timers.floor(), t.leases.floor()
	t.items.flush(&changes.Items)
	t.lines.flush(&changes.Lines)
	t.acks.flush(&changes.Acks)
}

// backoff doubles from a second up to ceiling, give or take a quarter. The fence seeds the jitter.
func backoff(failures, fence int64, ceiling time.Duration) time.Duration {
	delay := min(time.Second<<min(max(failures-1, 0), 20), ceiling)
	jitter := rand.New(rand.NewPCG(uint64(fence), 0)).Float64()
	return time.Duration(float64(delay) * (0.75 + jitter/2))
}
