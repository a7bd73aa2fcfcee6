package engine

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/orbit-tasks/orbit/internal/queue"
	"github.com/orbit-tasks/orbit/internal/store"
)

// AnyTask in place of a task's number watches the queue's whole journal.
const AnyTask = 0

// watchers wakes those who wait for events.
type watchers struct {
	mu     sync.Mutex
	queues map[int64]*watchedQueue
}

type watchedQueue struct {
	tasks map[int64][]chan struct{}
	// checked is the queue's newest event when its watchers were last checked against the database.
	checked int64
}

// Watch returns a channel that fires when a task may have ended or come to need review, on any
// node. Read the task after Watch and after each signal.
func (e *Engine) Watch(id queue.TaskID) (changed <-chan struct{}, stop func()) {
	w, c := &e.watchers, make(chan struct{}, 1)
	w.mu.Lock()
	defer w.mu.Unlock()
	if signal(e.waiterCame); w.queues == nil {
		w.queues = map[int64]*watchedQueue{}
	}
	q := w.queues[id.Queue]
	if q == nil {
		q = &watchedQueue{tasks: map[int64][]chan struct{}{}}
		w.queues[id.Queue] = q
	}
	q.tasks[id.Seq] = append(q.tasks[id.Seq], c)
	return c, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if q.tasks[id.Seq] = slices.DeleteFunc(q.tasks[id.Seq], func(other chan struct{}) bool { return other == c }); len(q.tasks[id.Seq]) == 0 {
			delete(q.tasks, id.Seq)
		}
		if len(q.tasks) == 0 {
			delete(w.queues, id.Queue)
		}
	}
}

func (w *watchers) any() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.queues) > 0
}

func (q *watchedQueue) wake(seq int64) {
	for _, c := range q.tasks[seq] {
		signal(c)
	}
}

// published wakes the watchers of events that this node has committed.
func (w *watchers) published(queueID int64, events []*queue.Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if q := w.queues[queueID]; q != nil && len(events) > 0 {
		q.wake(AnyTask)
		for _, event := range events {
			q.wake(event.TaskSeq)
		}
	}
}

// recheck asks the database about all of a queue's watched tasks at once, if it has new events.
func (w *watchers) recheck(ctx context.Context, s *store.Store, pulse store.Pulse) error {
	w.mu.Lock()
	q := w.queues[pulse.ID]
	if q == nil || q.checked == pulse.LastEvent {
		w.mu.Unlock()
		return nil
	}
	seqs := slices.Collect(maps.Keys(q.tasks))
	w.mu.Unlock()

	unsettled, err := s.Unsettled(ctx, pulse.ID, seqs)
	if err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	q.checked = pulse.LastEvent
	for _, seq := range seqs {
		if !unsettled[seq] {
			q.wake(seq)
		}
	}
	return nil
}
