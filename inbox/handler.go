package inbox

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/userdb"
)

// Handler returns a handler for a subscription's consumer. It returns nil, and so acknowledges,
// only when an event's transaction is confirmed.
//
// Calls that arrive while a transaction is under way share the next one, so a lone event never
// waits and a crowd needs few commits. One that fails does not fail the others. The consumer's
// [orbit.Concurrency] bounds how many share; for speed, raise it to some hundreds.
func (b *Inbox) Handler(apply Func) orbit.EventHandler {
	return (&gatherer{inbox: b, apply: provenFirst(oneByOne(apply)), limit: b.maxBatch}).handle
}

// BatchHandler is [Inbox.Handler] for code that applies many events with one statement.
// After an error, apply is called with smaller batches until the event that causes it is alone.
func (b *Inbox) BatchHandler(apply BatchFunc) orbit.EventHandler {
	return (&gatherer{inbox: b, apply: provenFirst(together(apply)), limit: b.maxBatch}).handle
}

// stallLimit is how long a batch may take before the next one starts beside it.
const stallLimit = time.Second

// gatherer turns concurrent calls into batches. It runs one at a time, since two that each change
// many of the user's rows would often deadlock.
type gatherer struct {
	inbox *Inbox
	apply effect

	mu      sync.Mutex
	waiting []*call
	running bool
	// limit bounds the next batch. It shrinks when batches collide with those of other processes.
	limit int
}

type call struct {
	*entry
	done chan struct{}
	// leave is set once the call is in a batch.
	leave func()
}

var errExited = errors.New("the handler ended its goroutine")

func (g *gatherer) handle(ctx context.Context, event orbit.Event) error {
	result := Result{Err: errExited}
	admitted, err := g.inbox.admit(ctx, event, &result)
	if err != nil {
		return err
	}
	c := &call{entry: admitted, done: make(chan struct{})}
	g.mu.Lock()
	if g.waiting = append(g.waiting, c); !g.running {
		g.running = true
		go g.runAll()
	}
	g.mu.Unlock()
	select {
	case <-c.done:
		c.leave()
	case <-ctx.Done():
		if g.withdraw(c) {
			return ctx.Err()
		}
		c.leave()
		<-c.done
	}
	return result.Err
}

// withdraw takes back a call that is not yet in a batch.
func (g *gatherer) withdraw(c *call) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	at := slices.Index(g.waiting, c)
	if at >= 0 {
		g.waiting = slices.Delete(g.waiting, at, at+1)
	}
	return at >= 0
}

func (g *gatherer) runAll() {
	for ctx, calls := g.take(); len(calls) > 0; ctx, calls = g.take() {
		// A batch that waits for a lock must not hold up later events. SQLite has only one writer anyway.
		relief := time.AfterFunc(stallLimit, g.runAll)
		if g.inbox.db.Dialect == userdb.SQLite {
			relief.Reset(time.Minute)
		}
		if g.run(ctx, calls); !relief.Stop() {
			return
		}
		// Callers that were just answered often have another event. Letting them run first makes one batch of two.
		runtime.Gosched()
	}
}

// take returns the next batch, and a context that ends when all of its callers have left, answered or not.
func (g *gatherer) take() (context.Context, []*call) {
	g.mu.Lock()
	defer g.mu.Unlock()
	count := min(len(g.waiting), g.limit)
	calls := slices.Clone(g.waiting[:count])
	g.waiting, g.running = slices.Delete(g.waiting, 0, count), count > 0
	ctx, cancel := context.WithCancel(context.Background())
	var left atomic.Int64
	leave := func() {
		if left.Add(1) == int64(count) {
			cancel()
		}
	}
	for _, c := range calls {
		c.leave = leave
	}
	return ctx, calls
}

func (g *gatherer) run(ctx context.Context, calls []*call) {
	batch := make([]*entry, len(calls))
	for i, c := range calls {
		batch[i] = c.entry
		defer close(c.done)
	}
	contended := g.inbox.settle(ctx, batch, g.apply)

	g.mu.Lock()
	defer g.mu.Unlock()
	if contended {
		g.limit = max(len(batch)/4, 1)
	} else if len(batch) >= g.limit {
		g.limit = min(g.limit+1, g.inbox.maxBatch)
	}
}
