package service

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/auth"
	"github.com/orbit-tasks/orbit/internal/queue"
	"github.com/orbit-tasks/orbit/internal/store"
)

// pageBytes is where a page ends early, however few items it has.
const pageBytes = 16 << 20

// pageLimit checks the size asked of a page.
func pageLimit(page orbit.Page) (int, error) {
	limit := cmp.Or(page.Limit, 100)
	if err := queue.CheckRange("limit", &limit, 1, orbit.MaxBatchItems, 100); err != nil {
		return 0, err
	}
	return limit, nil
}

// pageAfter checks a page of a list that is ordered by one number.
func pageAfter(page orbit.Page) (limit int, after int64, err error) {
	after, refusal := queue.ParseCursor(page.Cursor)
	if refusal != nil {
		return 0, 0, refusal
	}
	limit, err = pageLimit(page)
	return limit, after, err
}

// queuesToSearch checks a filter, and returns the queues that may hold a match.
func (s *Service) queuesToSearch(ctx context.Context, who *auth.Caller, filter *orbit.TaskFilter) ([]*queue.Header, error) {
	queues, err := s.queuesToRead(ctx, who, filter.Queue)
	if err != nil {
		return nil, err
	}
	if err := queue.CheckFilter(filter); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(queues, func(header *queue.Header) bool {
		return filter.State != "" && header.Info().Counts[filter.State] == 0
	}), nil
}

// spanOf is the tasks below a number that were created when a filter asks.
func spanOf(filter *orbit.TaskFilter, before int64) store.Span {
	span := store.Span{Before: before}
	if !filter.CreatedAfter.IsZero() {
		span.From = filter.CreatedAfter.UnixMicro() + 1
	}
	if !filter.CreatedBefore.IsZero() {
		span.Before = min(before, filter.CreatedBefore.Add(time.Microsecond-1).UnixMicro())
	}
	return span
}

// listed is a task on its way into a page. Tasks are ordered by number and then by queue.
type listed struct {
	id   queue.TaskID
	task orbit.Task
}

func newestFirst(a, b queue.TaskID) int {
	return cmp.Or(cmp.Compare(b.Seq, a.Seq), cmp.Compare(b.Queue, a.Queue))
}

// taskPage keeps the newest tasks offered to it, and one more to show that the listing goes on.
type taskPage struct {
	limit int
	tasks []listed
}

func (p *taskPage) full() bool { return p.fits() < len(p.tasks) }

// fits is how many of the tasks the page can return.
func (p *taskPage) fits() int {
	bytes := 0
	for i := range p.tasks {
		if i == p.limit || bytes > pageBytes {
			return i
		}
		bytes += taskBytes(&p.tasks[i].task)
	}
	return len(p.tasks)
}

func taskBytes(task *orbit.Task) int {
	return len(task.Payload) + len(task.Result) + len(task.Checkpoint)
}

// search adds a queue's matching tasks that come after the cursor.
func (p *taskPage) search(view store.View, filter *orbit.TaskFilter, cursor queue.TaskID) error {
	if view.ID < cursor.Queue {
		cursor.Seq++
	}
	span := spanOf(filter, cursor.Seq)
	if p.full() {
		span.From = max(span.From, p.tasks[len(p.tasks)-1].id.Seq)
	}
	count, bytes := 0, 0
	var failure error
	err := view.Search(filter, span, p.limit+1, func(task *queue.Task) bool {
		next := listed{id: queue.TaskID{Queue: view.ID, Seq: task.Spec.Seq}}
		next.task, failure = view.Describe(task)
		p.tasks = append(p.tasks, next)
		more := failure == nil && count < p.limit && bytes <= pageBytes
		count, bytes = count+1, bytes+taskBytes(&p.tasks[len(p.tasks)-1].task)
		return more
	})
	slices.SortFunc(p.tasks, func(a, b listed) int { return newestFirst(a.id, b.id) })
	p.tasks = slices.Delete(p.tasks, min(p.fits()+1, len(p.tasks)), len(p.tasks))
	return cmp.Or(err, failure)
}

// Tasks returns a page of the tasks that match a filter, newest first.
func (s *Service) Tasks(ctx context.Context, who *auth.Caller, query orbit.TaskQuery) (*orbit.TaskPage, error) {
	queues, err := s.queuesToSearch(ctx, who, &query.TaskFilter)
	if err != nil {
		return nil, err
	}
	var page taskPage
	if page.limit, err = pageLimit(query.Page); err != nil {
		return nil, err
	}
	cursor := queue.TaskID{Seq: queue.Never}
	if query.Cursor != "" {
		var refusal *orbit.Error
		if cursor, refusal = queue.ParseTaskID(query.Cursor); refusal != nil {
			return nil, queue.BadCursor(query.Cursor)
		}
	}
	// With the most recently used queues first, a full page rules the others out unread.
	slices.SortFunc(queues, func(a, b *queue.Header) int { return cmp.Compare(b.Tick, a.Tick) })
	for _, header := range queues {
		if page.full() && header.Tick < page.tasks[len(page.tasks)-1].id.Seq {
			break
		}
		if _, err := store.ReadQueue(ctx, s.Store, header.ID, func(view store.View) (struct{}, error) {
			return struct{}{}, page.search(view, &query.TaskFilter, cursor)
		}); err != nil {
			return nil, err
		}
	}
	reply := &orbit.TaskPage{}
	for _, found := range page.tasks[:page.fits()] {
		reply.Tasks = append(reply.Tasks, found.task)
	}
	if page.full() {
		reply.NextCursor = reply.Tasks[len(reply.Tasks)-1].ID
	}
	return reply, nil
}
