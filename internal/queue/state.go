// Package queue holds Orbit's rules. It does no I/O and reads no clock: a turn is a function
// from a queue's rows, some commands and the time to changes and replies.
package queue

import (
	"math"
	"time"
)

// Never is the time, or rank, of something that is not there.
const Never = math.MaxInt64

// turnLimit bounds the timers, expiries and grants of one turn. The rest follows in later turns.
const turnLimit = 2000

// Source reads one queue's stored rows. Rows that do not exist are left out.
type Source interface {
	Specs(seqs []int64) ([]*Spec, error)
	SpecsByKey(idempotencyKeys []string) ([]*Spec, error)
	Items(track int64, seqs []int64) ([]*Item, error)
	// Lane returns up to limit items of a lane in order, starting at from.
	Lane(track int64, lane LaneID, from Position, limit int) ([]*Item, error)
	Lines(track int64, keys []string) ([]*Line, error)
	KeyStates(keys []string) ([]*KeyState, error)
	Progress(seqs []int64) ([]*Progress, error)
	// Endings returns the events that are the current outcomes of these tasks.
	Endings(seqs []int64) ([]*Event, error)
	Entries(ats []int64) ([]*Entry, error)
	// History returns up to limit entries of a task, newest first.
	History(seq int64, limit int) ([]*Entry, error)
}

// Changes is what a turn wrote. It must commit as a whole.
type Changes struct {
	Header    *Header
	Specs     Delta[Spec]
	Tags      Delta[Tag]
	Items     Delta[Item]
	Lines     Delta[Line]
	KeyStates Delta[KeyState]
	Progress  Delta[Progress]
	Events    Delta[Event]
	Entries   Delta[Entry]
}

// Command is one request to a queue. It holds its own reply, which is true once the turn has
// committed. A command that is refused changes nothing, and applying one again replaces its reply.
type Command interface {
	// Weight bounds a turn: how many items and bytes the command brings.
	Weight() (items, bytes int)
	// announce names the rows that apply will read, so that they load together.
	announce(s *State)
	apply(s *State)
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
	specs     *rows[int64, Spec]
	byKey     *rows[string, Spec]
	keyStates *rows[string, KeyState]
	progress  *rows[int64, Progress]
	endings   *rows[int64, Event]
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
	before := s.Header

	// Timers go first, so that a task that is already due joins its key's line ahead of new ones.
	s.tasks.fireTimers()
	for _, command := range turn.Commands {
		command.announce(s)
	}
	for _, command := range turn.Commands {
		command.apply(s)
	}
	// Expiry goes after the commands, so that a report that waited for the lock still counts.
	s.expireLeases(turn.Steady)
	s.grantTasks(turn.Claims)
	return s.finish(before), nil
}

func (s *State) finish(before Header) *Changes {
	changes := s.changes
	s.changes = Changes{}
	s.tasks.flush(&changes)
	s.specs.flush(&changes.Specs)
	s.byKey.flush(nil)
	s.keyStates.flush(&changes.KeyStates)
	s.progress.flush(&changes.Progress)
	s.endings.flush(nil)
	s.entries.flush(&changes.Entries)

	s.WakeAt = s.tasks.wakeAt()
	if !s.changed && s.WakeAt == before.WakeAt && s.Tasks == before.Tasks {
		return nil
	}
	if s.tasksOnOffer() {
		s.Offer = s.tick()
	}
	s.UpdatedAt = s.now
	changes.Header = &s.Header
	return &changes
}

// NextTurn says when the queue next needs a turn of its own, in database time.
func (s *State) NextTurn(steady time.Duration) int64 {
	return s.tasks.nextTurn(steady, time.Duration(s.Settings.Lease))
}

// tick returns a number above every earlier one in this queue and no lower than the clock. Task
// and event numbers and fences are all ticks, so none repeats after the database loses its tail.
func (s *State) tick() int64 {
	s.Tick = max(s.Tick+1, s.now)
	return s.Tick
}

// loadFailure carries a source's error up through the rules, which would otherwise have to check
// every row that they touch.
type loadFailure struct{ err error }

func must[R any](loaded []*R, err error) []*R {
	if err != nil {
		panic(loadFailure{err})
	}
	return loaded
}

func catch(err *error) {
	switch caught := recover().(type) {
	case nil:
	case loadFailure:
		*err = caught.err
	default:
		panic(caught)
	}
}

// Time converts microseconds since 1970. Zero is the zero time.
func Time(micros int64) time.Time {
	if micros == 0 {
		return time.Time{}
	}
	return time.UnixMicro(micros).UTC()
}
