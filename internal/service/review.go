package service

import (
	"cmp"
	"context"
	"slices"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/auth"
	"github.com/orbit-tasks/orbit/internal/queue"
	"github.com/orbit-tasks/orbit/internal/store"
)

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
