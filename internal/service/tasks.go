package service

import (
	"cmp"
	"context"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/auth"
	"github.com/orbit-tasks/orbit/internal/queue"
	"github.com/orbit-tasks/orbit/internal/store"
)

// readTask calls read with a task and the view that it came from.
func (s *Service) readTask[T any](ctx context.Context, id queue.TaskID, read func(store.View, *queue.Task) (*T, error)) (*T, error) {
	result, err := store.ReadQueue(ctx, s.Store, id.Queue, func(view store.View) (*T, error) {
		tasks, err := view.Read([]int64{id.Seq})
		if len(tasks) == 0 {
			return nil, err
		}
		return read(view, &tasks[0])
	})
	if result == nil && err == nil {
		return nil, queue.NoTask(id.String())
	}
	return result, err
}

// Task returns a task as soon as it has ended or needs review, or else when the wait is over.
func (s *Service) Task(ctx context.Context, who *auth.Caller, taskID string, wait orbit.Duration) (*orbit.Task, error) {
	_, id, err := s.taskByID(ctx, who, orbit.ScopeRead, taskID)
	if err != nil {
		return nil, err
	}
	return s.await(ctx, who, id, wait, func() (*orbit.Task, bool, error) {
		task, err := s.readTask(ctx, id, func(view store.View, task *queue.Task) (*orbit.Task, error) {
			described, err := view.Describe(task)
			return &described, err
		})
		return task, err == nil && task.State.Settled(), err
	})
}

// History returns a task's attempts and the manual actions on it.
func (s *Service) History(ctx context.Context, who *auth.Caller, taskID string) (*orbit.History, error) {
	_, id, err := s.taskByID(ctx, who, orbit.ScopeRead, taskID)
	if err != nil {
		return nil, err
	}
	return s.readTask(ctx, id, func(view store.View, task *queue.Task) (*orbit.History, error) {
		entries, err := view.State.History(task)
		return &orbit.History{Entries: entries}, err
	})
}

func (s *Service) newManual(ctx context.Context, who *auth.Caller, kind queue.Kind, taskID string, given orbit.Resolution) (queue.Ref, *queue.Manual, error) {
	ref, id, err := s.taskByID(ctx, who, orbit.ScopeManage, taskID)
	if err = cmp.Or(err, mayFollowUp(who, &given.Success)); err != nil {
		return ref, nil, err
	}
	manual, refusal := queue.NewManual(kind, id.Seq, given, queue.Author{App: who.App, Name: who.Name, Queue: ref.ID})
	if refusal != nil {
		return ref, nil, refusal
	}
	return ref, manual, nil
}

// Act cancels, retries or resolves a task.
func (s *Service) Act(ctx context.Context, who *auth.Caller, kind queue.Kind, taskID string, given orbit.Resolution) (*orbit.Task, error) {
	ref, manual, err := s.newManual(ctx, who, kind, taskID, given)
	if err != nil {
		return nil, err
	}
	c := change{action: "task." + string(kind), queue: ref.Name, target: taskID, reason: given.Reason}
	if kind == queue.KindResolve {
		c.detail = orbit.Resolution{Outcome: given.Outcome}
	}
	if err := s.manage(ctx, who, c, manual, nil, func() *orbit.Error { return manual.Err }); err != nil {
		return nil, err
	}
	return new(manual.Task.View()), nil
}

func mayFollowUp(who *auth.Caller, success *orbit.Success) error {
	for i := range success.FollowUps {
		err := who.Holds(orbit.ScopeSubmit)
		if other := success.FollowUps[i].Queue; other != "" {
			err = who.May(orbit.ScopeSubmit, other)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
