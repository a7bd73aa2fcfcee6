package service

import (
	"context"
	"slices"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/auth"
	"github.com/orbit-tasks/orbit/internal/queue"
)

// statesOfVerb is the states in which a task can take each action.
var statesOfVerb = map[orbit.Verb][]orbit.State{
	orbit.VerbCancel:  {orbit.StatePending, orbit.StateRunning},
	orbit.VerbRetry:   {orbit.StateFailed, orbit.StateCancelled, orbit.StateNeedsReview},
	orbit.VerbResolve: {orbit.StateNeedsReview},
}

// bulkFilters returns a bulk action's filter if it names a state, and otherwise one for each state of its verb.
func bulkFilters(bulk *orbit.BulkRequest) (filters []orbit.TaskFilter, _ error) {
	filter := *bulk.Filter
	if err := queue.CheckFilter(&filter); err != nil {
		return nil, err
	}
	if filter.State != "" {
		return []orbit.TaskFilter{filter}, nil
	}
	for _, filter.State = range statesOfVerb[bulk.Action] {
		filters = append(filters, filter)
	}
	return filters, nil
}

func (s *Service) countBulk(ctx context.Context, who *auth.Caller, filters []orbit.TaskFilter) (*orbit.BulkPage, error) {
	page := &orbit.BulkPage{}
	for _, filter := range filters {
		total, err := s.CountTasks(ctx, who, filter)
		if err != nil {
			return nil, err
		}
		page.Count += total.Count
	}
	return page, nil
}

// listBulk returns one page of the tasks that match any of the filters, newest first.
func (s *Service) listBulk(ctx context.Context, who *auth.Caller, filters []orbit.TaskFilter, cursor string) (items []orbit.BulkItem, next string, _ error) {
	order := func(a, b string) int {
		first, _ := queue.ParseTaskID(a)
		second, _ := queue.ParseTaskID(b)
		return newestFirst(first, second)
	}
	for _, filter := range filters {
		listed, err := s.Tasks(ctx, who, orbit.TaskQuery{TaskFilter: filter, Limit: orbit.MaxBatchItems, Cursor: cursor})
		if err != nil {
			return nil, "", err
		}
		// The version keeps the action off a task that has stopped matching since.
		for i := range listed.Tasks {
			items = append(items, orbit.BulkItem{ID: listed.Tasks[i].ID, Version: listed.Tasks[i].Version})
		}
		if listed.NextCursor != "" && (next == "" || order(listed.NextCursor, next) < 0) {
			next = listed.NextCursor
		}
	}
	// Past the end of the shortest listing, some matches are not known yet.
	items = slices.DeleteFunc(items, func(item orbit.BulkItem) bool { return next != "" && order(item.ID, next) > 0 })
	// A task that changed state between two listings counts at its later version.
	slices.Reverse(items)
	slices.SortStableFunc(items, func(a, b orbit.BulkItem) int { return order(a.ID, b.ID) })
	if items = slices.CompactFunc(items, func(a, b orbit.BulkItem) bool { return a.ID == b.ID }); len(items) > orbit.MaxBatchItems {
		items, next = items[:orbit.MaxBatchItems], items[orbit.MaxBatchItems-1].ID
	}
	return items, next, nil
}
