package service

import (
	"cmp"
	"context"
	"maps"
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

// bulkCursor is where an action with a filter goes on. It takes the queues in order of id.
type bulkCursor struct {
	// end keeps out the tasks that came after the action began.
	end  int64
	last queue.TaskID
}

func (c bulkCursor) String() string { return queue.Cursor(c.end) + "." + c.last.String() }

func parseBulkCursor(text string, queues []*queue.Header) (c bulkCursor, _ error) {
	if text == "" {
		for _, header := range queues {
			c.end = max(c.end, header.Tick+1)
		}
		return c, nil
	}
	end, last, _ := strings.Cut(text, ".")
	var badEnd, badLast *orbit.Error
	c.end, badEnd = queue.ParseCursor(end)
	if c.last, badLast = queue.ParseTaskID(last); badEnd != nil || badLast != nil || c.end == 0 {
		return c, queue.BadCursor(text)
	}
	return c, nil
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
	queues, err := s.queuesToSearch(ctx, who, new(*bulk.Filter))
	if err != nil {
		return nil, err
	}
	at, err := parseBulkCursor(bulk.Cursor, queues)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(queues, func(a, b *queue.Header) int { return cmp.Compare(a.ID, b.ID) })
	var items []orbit.BulkItem
	for _, header := range queues {
		if room := orbit.MaxBatchItems - len(items); room > 0 && header.ID >= at.last.Queue {
			// Oldest first, retried tasks rejoin their keys' lines in order and parents come before their
			// dependants. Newest first, a cancel does not let the next task in a line start.
			more, err := store.ReadQueue(ctx, s.Store, header.ID, func(view store.View) ([]orbit.BulkItem, error) {
				return at.next(view, filters, bulk.Action != orbit.VerbCancel, room)
			})
			if items = append(items, more...); err != nil {
				return nil, err
			}
		}
	}
	page, err := s.applyBulk(ctx, who, bulk, items, late)
	if err == nil && (len(page.Results) < len(items) || len(items) == orbit.MaxBatchItems) {
		at.last, _ = queue.ParseTaskID(items[len(page.Results)-1].ID)
		page.NextCursor = at.String()
	}
	return page, err
}

// next returns up to limit of a queue's tasks that follow the cursor and match any of the filters.
func (c bulkCursor) next(view store.View, filters []orbit.TaskFilter, oldestFirst bool, limit int) (items []orbit.BulkItem, _ error) {
	span, direction := spanOf(&filters[0], c.end), int64(-1)
	if oldestFirst {
		view, direction = view.OldestFirst(), 1
	}
	if view.ID == c.last.Queue && oldestFirst {
		span.From = max(span.From, c.last.Seq+1)
	} else if view.ID == c.last.Queue {
		span.Before = min(span.Before, c.last.Seq)
	}
	// The version keeps the action off a task that has stopped matching since.
	versions := map[int64]int64{}
	for _, filter := range filters {
		enough := len(versions) + limit
		if err := view.Search(&filter, span, limit, func(task *queue.Task) bool {
			versions[task.Spec.Seq] = task.Item.Version
			return len(versions) < enough
		}); err != nil {
			return nil, err
		}
	}
	seqs := slices.SortedFunc(maps.Keys(versions), func(a, b int64) int { return cmp.Compare(direction*a, direction*b) })
	for _, seq := range seqs[:min(len(seqs), limit)] {
		items = append(items, orbit.BulkItem{ID: queue.TaskID{Queue: view.ID, Seq: seq}.String(), Version: versions[seq]})
	}
	return items, nil
}
