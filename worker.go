package orbit

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/orbit-tasks/orbit/internal/jsonx"
)

// AnyType stands, in [Handle], for every type with no handler of its own.
const AnyType = ""

// Worker runs the tasks of one queue. It renews their leases and resends their outcomes.
type Worker struct {
	queue    *Queue
	settings *runSettings
	handlers map[string]func(context.Context, *Attempt) error
}

func newRunSettings(options []Option) *runSettings {
	host, _ := os.Hostname()
	settings := &runSettings{name: fmt.Sprintf("%s:%d", host, os.Getpid()), concurrency: 16, draining: make(chan struct{})}
	for _, option := range options {
		option(settings)
	}
	return settings
}

// Worker returns a worker with no handlers yet.
func (q *Queue) Worker(options ...Option) *Worker {
	return &Worker{queue: q, settings: newRunSettings(options), handlers: map[string]func(context.Context, *Attempt) error{}}
}

// Handle sets the handler of a task type. Call it before [Worker.Run].
//
// Returning nil makes the task succeed with the result. An error fails the attempt, and the task is
// retried; [Permanent], [RetryAfter], [Snooze] and [Unknown] say otherwise. The context is cancelled
// when the task is, when its timeout passes, when its lease is in doubt and when the worker stops.
func Handle[P, R any](w *Worker, taskType string, handler func(context.Context, *Job[P]) (R, error)) {
	w.handlers[taskType] = func(ctx context.Context, attempt *Attempt) error {
		job := &Job[P]{Attempt: attempt}
		if err := jsonx.DecodeUser(attempt.Task.Payload, &job.Payload); err != nil {
			return Permanent(fmt.Errorf("the payload does not fit the handler: %w", err))
		}
		result, err := handler(ctx, job)
		if err != nil {
			return err
		}
		if attempt.success.Result, err = encodeValue("result", result); err != nil {
			return unrecordable(err)
		}
		return nil
	}
}

// unrecordable is the verdict on a handler that succeeded, but whose success cannot be stored.
// Running it again would repeat its effect to no end, and calling it failed would be untrue.
func unrecordable(err error) error {
	return Permanent(Unknown(fmt.Errorf("the handler succeeded, but that cannot be stored: %w", err)))
}

// Run works until ctx ends or the worker has drained, and then returns nil. It returns an error if
// Orbit refuses the worker. Outages do not end it.
//
// When ctx ends, running handlers are cancelled and waited for. Their tasks are handed back at no
// cost or, under [LostReview], held for review.
func (w *Worker) Run(ctx context.Context) error {
	if len(w.handlers) == 0 {
		return CodeInvalid.Errorf("the worker has no handlers; call orbit.Handle before Run")
	}
	return run(ctx, w.queue.client, w.queue.path("/work"), w.settings, role[Lease]{
		validFor: func(lease *Lease) Duration { return lease.ValidFor }, handBack: w.handBack, prepare: w.prepare,
	})
}

// Drain makes Run take no more tasks, and return once the running ones have ended.
func (w *Worker) Drain() { w.settings.drain() }

func (w *Worker) handBack(lease *Lease) *report {
	return w.last(&Attempt{Task: &lease.Task, receipt: lease.Receipt}, Report{Release: &Release{Receipt: lease.Receipt}})
}

func (w *Worker) prepare(lease *Lease, h *holding) func(context.Context, func(*report)) {
	attempt := &Attempt{
		Task: &lease.Task, Fence: lease.Fence, receipt: lease.Receipt, keyState: lease.KeyState,
		holding: h, client: w.queue.client, dependencies: lease.Dependencies,
	}
	h.heartbeat = attempt.heartbeat
	return func(ctx context.Context, end func(*report)) {
		w.perform(ctx, attempt, func(outcome Report) { end(w.last(attempt, outcome)) })
	}
}

func (w *Worker) perform(ctx context.Context, attempt *Attempt, report func(Report)) {
	handler := w.handlers[attempt.Task.Type]
	if handler == nil {
		handler = w.handlers[AnyType]
	}
	if handler == nil {
		report(Report{Release: &Release{Receipt: attempt.receipt, NoHandler: true}})
		return
	}
	ctx, cancel := context.WithTimeoutCause(ctx, time.Duration(attempt.Task.Timeout), ErrTimedOut)
	defer cancel()
	ctx, end := w.queue.client.span(ctx, "run "+attempt.Task.Type, attempt.Task.Trace)
	protect(func() error { return handler(ctx, attempt) }, func(err error) {
		end(err)
		for i := range attempt.success.FollowUps {
			w.queue.client.trace(ctx, &attempt.success.FollowUps[i])
		}
		attempt.flushProgress()
		report(attempt.outcome(err, context.Cause(ctx)))
	})
}

// last encodes an attempt's last report. If Orbit refuses a success, the task goes to review.
func (w *Worker) last(attempt *Attempt, given Report) *report {
	data, err := encodeItem(given)
	if err != nil {
		return w.last(attempt, attempt.outcome(unrecordable(err), nil))
	}
	return &report{data: data, answered: func(answer Answer, _ time.Time) {
		switch {
		case answer.Error == nil:
		case given.Complete != nil && !errors.Is(answer.Error, ErrLeaseLost):
			attempt.holding.send(w.last(attempt, attempt.outcome(unrecordable(answer.Error), nil)))
		case given.Release == nil:
			w.queue.client.log.Warn("Orbit did not take an attempt's outcome", "task", attempt.Task.ID, "error", answer.Error)
		}
	}}
}
