package orbit

import (
	"context"
	"crypto/rand"
	"net/url"
	"time"
)

// Schedule is a handle on a durable timetable. Each tick makes one task, or a recorded skip.
type Schedule struct {
	queue *Queue
	name  string
}

// Overlap says what a tick does while the schedule's last task has not ended.
type Overlap string

// A tick runs beside that task, is skipped, runs after it, or cancels it and then runs.
const (
	OverlapAllow   Overlap = "allow"
	OverlapSkip    Overlap = "skip"
	OverlapQueue   Overlap = "queue"
	OverlapReplace Overlap = "replace"
)

// Missed says what becomes of ticks that passed while no node ran. A tick is missed once the next
// one is due, or after a minute.
type Missed string

// Missed ticks are skipped, run once for all, or run each, up to max_missed.
const (
	MissedSkip Missed = "skip"
	MissedOnce Missed = "once"
	MissedAll  Missed = "all"
)

// ScheduleSettings is how a schedule behaves.
type ScheduleSettings struct {
	Cron      string      `json:"cron,omitzero"`
	TimeZone  string      `json:"time_zone,omitzero"`
	Every     Duration    `json:"every,omitzero"`
	Task      TaskRequest `json:"task"`
	Overlap   Overlap     `json:"overlap"`
	Missed    Missed      `json:"missed"`
	MaxMissed int         `json:"max_missed"`
	Paused    bool        `json:"paused"`
	Owner     string      `json:"owner" doc:"The credential that its tasks are submitted by: the last that set task."`
}

// ScheduleUpdate makes a schedule, or changes the settings that are not nil.
type ScheduleUpdate struct {
	Cron      *string      `json:"cron,omitzero" doc:"Five fields, or six with seconds first. Replaces every."`
	TimeZone  *string      `json:"time_zone,omitzero" doc:"An IANA zone for cron; UTC by default."`
	Every     *Duration    `json:"every,omitzero" doc:"A fixed interval of at least 1s. Replaces cron."`
	Task      *TaskRequest `json:"task,omitzero"`
	Overlap   *Overlap     `json:"overlap,omitzero" enum:"allow,skip,queue,replace" doc:"allow by default."`
	Missed    *Missed      `json:"missed,omitzero" enum:"skip,once,all" doc:"once by default."`
	MaxMissed *int         `json:"max_missed,omitzero" doc:"With missed: all, how many of the latest run; 100 by default, at most 1000."`
	Paused    *bool        `json:"paused,omitzero"`
	Owner     *string      `json:"owner,omitzero" doc:"Only the admin token can name a credential other than the caller."`
}

// ScheduleInfo is a schedule's settings and where it stands.
type ScheduleInfo struct {
	Name  string `json:"name"`
	Queue string `json:"queue"`
	ScheduleSettings
	NextRunAt  time.Time `json:"next_run_at,omitzero"`
	LastTaskID string    `json:"last_task_id,omitzero"`
}

// SchedulePage is a page of a queue's schedules, by name.
type SchedulePage struct {
	Schedules  []ScheduleInfo `json:"schedules"`
	NextCursor string         `json:"next_cursor,omitzero"`
}

// PreviewQuery asks for a schedule's coming times.
type PreviewQuery struct {
	From  time.Time `json:"from,omitzero" doc:"Times after this one; now by default."`
	Count int       `json:"count,omitzero,string" doc:"10 by default; at most 1000."`
}

// Preview is a schedule's coming times.
type Preview struct {
	Times []time.Time `json:"times"`
}

// Tick is one line of a schedule's history: a task that it made, or ticks that it skipped.
type Tick struct {
	At      time.Time `json:"at" doc:"When it was due."`
	Through time.Time `json:"through,omitzero" doc:"The last of several missed ticks."`
	Count   int64     `json:"count"`
	Trigger string    `json:"trigger" enum:"clock,manual,backfill"`
	Skipped string    `json:"skipped,omitzero" enum:"missed,overlap,duplicate,quota_exceeded,idempotency_conflict" doc:"Why it made no task."`
	TaskID  string    `json:"task_id,omitzero" doc:"The task that it made, or that was in its way."`
}

// Ticks is a part of a schedule's history.
type Ticks struct {
	Ticks []Tick `json:"ticks"`
	// Rest is set by a backfill that has more to do.
	Rest time.Time `json:"rest,omitzero" doc:"After a backfill of over 1000 ticks: the from of the next call."`
}

// Backfill runs the ticks from one time through another, apart from those whose tasks are stored.
type Backfill struct {
	From    time.Time `json:"from"`
	Through time.Time `json:"through"`
}

// RunNow asks for a task outside the timetable.
type RunNow struct {
	RequestID string `json:"request_id,omitzero" doc:"A repeat with the same id makes no second task."`
}

// Schedule returns the handle on a schedule. [Schedule.Configure] makes it.
func (q *Queue) Schedule(name string) *Schedule { return &Schedule{q, name} }

// Schedules returns one page of the queue's schedules.
func (q *Queue) Schedules(ctx context.Context, page Page) (*SchedulePage, error) {
	return q.client.send[SchedulePage](ctx, get(q.path("/schedules"), page))
}

func (s *Schedule) path(rest string) string {
	return s.queue.path("/schedules/" + url.PathEscape(s.name) + rest)
}

// Configure makes the schedule, or changes the given settings and leaves the others.
// Setting the task needs the submit scope beside manage.
func (s *Schedule) Configure(ctx context.Context, update ScheduleUpdate) (*ScheduleInfo, error) {
	return s.queue.client.send[ScheduleInfo](ctx, put(s.path(""), update))
}

// Info returns the schedule's settings and its next run.
func (s *Schedule) Info(ctx context.Context) (*ScheduleInfo, error) {
	return s.queue.client.send[ScheduleInfo](ctx, get(s.path(""), nil))
}

// Pause stops the schedule. It has no ticks, and so misses none, until it is resumed.
func (s *Schedule) Pause(ctx context.Context) (*ScheduleInfo, error) {
	return s.Configure(ctx, ScheduleUpdate{Paused: new(true)})
}

// Resume undoes Pause.
func (s *Schedule) Resume(ctx context.Context) (*ScheduleInfo, error) {
	return s.Configure(ctx, ScheduleUpdate{Paused: new(false)})
}

// Preview returns the schedule's coming times.
func (s *Schedule) Preview(ctx context.Context, query PreviewQuery) (*Preview, error) {
	return s.queue.client.send[Preview](ctx, get(s.path("/preview"), query))
}

// History returns the schedule's latest 1,000 ticks, newest first.
func (s *Schedule) History(ctx context.Context) (*Ticks, error) {
	return s.queue.client.send[Ticks](ctx, get(s.path("/history"), nil))
}

// RunNow makes a tick now, even while the schedule is paused. The overlap policy applies.
func (s *Schedule) RunNow(ctx context.Context) (*Tick, error) {
	return s.queue.client.send[Tick](ctx, post(s.path("/run"), RunNow{rand.Text()}))
}

// Backfill runs past ticks, oldest first. Repeating it makes no second task for a tick.
func (s *Schedule) Backfill(ctx context.Context, from, through time.Time) (ticks []Tick, err error) {
	for {
		reply, err := s.queue.client.send[Ticks](ctx, post(s.path("/backfill"), Backfill{from, through}))
		if err != nil {
			return ticks, err
		}
		if ticks, from = append(ticks, reply.Ticks...), reply.Rest; from.IsZero() {
			return ticks, nil
		}
	}
}

// Delete removes the schedule and its history, but not its tasks. It is not an error if there is none.
func (s *Schedule) Delete(ctx context.Context) error { return s.queue.client.remove(ctx, s.path("")) }
