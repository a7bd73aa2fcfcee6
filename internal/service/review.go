package service

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/auth"
	"github.com/orbit-tasks/orbit/internal/queue"
	"github.com/orbit-tasks/orbit/internal/store"
)

// eachTask calls visit with every task of some queues that matches a checked filter.
func (s *Service) eachTask(ctx context.Context, queues []*queue.Header, filter *orbit.TaskFilter, visit func(store.View, *queue.Task) error) error {
	for _, header := range queues {
		if _, err := store.ReadQueue(ctx, s.Store, header.ID, func(view store.View) (struct{}, error) {
			var failure error
			err := view.Search(filter, spanOf(filter, queue.Never), orbit.MaxBatchItems, func(task *queue.Task) bool {
				failure = visit(view, task)
				return failure == nil
			})
			return struct{}{}, cmp.Or(err, failure)
		}); err != nil {
			return err
		}
	}
	return nil
}

// CountTasks counts the tasks that match a filter.
func (s *Service) CountTasks(ctx context.Context, who *auth.Caller, filter orbit.TaskFilter) (*orbit.TaskCount, error) {
	queues, err := s.queuesToSearch(ctx, who, &filter)
	if err != nil {
		return nil, err
	}
	total := &orbit.TaskCount{}
	if filter.Labels = nilIfNone(filter.Labels); !reflect.DeepEqual(filter, orbit.TaskFilter{Queue: filter.Queue, State: filter.State}) {
		return total, s.eachTask(ctx, queues, &filter, func(store.View, *queue.Task) error { total.Count++; return nil })
	}
	for _, header := range queues {
		for state, count := range header.Info().Counts {
			if filter.State == "" || filter.State == state {
				total.Count += count
			}
		}
	}
	return total, nil
}

func nilIfNone(list []string) []string {
	if len(list) == 0 {
		return nil
	}
	return list
}

// ReviewCauses groups the matching tasks that need review by queue, type and cause.
func (s *Service) ReviewCauses(ctx context.Context, who *auth.Caller, filter orbit.TaskFilter) (*orbit.Causes, error) {
	filter.State = orbit.StateNeedsReview
	queues, err := s.queuesToSearch(ctx, who, &filter)
	if err != nil {
		return nil, err
	}
	places := map[orbit.Cause]int{}
	var causes []orbit.Cause
	err = s.eachTask(ctx, queues, &filter, func(view store.View, task *queue.Task) error {
		described, err := view.Describe(task)
		key := orbit.Cause{Queue: view.Name, Type: described.Type, Cause: task.Cause()}
		if _, seen := places[key]; !seen {
			places[key], causes = len(causes), append(causes, key)
		}
		cause := &causes[places[key]]
		if cause.Count, cause.Blocks = cause.Count+1, cause.Blocks+described.Blocks; cause.Since.IsZero() || described.ReviewSince.Before(cause.Since) {
			cause.Since = described.ReviewSince
		}
		return err
	})
	slices.SortStableFunc(causes, func(a, b orbit.Cause) int { return cmp.Compare(b.Count, a.Count) })
	return &orbit.Causes{Causes: causes[:min(len(causes), orbit.MaxBatchItems)]}, err
}
