// Package engine runs one loop for each active queue. A loop puts everything that is waiting into
// one transaction, and replies only after it has committed.
package engine

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/queue"
	"github.com/orbit-tasks/orbit/internal/store"
)

var (
	errClosed = orbit.CodeUnavailable.Errorf("this node is shutting down and stored nothing; try again")
	errOutage = orbit.CodeUnavailable.Errorf("the database cannot be used right now, and nothing was stored; try again. The node's log has the cause")
)

// Engine is one node's share of the work on a database.
type Engine struct {
	store *store.Store
	log   *slog.Logger
	// id tells this node's commits from those of others.
	id       int64
	clock    clock
	contact  contact
	down     atomic.Bool
	watchers watchers
	// cached is the bytes that all loops keep in memory.
	cached atomic.Int64
	// Stats counts what the engine has done.
	Stats Stats

	// mu guards loops, closed, and the shared fields of every loop and taker.
	mu     sync.Mutex
	loops  map[int64]*loop
	closed bool

	// waiterCame fires for each new taker or watcher.
	waiterCame  chan struct{}
	stopPolling context.CancelFunc
	running     sync.WaitGroup
}

// Stats is counters since the engine started.
type Stats struct {
	// Commits counts the turns that committed, and CommitMicros their time from asking for the lock.
	Commits, CommitMicros atomic.Int64
	// Errors counts the turns and polls that the database failed.
	Errors atomic.Int64
}

// Start returns a running engine.
func Start(s *store.Store, log *slog.Logger) *Engine {
	ctx, stop := context.WithCancel(context.Background())
	e := &Engine{store: s, log: log, id: rand.Int64(), loops: map[int64]*loop{}, waiterCame: make(chan struct{}, 1), stopPolling: stop}
	e.contact.note(true)
	e.running.Go(func() { e.poll(ctx) })
	return e
}

// Close finishes the commands that were accepted, and refuses new ones.
func (e *Engine) Close() {
	e.stopPolling()
	e.mu.Lock()
	e.closed = true
	for _, l := range e.loops {
		l.rouse()
	}
	e.mu.Unlock()
	e.running.Wait()
}

// Connected reports whether the database answered just now.
func (e *Engine) Connected() bool { return e.contact.steady() > 0 }

// Outage says that the last poll failed, if it did. Callers are then better off with another node.
func (e *Engine) Outage() error {
	if e.down.Load() {
		return errOutage
	}
	return nil
}

// Do applies a command to a queue. If it returns nil, the command's reply has committed.
// Otherwise the error is an *orbit.Error, and the reply must not be read.
func (e *Engine) Do(ctx context.Context, ref queue.Ref, command queue.Command) error {
	if err := e.Outage(); err != nil {
		return err
	}
	done := make(chan *orbit.Error, 1)
	e.Enqueue(ref, command, func(err *orbit.Error) { done <- err })
	select {
	case err := <-done:
		if err != nil {
			return err
		}
		return nil
	case <-ctx.Done():
		return orbit.CodeOutcomeUnknown.Errorf("the call ended before its commit did; repeat it")
	}
}

// Enqueue is Do without waiting. Commands apply in the order enqueued, and done must not block.
func (e *Engine) Enqueue(ref queue.Ref, command queue.Command, done func(*orbit.Error)) {
	e.offer(ref, newCall(command, done), func() {})
}

// offer adds a call to its loop, and runs also under the same lock, so that one turn sees both.
func (e *Engine) offer(ref queue.Ref, c call, also func()) {
	e.mu.Lock()
	also()
	refusal := errClosed
	if !e.closed {
		refusal = e.loopFor(ref).accept(c)
	}
	e.mu.Unlock()
	if refusal != nil {
		c.done(refusal)
	}
}

// loopFor returns a queue's loop, starting it if need be. The caller holds mu.
func (e *Engine) loopFor(ref queue.Ref) *loop {
	l := e.loops[ref.ID]
	if l == nil {
		l = &loop{engine: e, ref: ref, wake: make(chan struct{}, 1)}
		e.loops[ref.ID] = l
		e.running.Go(l.run)
	}
	return l
}

// handBack returns leases that never reached their holder, and keeps trying through an outage.
func (e *Engine) handBack(ref queue.Ref, grants []queue.Grant) {
	if len(grants) == 0 {
		return
	}
	e.Enqueue(ref, queue.HandBack(grants), func(err *orbit.Error) {
		if err != nil && err != errClosed {
			e.handBack(ref, grants)
		}
	})
}

// Explain turns an error of the store into one for a caller. The cause may name hosts, so it is
// for the log alone.
func Explain(err error) *orbit.Error {
	if known, ok := errors.AsType[*orbit.Error](err); ok {
		return known
	}
	switch {
	case errors.Is(err, store.ErrCommitUnknown):
		return orbit.CodeOutcomeUnknown.Errorf("the database did not confirm the commit, so the change may or may not be stored; repeat the same call")
	case errors.Is(err, store.ErrContended):
		return orbit.CodeUnavailable.Errorf("another node holds a lock that this call needs, and nothing was stored; try again")
	default:
		return errOutage
	}
}
