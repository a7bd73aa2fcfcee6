package service

import (
	"cmp"
	"context"
	"reflect"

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
	// A queue's row has its count for each state.
	rest := filter
	if rest.Queue, rest.State = "", ""; !matchesAll(rest) {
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

// matchesAll reports whether a filter has no condition.
func matchesAll(filter orbit.TaskFilter) bool {
	labels := filter.Labels
	filter.Labels = nil
	return len(labels) == 0 && reflect.ValueOf(filter).IsZero()
}
