package queue

import (
	"cmp"
	"slices"
	"time"

	"github.com/orbit-tasks/orbit"
)

// Tick is one line of a schedule's history.
type Tick struct {
	Schedule, Number   int64
	At, Through, Count int64
	Trigger, Skipped   string
	TaskSeq            int64
}

// View returns the line as users see it.
func (t *Tick) View(queue int64) orbit.Tick {
	return orbit.Tick{At: Time(t.At), Through: Time(t.Through), Count: t.Count, Trigger: t.Trigger, Skipped: t.Skipped, TaskID: taskIDText(queue, t.TaskSeq)}
}

const (
	// keptTicks is the length of a schedule's history, and bounds the ticks of one schedule that a turn runs.
	keptTicks = 1000
	// missedAfter is when a tick counts as missed even though the next is not due.
	missedAfter = time.Minute
	// passLimit bounds the ticks that one turn looks at. A longer outage is worked off over several.
	passLimit = 20_000

	byClock, byHand, byBackfill = "clock", "manual", "backfill"
)

// firing is a tick that is to make a task.
type firing struct {
	schedule *Schedule
	at       int64
	trigger  string
	draft    *Draft
}

// newFiring names the task after its tick, so that a backfill finds the ticks that have run.
func (s *State) newFiring(sc *Schedule, at int64, trigger, key string) firing {
	request := sc.Settings.Task
	request.IdempotencyKey = "schedule:" + sc.Name + ":" + cmp.Or(key, Time(at).Format(time.RFC3339Nano))
	if sc.Settings.Overlap != orbit.OverlapAllow {
		request.SerialKey = cmp.Or(request.SerialKey, "schedule:"+sc.Name)
	}
	draft := newDraft(&request, sc.Settings.Owner)
	draft.Options.Schedule, draft.Options.ScheduledFor = sc.Name, at
	s.announceDrafts([]*Draft{draft})
	if sc.Settings.Overlap != orbit.OverlapAllow {
		s.tasks.items.announce(sc.LastTask)
	}
	return firing{sc, at, trigger, draft}
}

func (s *State) fireSchedules() {
	due, bytes := s.alarms.front(s.alarms.timers, s.now, turnLimit), grantBudget{}
	for i, alarm := range due {
		if !bytes.take(alarm.Size) {
			due = due[:i]
			break
		}
		s.schedules.announce(alarm.Seq)
	}
	var firings []firing
	passed, bytes := 0, grantBudget{}
	for _, alarm := range due {
		if passed > passLimit || len(firings) >= turnLimit || bytes.used > loadBudget {
			break
		}
		sc := s.schedules.get(alarm.Seq)
		ticks, missed := s.dueTicks(sc)
		for _, at := range ticks {
			if !bytes.take(alarm.Size) {
				sc.Next = at
				break
			}
			firings = append(firings, s.newFiring(sc, at, byClock, ""))
		}
		passed += missed
		s.saveSchedule(sc)
	}
	for _, next := range firings {
		s.fire(next)
	}
}

// dueTicks moves a schedule on, records the ticks that it skips as missed, and returns those that are to run.
func (s *State) dueTicks(sc *Schedule) (ticks []int64, missed int) {
	next := sc.Next
	for ; next != 0 && next <= s.now && len(ticks) < passLimit; next = sc.after(next) {
		ticks = append(ticks, next)
	}
	// The latest tick is on time unless it is very late.
	keep := 1
	switch onTime := s.now-ticks[len(ticks)-1] <= missedAfter.Microseconds(); {
	case sc.Settings.Missed == orbit.MissedSkip && !onTime:
		keep = 0
	case sc.Settings.Missed == orbit.MissedAll && onTime:
		keep = sc.Settings.MaxMissed + 1
	case sc.Settings.Missed == orbit.MissedAll:
		keep = sc.Settings.MaxMissed
	}
	if missed = max(len(ticks)-keep, 0); missed > 0 {
		s.record(sc, &Tick{At: ticks[0], Through: ticks[missed-1], Count: int64(missed), Trigger: byClock, Skipped: "missed"})
	}
	if sc.Next = next; next != 0 && next <= s.now {
		// More are due, so these may not be the latest after all.
		sc.Next = append(ticks, next)[missed]
		return nil, missed
	}
	return ticks[missed:], missed
}

func (s *State) fire(f firing) *Tick {
	sc, tick := f.schedule, &Tick{At: f.at, Count: 1, Trigger: f.trigger}
	if done := s.byKey.get(f.draft.IdempotencyKey); done != nil && done.Options.Schedule == sc.Name {
		// A repeat, which the history already has.
		if tick.TaskSeq = done.Seq; f.trigger != byHand {
			tick.Skipped = "duplicate"
		}
		return tick
	}
	var last *Item
	if sc.Settings.Overlap != orbit.OverlapAllow && f.trigger != byBackfill {
		last = s.tasks.items.get(sc.LastTask)
	}
	if last != nil && sc.Settings.Overlap == orbit.OverlapSkip {
		tick.Skipped, tick.TaskSeq = "overlap", last.Seq
		return s.record(sc, tick)
	}
	result := s.admit(f.draft, nil, underQuota)
	switch tick.TaskSeq = result.seq; {
	case result.Err != nil:
		tick.Skipped = string(result.Err.Code)
	case result.Duplicate:
		tick.Skipped = "duplicate"
	default:
		if sc.LastTask = result.seq; last != nil && sc.Settings.Overlap == orbit.OverlapReplace {
			replace := &Manual{seq: last.Seq, kind: KindCancel, by: sc.Settings.Owner, Brief: true}
			replace.given.Reason = "replaced by the next tick of schedule " + sc.Name
			replace.apply(s)
		}
	}
	return s.record(sc, tick)
}

func (s *State) record(sc *Schedule, tick *Tick) *Tick {
	sc.Ticks++
	tick.Schedule, tick.Number = sc.ID, sc.Ticks
	s.schedules.put(sc)
	ticks := &s.changes.Ticks
	if ticks.Added = append(ticks.Added, tick); sc.Ticks <= keptTicks {
		return tick
	}
	oldest := &Tick{Schedule: sc.ID, Number: sc.Ticks - keptTicks}
	if ticks.Removed = append(ticks.Removed, oldest); len(ticks.Added) > keptTicks {
		ticks.Added = slices.DeleteFunc(ticks.Added, func(other *Tick) bool { return other.Schedule == sc.ID && other.Number == oldest.Number })
	}
	return tick
}

// RunSchedule makes ticks outside the clock: one now, or those of a past period.
type RunSchedule struct {
	name, requestID string
	backfill        *orbit.Backfill

	Ticks orbit.Ticks
	Err   *orbit.Error
}

// NewRunNow checks a request for one tick now.
func NewRunNow(name string, run orbit.RunNow) (*RunSchedule, *orbit.Error) {
	return &RunSchedule{name: name, requestID: formatID('m', digest(cmp.Or(run.RequestID, orbit.NewIdempotencyKey())))}, CheckKey("request_id", run.RequestID)
}

// NewBackfill checks a request for past ticks.
func NewBackfill(name string, backfill orbit.Backfill) (*RunSchedule, *orbit.Error) {
	if backfill.From.IsZero() || backfill.Through.Before(backfill.From) {
		return nil, orbit.CodeInvalid.Errorf(`a backfill needs from and through, in that order, like "2030-01-01T00:00:00Z" and "2030-01-31T23:59:59Z"`)
	}
	return &RunSchedule{name: name, backfill: &backfill}, cmp.Or(CheckTime("from", backfill.From), CheckTime("through", backfill.Through))
}

// Weight implements Command.
func (c *RunSchedule) Weight() (items, bytes int) { return keptTicks, 0 }

func (c *RunSchedule) announce(s *State) { s.schedules.announce(ScheduleID(c.name)) }

func (c *RunSchedule) apply(s *State) {
	sc := s.schedules.get(ScheduleID(c.name))
	if c.Ticks, c.Err = (orbit.Ticks{}), nil; sc == nil {
		c.Err = NoSchedule(s.Name, c.name)
		return
	}
	var firings []firing
	if c.backfill == nil {
		firings = append(firings, s.newFiring(sc, s.now, byHand, c.requestID))
	} else {
		through, bytes := min(c.backfill.Through.UnixMicro(), s.now), grantBudget{}
		for at := sc.after(c.backfill.From.UnixMicro() - 1); at != 0 && at <= through; at = sc.after(at) {
			if len(firings) == keptTicks || !bytes.take(int64(sc.size())) {
				c.Ticks.Rest = Time(at)
				break
			}
			firings = append(firings, s.newFiring(sc, at, byBackfill, ""))
		}
	}
	for _, next := range firings {
		c.Ticks.Ticks = append(c.Ticks.Ticks, s.fire(next).View(s.ID))
	}
}
