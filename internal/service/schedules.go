package service

import (
	"cmp"
	"context"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/auth"
	"github.com/orbit-tasks/orbit/internal/queue"
	"github.com/orbit-tasks/orbit/internal/store"
)

// Schedules returns a page of a queue's schedules.
func (s *Service) Schedules(ctx context.Context, who *auth.Caller, queueName string, wanted orbit.Page) (*orbit.SchedulePage, error) {
	ref, err := who.Queue(orbit.ScopeRead, queueName)
	if err != nil {
		return nil, err
	}
	limit, err := pageLimit(wanted)
	if err != nil {
		return nil, err
	}
	if wanted.Cursor != "" && queue.CheckName("", wanted.Cursor) != nil {
		return nil, queue.BadCursor(wanted.Cursor)
	}
	found, err := s.readQueue(ctx, ref, func(view store.View) ([]*queue.Schedule, error) {
		limit = min(limit, view.SafeCount())
		return view.SchedulesFrom(wanted.Cursor, limit+1)
	})
	page := &orbit.SchedulePage{}
	if len(found) > limit {
		found, page.NextCursor = found[:limit], found[limit].Name
	}
	for _, schedule := range found {
		page.Schedules = append(page.Schedules, schedule.Info(ref))
	}
	return page, err
}

// readSchedule calls read with a schedule and the view that it came from.
func (s *Service) readSchedule[T any](ctx context.Context, who *auth.Caller, queueName, name string, read func(store.View, *queue.Schedule) (*T, error)) (*T, error) {
	ref, err := who.Queue(orbit.ScopeRead, queueName)
	if err != nil {
		return nil, err
	}
	result, err := s.readQueue(ctx, ref, func(view store.View) (*T, error) {
		found, err := view.Schedules([]int64{queue.ScheduleID(name)})
		if len(found) == 0 {
			return nil, err
		}
		return read(view, found[0])
	})
	if result == nil && err == nil {
		return nil, queue.NoSchedule(queueName, name)
	}
	return result, err
}

// Schedule returns a schedule.
func (s *Service) Schedule(ctx context.Context, who *auth.Caller, queueName, name string) (*orbit.ScheduleInfo, error) {
	return s.readSchedule(ctx, who, queueName, name, func(view store.View, schedule *queue.Schedule) (*orbit.ScheduleInfo, error) {
		return new(schedule.Info(view.Ref)), nil
	})
}

// Preview returns a schedule's coming times.
func (s *Service) Preview(ctx context.Context, who *auth.Caller, queueName, name string, query orbit.PreviewQuery) (*orbit.Preview, error) {
	return s.readSchedule(ctx, who, queueName, name, func(view store.View, schedule *queue.Schedule) (_ *orbit.Preview, err error) {
		from, count := query.From.UnixMicro(), cmp.Or(query.Count, 10)
		if err := cmp.Or(queue.CheckRange("count", &count, 1, orbit.MaxBatchItems, 10), queue.CheckTime("from", query.From)); err != nil {
			return nil, err
		}
		if query.From.IsZero() {
			from, err = view.Now()
		}
		return &orbit.Preview{Times: schedule.Preview(from, count)}, err
	})
}

// Ticks returns a schedule's history, newest first.
func (s *Service) Ticks(ctx context.Context, who *auth.Caller, queueName, name string) (*orbit.Ticks, error) {
	return s.readSchedule(ctx, who, queueName, name, func(view store.View, schedule *queue.Schedule) (*orbit.Ticks, error) {
		ticks, err := view.Ticks(schedule.ID)
		history := &orbit.Ticks{}
		for _, tick := range ticks {
			history.Ticks = append(history.Ticks, tick.View(view.ID))
		}
		return history, err
	})
}

// PutSchedule makes a schedule, or changes its settings.
func (s *Service) PutSchedule(ctx context.Context, who *auth.Caller, queueName, name string, update orbit.ScheduleUpdate) (*orbit.ScheduleInfo, error) {
	if err := who.May(orbit.ScopeManage, queueName); err != nil {
		return nil, err
	}
	if update.Task != nil {
		if err := who.Holds(orbit.ScopeSubmit); err != nil {
			return nil, err
		}
	}
	if err := s.checkOwner(ctx, who, update.Owner, orbit.ScopeSubmit, queueName); err != nil {
		return nil, err
	}
	put, refusal := queue.NewPutSchedule(name, update, who.Name)
	c := change{action: "schedule.configure", queue: queueName, target: name, detail: withoutPayload(update)}
	if err := s.manage(ctx, who, c, put, refusal, func() *orbit.Error { return put.Err }); err != nil {
		return nil, err
	}
	return &put.Info, nil
}

// DeleteSchedule removes a schedule, if there is one.
func (s *Service) DeleteSchedule(ctx context.Context, who *auth.Caller, queueName, name string) error {
	return s.manage(ctx, who, change{action: "schedule.delete", queue: queueName, target: name}, queue.DeleteSchedule(name), nil, nil)
}

// RunNow makes a tick outside a schedule's timetable.
func (s *Service) RunNow(ctx context.Context, who *auth.Caller, queueName, name string, given orbit.RunNow) (*orbit.Tick, error) {
	run, refusal := queue.NewRunNow(name, given)
	c := change{action: "schedule.run", queue: queueName, target: name}
	if err := s.manage(ctx, who, c, run, refusal, func() *orbit.Error { return run.Err }); err != nil {
		return nil, err
	}
	return &run.Ticks.Ticks[0], nil
}

// Backfill runs a schedule's past ticks.
func (s *Service) Backfill(ctx context.Context, who *auth.Caller, queueName, name string, given orbit.Backfill) (*orbit.Ticks, error) {
	run, refusal := queue.NewBackfill(name, given)
	c := change{action: "schedule.backfill", queue: queueName, target: name, detail: given}
	if err := s.manage(ctx, who, c, run, refusal, func() *orbit.Error { return run.Err }); err != nil {
		return nil, err
	}
	return &run.Ticks, nil
}
