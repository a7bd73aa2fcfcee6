package orbit

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

// coalescer sends a queue's submits one request at a time. Those that arrive while a request is
// under way share the next, so a lone submit never waits and a crowd needs few commits.
type coalescer struct {
	mu      sync.Mutex
	waiting []*submission
	sending bool
}

type submission struct {
	item []byte
	// weight is its share of a request.
	weight int
	done   chan struct{}
	task   *Task
	err    error
	// flight is set once the item is in a request.
	flight *flight
}

// flight is a request under way. It ends when all of its callers have left, answered or not.
type flight struct {
	callers atomic.Int64
	end     context.CancelFunc
}

func (f *flight) leave() {
	if f.callers.Add(-1) == 0 {
		f.end()
	}
}

func (c *coalescer) submit(ctx context.Context, q *Queue, item []byte, weight int) (*Task, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	s := &submission{item: item, weight: weight, done: make(chan struct{})}
	c.mu.Lock()
	if c.waiting = append(c.waiting, s); !c.sending {
		c.sending = true
		go c.sendAll(q)
	}
	c.mu.Unlock()
	select {
	case <-s.done:
		s.flight.leave()
		return s.task, s.err
	case <-ctx.Done():
		return nil, c.leave(ctx, s)
	}
}

func (c *coalescer) leave(ctx context.Context, s *submission) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s.flight == nil {
		c.waiting = slices.DeleteFunc(c.waiting, func(other *submission) bool { return other == s })
		return ctx.Err()
	}
	s.flight.leave()
	return CodeOutcomeUnknown.Errorf("no node confirmed the task in time; repeat the submit with the same idempotency key")
}

func (c *coalescer) sendAll(q *Queue) {
	for c.sendNext(q) {
		runtime.Gosched()
	}
}

func (c *coalescer) sendNext(q *Queue) bool {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	c.mu.Lock()
	count := fitting(c.waiting, func(s *submission) int { return s.weight })
	batch, items, shared := c.waiting[:count:count], make([][]byte, count), &flight{end: cancel}
	shared.callers.Store(int64(count))
	c.waiting, c.sending = slices.Clone(c.waiting[count:]), count > 0
	for i, s := range batch {
		items[i], s.flight = s.item, shared
	}
	c.mu.Unlock()
	if count == 0 {
		return false
	}
	results, err := q.sendBatch(ctx, items, false)
	for i, s := range batch {
		if s.err = err; err == nil && results[i].Error != nil {
			s.err = results[i].Error
		} else if err == nil {
			s.task = results[i].Task
		}
		close(s.done)
	}
	// Callers that were just answered often submit again at once. Letting them all run first makes one batch of two.
	<-ctx.Done()
	return true
}
