package service

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/auth"
	"github.com/orbit-tasks/orbit/internal/queue"
	"github.com/orbit-tasks/orbit/internal/store"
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

// bulkCursor is where an action with a filter goes on: with the tasks that are older than before.
// If a page was left half done, only those newer than after remain of it, and then is the page's own next cursor.
type bulkCursor struct{ before, after, then string }

func (c bulkCursor) String() string {
	if c.after == "" {
		return c.before
	}
	return c.before + "." + c.after + "." + c.then
}

// parseBulkCursor leaves before and then to the listings that take them.
func parseBulkCursor(text string) (bulkCursor, error) {
	parts := strings.Split(text, ".")
	if len(parts) != 3 {
		return bulkCursor{before: text}, nil
	}
	if _, err := queue.ParseTaskID(parts[1]); err != nil {
		return bulkCursor{}, queue.BadCursor(text)
	}
	return bulkCursor{parts[0], parts[1], parts[2]}, nil
}

// bulkByFilter acts on one page of the tasks that match, or on as much of it as it can before it is late.
func (s *Service) bulkByFilter(ctx context.Context, who *auth.Caller, bulk *orbit.BulkRequest, late func() bool) (*orbit.BulkPage, error) {
	filters, err := bulkFilters(bulk)
	if err != nil {
		return nil, err
	}
	if bulk.DryRun {
		return s.countBulk(ctx, who, filters)
	}
	at, err := parseBulkCursor(bulk.Cursor)
	if err != nil {
		return nil, err
	}
	items, next, err := s.listBulk(ctx, who, filters, at)
	if err != nil {
		return nil, err
	}
	// Oldest first, retried tasks rejoin their keys' lines in order and parents come before their
	// dependants. Newest first, a cancel does not let the next task in a line start.
	oldestFirst := bulk.Action != orbit.VerbCancel
	if oldestFirst {
		slices.Reverse(items)
	}
	page, err := s.applyBulk(ctx, who, bulk, items, late)
	if err != nil {
		return nil, err
	}
	switch reached := len(page.Results); {
	case reached == len(items):
		page.NextCursor = next
	case oldestFirst:
		// The first page gets an upper end, so that tasks which arrive meanwhile do not join it.
		top, _ := queue.ParseTaskID(items[len(items)-1].ID)
		top.Seq++
		page.NextCursor = bulkCursor{cmp.Or(at.before, top.String()), items[reached-1].ID, next}.String()
	default:
		page.NextCursor = items[reached-1].ID
	}
	if oldestFirst {
		slices.Reverse(page.Results)
	}
	return page, nil
}

// listingOrder compares the ids of two tasks, newest first.
func listingOrder(a, b string) int {
	first, _ := queue.ParseTaskID(a)
	second, _ := queue.ParseTaskID(b)
	return newestFirst(first, second)
}

// listBulk returns one page of the tasks that match any of the filters, newest first.
func (s *Service) listBulk(ctx context.Context, who *auth.Caller, filters []orbit.TaskFilter, at bulkCursor) (items []orbit.BulkItem, next string, _ error) {
	// Finding what a task waits for or blocks would take queries of its own.
	plain := func(_ store.View, task *queue.Task) (orbit.Task, error) { return task.View(), nil }
	for _, filter := range filters {
		listed, err := s.listTasks(ctx, who, orbit.TaskQuery{TaskFilter: filter, Limit: orbit.MaxBatchItems, Cursor: at.before}, plain)
		if err != nil {
			return nil, "", err
		}
		// The version keeps the action off a task that has stopped matching since.
		for i := range listed.Tasks {
			items = append(items, orbit.BulkItem{ID: listed.Tasks[i].ID, Version: listed.Tasks[i].Version})
		}
		if listed.NextCursor != "" && (next == "" || listingOrder(listed.NextCursor, next) < 0) {
			next = listed.NextCursor
		}
	}
	// Past the end of the shortest listing, some matches are not known yet.
	items = slices.DeleteFunc(items, func(item orbit.BulkItem) bool { return next != "" && listingOrder(item.ID, next) > 0 })
	// A task that changed state between two listings counts at its later version.
	slices.Reverse(items)
	slices.SortStableFunc(items, func(a, b orbit.BulkItem) int { return listingOrder(a.ID, b.ID) })
	if items = slices.CompactFunc(items, func(a, b orbit.BulkItem) bool { return a.ID == b.ID }); len(items) > orbit.MaxBatchItems {
		items, next = items[:orbit.MaxBatchItems], items[orbit.MaxBatchItems-1].ID
	}
	// If so many have come to match that the rest of a page no longer fits one, plain paging takes over.
	if at.after != "" && (next == "" || listingOrder(next, at.after) >= 0) {
		items, next = slices.DeleteFunc(items, func(item orbit.BulkItem) bool { return listingOrder(item.ID, at.after) >= 0 }), at.then
	}
	return items, next, nil
}
