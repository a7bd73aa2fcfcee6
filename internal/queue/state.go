// Package queue holds Orbit's rules. It does no I/O and reads no clock: a turn is a function
// from a queue's rows, some commands and the time to changes and replies.
package queue

import (
	"math"
	"slices"
	"time"
)

// Never is the time, or rank, of something that is not there.
const Never = math.MaxInt64

// turnLimit bounds the timers, expiries and grants of one turn. The rest follows in later turns.
const turnLimit = 2000

// Command is one request to a queue. It holds its own reply, which is true once the turn has
// committed. A command that is refused changes nothing, and applying one again replaces its reply.
type Command interface {
	// Weight bounds a turn: how many items and bytes the command brings.
	Weight() (items, bytes int)
	// announce names the rows that apply will read, so that they load together.
	announce(s *State)
	apply(s *State)
}

// Commands is several commands as one.
type Commands []Command

// Weight implements Command.
func (c Commands) Weight() (items, bytes int) {
	for _, command := range c {
		n, size := command.Weight()
		items, bytes = items+n, bytes+size
	}
	return items, bytes
}

func (c Commands) announce(s *State) {
	for _, command := range c {
		command.announce(s)
	}
}

func (c Commands) apply(s *State) {
	for _, command := range c {
		command.apply(s)
	}
}

// Turn is everything that one transaction does.
type Turn struct {
	// Source reads within the turn's transaction.
	Source Source
	// Now is the database's clock, in microseconds.
	Now int64
	// Steady is how long this node has been in unbroken contact with the queue.
	Steady time.Duration
	// Metered says that the app has a quota.
	Metered bool
	// Sweep makes the turn one of retention, with no commands or claims.
	Sweep    bool
	Commands []Command
	Claims   []*Claim
}

// State is the part of a queue that is in memory. It loads the rest from its source when a rule
// asks for it. It stays valid for as long as every turn commits and nobody else writes the queue.
type State struct {
	Header
	source Source
	now    int64
	bytes  int
	// changed is set by anything that a turn must commit.
	changed bool

	metered       bool
	lockedAccount *Account

	tasks *track
	// chores is the other fixed tracks.
	chores                                                     []*track
	turns, alarms, deadlines, cascades, pins, uniques, senders *track
	feeds                                                      []*feed

	// A head is a row without its large value.
	specs, heads                  *rows[int64, Spec]
	byKey                         *rows[string, Spec]
	endings, endingHeads, journal *rows[int64, Event]
	keyStates                     *rows[string, KeyState]
	progress                      *rows[int64, Progress]
	entries                       *rows[int64, Entry]
	schedules                     *rows[int64, Schedule]
	forwards                      *rows[int64, Forward]
	groups                        *rows[int64, Group]
	troubles                      *rows[int64, Trouble]
	// lent is heads from earlier states. A task may have been deleted since, so only one with an item is looked up.
	lent map[int64]*Spec
	// touched is the groups to review.
	touched []*Group
	changes Changes
}

// Open returns the state of the queue with this header.
func Open(header Header, source Source) *State {
	s := &State{Header: header, source: source}
	s.tasks = newTrack(s, TaskTrack, &s.Tasks)
	chore := func(id int64) *track {
		summary, stored := header.Chores.Tracks[id]
		if !stored {
			summary = emptySummary
		}
		s.chores = append(s.chores, newTrack(s, id, &summary))
		return s.chores[len(s.chores)-1]
	}
	s.turns, s.alarms, s.deadlines, s.cascades = chore(turnTrack), chore(alarmTrack), chore(deadlineTrack), chore(cascadeTrack)
	s.pins, s.uniques, s.senders = chore(pinTrack), chore(uniqueTrack), chore(senderTrack)

	specSeq, taskSeq := func(r *Spec) int64 { return r.Seq }, func(r *Event) int64 { return r.TaskSeq }
	s.specs, s.heads = newRows(s, Source.Specs, specSeq, (*Spec).size), newRows(s, Source.SpecHeads, specSeq, nil)
	s.byKey = newRows(s, Source.SpecsByKey, func(r *Spec) string { return r.IdempotencyKey }, nil)
	s.endings, s.endingHeads = newRows(s, Source.Endings, taskSeq, nil), newRows(s, Source.EndingHeads, taskSeq, nil)
	s.journal = newRows(s, Source.Events, func(r *Event) int64 { return r.Seq }, nil)
	s.keyStates = newRows(s, Source.KeyStates, func(r *KeyState) string { return r.Key }, (*KeyState).size)
	s.progress = newRows(s, Source.Progress, func(r *Progress) int64 { return r.Seq }, nil)
	s.entries = newRows(s, Source.Entries, func(r *Entry) int64 { return r.At }, nil)
	s.schedules = newRows(s, Source.Schedules, func(r *Schedule) int64 { return r.ID }, (*Schedule).size)
	s.forwards = newRows(s, Source.ForwardHeads, func(r *Forward) int64 { return r.Seq }, nil)
	s.groups = newRows(s, Source.Groups, func(r *Group) int64 { return r.ID }, func(r *Group) int { return len(r.Name) + rowOverhead })
	s.troubles = newRows(s, nil, func(r *Trouble) int64 { return r.Seq }, nil)
	return s
}

// Reopen is Open for a node whose state, which may be nil, another node's commit has outdated.
// It keeps what never changes of the tasks that were running, since their reports will most likely come here.
func Reopen(header Header, source Source, old *State) *State {
	s := Open(header, source)
	if old == nil {
		return s
	}
	// The heads of tasks that were reported elsewhere would pile up.
	if s.lent = old.lent; s.lent == nil || int64(len(s.lent)) > 2*header.Tasks.Leased+turnLimit {
		s.lent = map[int64]*Spec{}
	}
	for seq, cached := range old.specs.slots {
		if item := old.tasks.items.slots[seq].row; item != nil && item.Lane == LeaseLane {
			head := *cached.row
			head.Payload, s.lent[seq] = nil, &head
		}
	}
	return s
}

// Bytes estimates the memory that the state holds.
func (s *State) Bytes() int { return s.bytes }

// Apply runs a turn. It returns nil changes if there is nothing to commit. After an error the
// state must be dropped.
func (s *State) Apply(turn Turn) (changes *Changes, err error) {
	defer catch(&err)
	s.source, s.now, s.metered, s.lockedAccount = turn.Source, turn.Now, turn.Metered, nil
	// A reply must wait for a commit even if it changed nothing: what it read may not be replicated yet.
	s.changed = len(turn.Commands) > 0
	wakeAt, tasks, limited := s.WakeAt, s.Tasks, s.Chores.Limited
	if s.subscriptions(); turn.Sweep {
		s.sweep()
	} else {
		s.work(&turn)
	}
	changes = s.flush()
	s.WakeAt, s.Chores.Limited = s.NextTurn(Never), s.queueRoom() == 0 || s.Chores.OverQuotaUntil > s.now
	if !s.changed && s.WakeAt == wakeAt && s.Tasks == tasks && s.Chores.Limited == limited {
		return nil, nil
	}
	if s.tasksOnOffer() || slices.ContainsFunc(s.feeds, (*feed).onOffer) {
		s.Offer = s.tick()
	}
	s.UpdatedAt, changes.Header = s.now, &s.Header
	return changes, nil
}

func (s *State) work(turn *Turn) {
	// Timers go first, so that a task that is already due joins its key's line ahead of new ones.
	s.tasks.fireTimers()
	s.fireSchedules()
	s.wakeGroups()
	for _, f := range s.feeds {
		f.track.fireTimers()
		s.countUnread(f)
	}
	Commands(turn.Commands).announce(s)
	Commands(turn.Commands).apply(s)
	// Expiry goes after the commands, so that a report that waited for the lock still counts.
	s.expireLeases(turn.Steady)
	for _, f := range s.feeds {
		s.expireDeliveries(f, turn.Steady)
	}
	s.passDeadlines()
	s.cascade()
	s.reviewGroups()
	s.grant(turn.Claims)
	s.reviewGroups()
}

func (s *State) flush() *Changes {
	changes := s.changes
	s.changes, s.Chores.Tracks = Changes{}, nil
	s.tasks.flush(&changes)
	for _, t := range s.chores {
		if t.flush(&changes); t.summary.total() > 0 {
			if s.Chores.Tracks == nil {
				s.Chores.Tracks = map[int64]Summary{}
			}
			s.Chores.Tracks[t.id] = *t.summary
		}
	}
	s.flushFeeds(&changes)
	s.specs.flush(&changes.Specs)
	s.keyStates.flush(&changes.KeyStates)
	s.progress.flush(&changes.Progress)
	s.entries.flush(&changes.Entries)
	s.schedules.flush(&changes.Schedules)
	s.forwards.flush(&changes.Forwards)
	s.groups.flush(&changes.Groups)
	s.troubles.flush(&changes.Troubles)
	s.heads.flush(nil)
	s.byKey.flush(nil)
	s.endings.flush(nil)
	s.endingHeads.flush(nil)
	s.journal.flush(nil)
	return &changes
}

// NextTurn says when the queue next needs a turn of its own, in database time.
func (s *State) NextTurn(steady time.Duration) int64 {
	next := min(s.tasks.nextTurn(steady, time.Duration(s.Settings.Lease)), s.reopensAt(), s.SweepAt,
		s.turns.timers.floor(), s.alarms.timers.floor(), s.deadlines.timers.floor(), s.cascades.timers.floor())
	if s.Chores.Forwards > 0 {
		next = min(next, s.now+forwardRecheck.Microseconds())
	}
	for _, f := range s.feeds {
		next = min(next, f.track.nextTurn(steady, time.Duration(f.lease())))
	}
	if s.Chores.RegroupFrom != 0 || slices.ContainsFunc(s.feeds, func(f *feed) bool { return f.counting() }) {
		return min(next, s.now)
	}
	return next
}

// tick returns a number above every earlier one in this queue and no lower than the clock. Task
// and event numbers and fences are all ticks, so none repeats after the database loses its tail.
func (s *State) tick() int64 {
	s.Tick = max(s.Tick+1, s.now)
	return s.Tick
}

// Time converts microseconds since 1970. Zero is the zero time.
func Time(micros int64) time.Time {
	if micros == 0 {
		return time.Time{}
	}
	return time.UnixMicro(micros).UTC()
}
