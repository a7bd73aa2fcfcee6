package queue

import (
	"cmp"
	"slices"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/timetable"
)

// Schedule makes a task for each tick of a timetable. Unless it is paused, it has a timer with its ID.
type Schedule struct {
	ID       int64
	Name     string
	Settings orbit.ScheduleSettings
	// Origin is the tick of an interval from which the others are counted.
	Origin int64
	// Next is the first tick that has not been dealt with, or 0.
	Next     int64
	LastTask int64
	// Ticks counts the lines of its history.
	Ticks int64

	times timetable.Timetable
}

// ScheduleID follows from a schedule's name.
func ScheduleID(name string) int64 { return digest("schedule", name) }

func (sc *Schedule) size() int {
	return len(sc.Settings.Task.Payload) + labelBytes(sc.Settings.Task.Labels) + 2*rowOverhead
}

// after returns the first tick after a time, or 0.
func (sc *Schedule) after(at int64) int64 {
	if sc.times == nil {
		times, err := timetableOf(&sc.Settings, sc.Origin)
		if err != nil {
			panic(err) // It was checked before it was stored.
		}
		sc.times = times
	}
	next := sc.times.Next(time.UnixMicro(at))
	if next.IsZero() || next.After(latest) {
		return 0
	}
	return next.UnixMicro()
}

func timetableOf(settings *orbit.ScheduleSettings, origin int64) (timetable.Timetable, *orbit.Error) {
	zone, err := timetable.Zone(settings.TimeZone)
	if err != nil {
		return nil, orbit.CodeInvalid.Errorf("time_zone %v", err)
	}
	if settings.Every != 0 {
		return timetable.Interval{Origin: time.UnixMicro(origin), Period: time.Duration(settings.Every)}, nil
	}
	times, err := timetable.Cron(settings.Cron, zone)
	if err != nil {
		return nil, orbit.CodeInvalid.Errorf(`cron %.255q is not understood: %.300v. An example is "30 9 * * MON-FRI"`, settings.Cron, err)
	}
	return times, nil
}

// Info describes the schedule to a user.
func (sc *Schedule) Info(ref Ref) orbit.ScheduleInfo {
	return orbit.ScheduleInfo{Name: sc.Name, Queue: ref.Name, ScheduleSettings: sc.Settings, NextRunAt: Time(sc.Next), LastTaskID: taskIDText(ref.ID, sc.LastTask)}
}

// Preview returns up to count ticks after a time.
func (sc *Schedule) Preview(from int64, count int) (times []time.Time) {
	for at := sc.after(from); at != 0 && len(times) < count; at = sc.after(at) {
		times = append(times, Time(at))
	}
	return times
}

// NoSchedule is the answer for a schedule that does not exist.
func NoSchedule(queue, name string) *orbit.Error {
	return orbit.CodeNotFound.Errorf("queue %q has no schedule %.140q; making one takes task, and cron or every", queue, name)
}

// PutSchedule makes or changes a schedule.
type PutSchedule struct {
	name, by string
	update   orbit.ScheduleUpdate

	Info orbit.ScheduleInfo
	Err  *orbit.Error
}

func checkChoice[T ~string](field string, given *T, choices ...T) *orbit.Error {
	if given != nil && !slices.Contains(choices, *given) {
		return orbit.CodeInvalid.Errorf("%s is %.40q; it must be one of %q", field, *given, choices)
	}
	return nil
}

// NewPutSchedule checks an update from the named credential.
func NewPutSchedule(name string, update orbit.ScheduleUpdate, by string) (*PutSchedule, *orbit.Error) {
	if update.Cron != nil && update.Every != nil {
		return nil, orbit.CodeInvalid.Errorf("cron and every are both given; keep one")
	}
	if task := update.Task; task != nil {
		if task.IdempotencyKey != "" || task.Queue != "" || len(task.After) > 0 || !task.RunAt.IsZero() || !task.Deadline.IsZero() {
			return nil, orbit.CodeInvalid.Errorf("task: idempotency_key, queue, after, run_at and deadline cannot hold for every tick; delay and start_within can")
		}
		if _, err := NewDraft(task, by); err != nil {
			return nil, err.Within("task")
		}
	}
	return &PutSchedule{name: name, by: by, update: update}, cmp.Or(
		CheckName("schedule", name),
		CheckKey("cron", *cmp.Or(update.Cron, new(""))),
		checkDuration("every", update.Every, time.Second, longest, "5m"),
		checkChoice("overlap", update.Overlap, orbit.OverlapAllow, orbit.OverlapSkip, orbit.OverlapQueue, orbit.OverlapReplace),
		checkChoice("missed", update.Missed, orbit.MissedSkip, orbit.MissedOnce, orbit.MissedAll),
		CheckRange("max_missed", update.MaxMissed, 1, keptTicks, 100),
	)
}

// Weight implements Command.
func (c *PutSchedule) Weight() (items, bytes int) {
	return 1, len(cmp.Or(c.update.Task, &orbit.TaskRequest{}).Payload)
}

func (c *PutSchedule) announce(s *State) {
	s.schedules.announce(ScheduleID(c.name))
	s.alarms.items.announce(ScheduleID(c.name))
}

func (c *PutSchedule) apply(s *State) {
	id, update := ScheduleID(c.name), &c.update
	old := s.schedules.get(id)
	switch {
	case old != nil:
	case update.Task == nil && update.Cron == nil && update.Every == nil:
		c.Err = NoSchedule(s.Name, c.name)
		return
	case update.Task == nil || update.Cron == nil && update.Every == nil:
		c.Err = orbit.CodeInvalid.Errorf(`a new schedule needs task, and cron or every, like {"every": "5m", "task": {"type": "report"}}`)
		return
	default:
		old = &Schedule{ID: id, Name: c.name, Settings: orbit.ScheduleSettings{Overlap: orbit.OverlapAllow, Missed: orbit.MissedOnce, MaxMissed: 100}}
	}
	sc := *old
	c.change(&sc.Settings)
	if sc.Settings.Every != old.Settings.Every {
		sc.Origin = s.now - s.now%time.Second.Microseconds()
	}
	if sc.times, c.Err = timetableOf(&sc.Settings, sc.Origin); c.Err != nil {
		return
	}
	if was, is := &old.Settings, &sc.Settings; is.Paused {
		sc.Next = 0
	} else if was.Paused || was.Cron != is.Cron || was.TimeZone != is.TimeZone || was.Every != is.Every {
		sc.Next = sc.after(s.now)
	}
	s.noteSize(sc.size())
	s.saveSchedule(&sc)
	c.Info = sc.Info(s.Ref)
}

func (c *PutSchedule) change(settings *orbit.ScheduleSettings) {
	if c.update.Cron != nil || c.update.Every != nil {
		settings.Cron, settings.Every = "", 0
	}
	// Whoever writes the task answers for it: nobody can submit under another's name.
	if c.update.Task != nil {
		settings.Owner = c.by
	}
	assign(&settings.Cron, c.update.Cron)
	assign(&settings.TimeZone, c.update.TimeZone)
	assign(&settings.Every, c.update.Every)
	assign(&settings.Task, c.update.Task)
	assign(&settings.Overlap, c.update.Overlap)
	assign(&settings.Missed, c.update.Missed)
	assign(&settings.MaxMissed, c.update.MaxMissed)
	assign(&settings.Paused, c.update.Paused)
	assign(&settings.Owner, c.update.Owner)
}

// saveSchedule stores a schedule, and sets its timer for its next tick.
func (s *State) saveSchedule(sc *Schedule) {
	s.schedules.put(sc)
	switch alarm := s.alarms.items.get(sc.ID); {
	case sc.Next != 0:
		alarm = cmp.Or(alarm, &Item{Track: alarmTrack, Seq: sc.ID})
		alarm.Size = int64(sc.size())
		s.alarms.move(alarm, TimerLane, sc.Next)
	case alarm != nil:
		s.alarms.finish(alarm)
	}
}

// DeleteSchedule deletes the named schedule and its history, if there is one.
type DeleteSchedule string

// Weight implements Command.
func (DeleteSchedule) Weight() (items, bytes int) { return keptTicks, 0 }

func (DeleteSchedule) announce(*State) {}

func (c DeleteSchedule) apply(s *State) {
	sc := s.schedules.get(ScheduleID(string(c)))
	if sc == nil {
		return
	}
	sc.Next = 0
	s.saveSchedule(sc)
	s.schedules.remove(sc)
	ticks := &s.changes.Ticks
	ticks.Added = slices.DeleteFunc(ticks.Added, func(tick *Tick) bool { return tick.Schedule == sc.ID })
	for number := max(sc.Ticks-keptTicks, 0) + 1; number <= sc.Ticks; number++ {
		ticks.Removed = append(ticks.Removed, &Tick{Schedule: sc.ID, Number: number})
	}
}
