package engine

import (
	"context"
	"errors"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/queue"
	"github.com/orbit-tasks/orbit/internal/store"
)

// startForwarding has the queue's follow-ups for other queues passed on, by one goroutine at a time.
// After a failure, the queue's next turn starts it again.
func (l *loop) startForwarding() {
	if l.forwardsWanted.Add(1) > 1 {
		return
	}
	l.engine.running.Go(func() {
		for {
			wanted := l.forwardsWanted.Load()
			if err := l.engine.forward(context.Background(), l.ref); err != nil && l.engine.Connected() && !errors.Is(err, errClosed) {
				l.engine.log.Warn("follow-ups could not be forwarded yet", "app", l.ref.App, "queue", l.ref.Name, "error", err)
			}
			if l.forwardsWanted.CompareAndSwap(wanted, 0) {
				return
			}
		}
	})
}

func (e *Engine) forward(ctx context.Context, from queue.Ref) error {
	forwards, err := store.ReadQueue(ctx, e.store, from.ID, func(view store.View) ([]*queue.Forward, error) {
		return view.Forwards(min(orbit.MaxBatchItems, view.SafeCount()))
	})
	if len(forwards) == 0 {
		return err
	}
	byTarget := map[string][]*queue.Forward{}
	var done queue.Forwarded
	for _, forward := range forwards {
		byTarget[forward.Queue], done = append(byTarget[forward.Queue], forward), append(done, forward.Seq)
	}
	for target, forwards := range byTarget {
		arrival, refusal := queue.NewArrival(from.Name, forwards)
		if refusal != nil {
			return refusal
		}
		if err := e.Do(ctx, queue.RefOf(from.App, target), arrival); err != nil {
			return err
		}
	}
	return e.Do(ctx, from, done)
}
