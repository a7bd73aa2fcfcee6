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
	Steady   time.Duration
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

	tasks     *track
	feeds     []*feed
	specs     *rows[int64, Spec]
	byKey     *rows[string, Spec]
	keyStates *rows[string, KeyState]
	progress  *rows[int64, Progress]
	endings   *rows[int64, Event]
	journal   *rows[int64, Event]
	entries   *rows[int64, Entry]
	changes   Changes
}

// Open returns the state of the queue with this header.
func Open(header Header, source Source) *State {
	s := &State{Header: header, source: source}
	s.tasks = newTrack(s, TaskTrack, &s.Tasks)
	s.specs = newRows(s, Source.Specs, func(r *Spec) int64 { return r.Seq }, (*Spec).size)
	s.byKey = newRows(s, Source.SpecsByKey, func(r *Spec) string { return r.IdempotencyKey }, nil)
	s.keyStates = newRows(s, Source.KeyStates, func(r *KeyState) string { return r.Key }, (*KeyState).size)
	s.progress = newRows(s, Source.Progress, func(r *Progress) int64 { return r.Seq }, nil)
	s.endings = newRows(s, Source.Endings, func(r *Event) int64 { return r.TaskSeq }, nil)
	s.journal = newRows(s, Source.Events, func(r *Event) int64 { return r.Seq }, nil)
	s.entries = newRows(s, Source.Entries, func(r *Entry) int64 { return r.At }, nil)
	return s
}

// Bytes estimates the memory that the state holds.
func (s *State) Bytes() int { return s.bytes }

// Apply runs a turn. It returns nil changes if there is nothing to commit. After an error the
// state must be dropped.
func (s *State) Apply(turn Turn) (changes *Changes, err error) {
	defer catch(&err)
	s.source, s.now = turn.Source, turn.Now
	// A reply must wait for a commit even if it changed nothing: what it read may not be replicated yet.
	s.changed = len(turn.Commands) > 0
	wakeAt, tasks := s.WakeAt, s.Tasks

	// Timers go first, so that a task that is already due joins its key's line ahead of new ones.
	s.tasks.fireTimers()
	for _, f := range s.subscriptions() {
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
	s.grant(turn.Claims)

	changes = s.flush()
	if s.WakeAt = s.NextTurn(Never); !s.changed && s.WakeAt == wakeAt && s.Tasks == tasks {
		return nil, nil
	}
	if s.tasksOnOffer() || slices.ContainsFunc(s.feeds, (*feed).onOffer) {
		s.Offer = s.tick()
	}
	s.UpdatedAt, changes.Header = s.now, &s.Header
	return changes, nil
}

func (s *State) flush() *Changes {
	changes := s.changes
	s.changes = Changes{}
	s.tasks.flush(&changes)
	s.flushFeeds(&changes)
	s.specs.flush(&changes.Specs)
	s.byKey.flush(nil)
	s.keyStates.flush(&changes.KeyStates)
	s.progress.flush(&changes.Progress)
	s.endings.flush(nil)
	s.journal.flush(nil)
	s.entries.flush(&changes.Entries)
	return &changes
}

// NextTurn says when the queue next needs a turn of its own, in database time.
func (s *State) NextTurn(steady time.Duration) int64 {
	next := s.tasks.nextTurn(steady, time.Duration(s.Settings.Lease))
	for _, f := range s.feeds {
		if next = min(next, f.track.nextTurn(steady, time.Duration(f.lease()))); f.counting() {
			next = s.now
		}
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
