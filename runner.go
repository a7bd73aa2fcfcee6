package orbit

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/orbit-tasks/orbit/internal/wire"
)

// lastWords is how long a stopped worker or consumer keeps trying to deliver its last reports.
const lastWords = 10 * time.Second

// role is what differs between running tasks and consuming events.
type role[G any] struct {
	validFor func(grant *G) Duration
	// handBack is the report for a grant that was never started.
	handBack func(grant *G) *report
	// prepare sets h.heartbeat, and returns the work on a grant, which ends with its last report.
	prepare func(grant *G, h *holding) func(ctx context.Context, end func(*report))
}

// runSettings is what a worker and a consumer can be told.
type runSettings struct {
	name        string
	concurrency int
	drainOnce   sync.Once
	draining    chan struct{}
}

// Option changes a default of a worker or a consumer.
type Option func(*runSettings)

// Concurrency sets how many handlers run at once. The default is 16.
func Concurrency(count int) Option { return func(s *runSettings) { s.concurrency = count } }

// Name sets the name under which attempts are recorded. The default is the host and process id.
func Name(name string) Option { return func(s *runSettings) { s.name = name } }

func (s *runSettings) drain() { s.drainOnce.Do(func() { close(s.draining) }) }

// runner runs a handler for each grant of a link.
type runner[G any] struct {
	link link[G]
	role role[G]
	// handlers is the parent of every handler's context.
	handlers context.Context

	mu   sync.Mutex
	held map[*holding]struct{}
}

// run serves a stream until it has stopped or drained.
func run[G any](ctx context.Context, client *Client, path string, settings *runSettings, role role[G]) error {
	if settings.concurrency < 1 || settings.concurrency > wire.MaxCredit {
		return CodeInvalid.Errorf("concurrency is %d; it must be from 1 to %d, like 16", settings.concurrency, wire.MaxCredit)
	}
	target, _, err := (&request{path: path, query: map[string]string{"worker": settings.name}}).encode()
	if err != nil {
		return err
	}
	handlers, interrupt := context.WithCancelCause(context.WithoutCancel(ctx))
	defer interrupt(ErrStopped)
	r := &runner[G]{role: role, handlers: handlers, held: map[*holding]struct{}{}}
	r.link = link[G]{
		client: client, target: target, origin: time.Now().Add(-time.Millisecond), free: settings.concurrency,
		granted: r.start, renewAll: r.renewAll, wake: make(chan struct{}, 1), changed: make(chan struct{}, 1),
	}
	defer r.link.crew.dismiss()
	linked, unlink := context.WithCancel(context.WithoutCancel(ctx))
	var refusal error
	unlinked := make(chan struct{})
	go func() {
		defer close(unlinked)
		refusal = r.link.run(linked)
	}()
	select {
	case <-ctx.Done():
	case <-settings.draining:
	case <-unlinked:
	}
	r.link.stop()
	undelivered := r.windDown(ctx.Done(), unlinked, settings.concurrency, func() { interrupt(ErrStopped) })
	unlink()
	if <-unlinked; refusal == nil && undelivered > 0 {
		return CodeUnavailable.Errorf("%d last reports reached no node; their leases will run out", undelivered)
	}
	return refusal
}

// windDown waits for the handlers and the answers to their reports, and returns how many it gave up on.
func (r *runner[G]) windDown(stop, unlinked <-chan struct{}, slots int, interrupt func()) int {
	var giveUp <-chan time.Time
	for {
		quiet, open := r.link.quiet(slots)
		if quiet && (open == 0 || unlinked == nil) {
			return open
		}
		if stop == nil && giveUp == nil && r.running() == 0 {
			giveUp = time.After(lastWords)
		}
		select {
		case <-stop:
			stop = nil
			interrupt()
		case <-unlinked:
			unlinked = nil
			interrupt()
		case <-giveUp:
			return open
		case <-r.link.changed:
		}
	}
}

func (r *runner[G]) start(grant *G, since time.Time) {
	validFor := r.role.validFor(grant)
	if r.handlers.Err() != nil || time.Since(since) >= time.Duration(validFor) {
		r.link.finish(r.role.handBack(grant))
		return
	}
	ctx, cancel := context.WithCancelCause(r.handlers)
	h := &holding{send: r.link.send, cancel: cancel}
	work := r.role.prepare(grant, h)
	h.mu.Lock()
	h.trust(since, validFor)
	h.mu.Unlock()
	r.mu.Lock()
	r.held[h] = struct{}{}
	r.mu.Unlock()
	r.link.crew.add(func() {
		work(ctx, func(last *report) {
			h.end()
			r.mu.Lock()
			delete(r.held, h)
			r.mu.Unlock()
			r.link.finish(last)
			signal(r.link.changed)
		})
	})
}

func (r *runner[G]) running() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.held)
}

func (r *runner[G]) renewAll() {
	r.mu.Lock()
	held := slices.Collect(maps.Keys(r.held))
	r.mu.Unlock()
	for _, h := range held {
		h.renew()
	}
}

// panicked is the error of a handler that panicked.
type panicked struct{ error }

// protect runs a handler and then ended, with the handler's error. A panic is an error, and so is
// runtime.Goexit, as in a test's Fatal.
func protect(handle func() error, ended func(error)) {
	err := errExited
	defer func() {
		if fault := recover(); fault != nil {
			err = panicked{fmt.Errorf("panic: %v\n%s", fault, debug.Stack())}
		}
		ended(err)
	}()
	err = handle()
}

var errExited error = panicked{errors.New("the handler ended its goroutine")}
