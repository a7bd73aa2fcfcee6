package engine

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/queue"
)

const (
	// A turn takes commands until it has this many items or bytes.
	turnItems = 4000
	turnBytes = 8 << 20
	// While there are workers it takes fewer submits, so that they keep up. A task that is leased in
	// the commit that accepts it is written once and not twice.
	turnSubmits = 500
	// Past this many waiting items or bytes, a queue refuses submits. Reports are always taken:
	// they finish work, and the leases out bound them.
	inboxItems = 50_000
	inboxBytes = 64 << 20
	// aloneAfter is for how long no other node must have written the queue before turns presume that none has.
	aloneAfter = 2 * time.Second
	// idleAfter is when a loop with nothing to do ends and frees its cache.
	idleAfter = 30 * time.Second
	// outagePause spaces the turns while the database is away.
	outagePause = 100 * time.Millisecond
)

// call is a command and who waits for it.
type call struct {
	command      queue.Command
	done         func(*orbit.Error)
	items, bytes int
	since        time.Time
}

func newCall(command queue.Command, done func(*orbit.Error)) call {
	items, bytes := command.Weight()
	return call{command, done, items, bytes, time.Now()}
}

func (c *call) adds() bool {
	_, adds := c.command.(*queue.Submit)
	return adds
}

// loop is the only writer of one queue on this node.
type loop struct {
	engine *Engine
	ref    queue.Ref
	wake   chan struct{}

	// These are guarded by the engine's lock.
	inbox        []call
	items, bytes int
	takers       []*Taker
	// seen is the newest of the queue's signals that the loop has acted on.
	seen queue.Signals
	// polledOffer is the newest offer that a poll has brought since the turn began.
	polledOffer int64
	// due asks for a turn even if nobody waits.
	due bool
	// sharedAt is when another node was last seen to have written the queue.
	sharedAt time.Time

	// These belong to the loop's goroutine.
	state     *queue.State
	cached    int
	stalledAt time.Time
	// repeatedAt is when a turn last met an idempotency key that was stored.
	repeatedAt time.Time
	timer      *time.Timer
	sweepNext  bool
	metered    bool

	forwardsWanted atomic.Int64
}

func (l *loop) rouse() { signal(l.wake) }

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (l *loop) accept(c call) *orbit.Error {
	if c.adds() && (l.items > inboxItems || l.bytes > inboxBytes) {
		return orbit.CodeUnavailable.Errorf("queue %q is receiving tasks faster than the database stores them, and these were not stored; try again", l.ref.Name)
	}
	l.inbox, l.items, l.bytes = append(l.inbox, c), l.items+c.items, l.bytes+c.bytes
	l.rouse()
	return nil
}

func (l *loop) run() {
	l.timer = time.NewTimer(idleAfter)
	l.timer.Stop()
	idle := time.NewTimer(idleAfter)
	defer l.dropCache()
	for expired := false; ; {
		next, leave := l.gather(expired)
		if leave {
			return
		}
		if expired = false; next != nil {
			l.take(next)
			continue
		}
		idle.Reset(idleAfter)
		select {
		case <-l.wake:
		case <-l.timer.C:
			l.engine.mu.Lock()
			l.due = true
			l.engine.mu.Unlock()
		case <-idle.C:
			expired = true
			l.dropCache()
		}
	}
}

// gather returns the next turn's work, or nil if there is none. With none, the loop may leave.
func (l *loop) gather(idle bool) (next *turn, leave bool) {
	e := l.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	if l.polledOffer = 0; l.sweepNext && !e.closed {
		return &turn{sweep: true}, false
	}
	if len(l.inbox) == 0 && (e.closed || !l.due && !slices.ContainsFunc(l.takers, (*Taker).eager)) {
		if leave = e.closed || idle && len(l.takers) == 0; leave {
			delete(e.loops, l.ref.ID)
		}
		return nil, leave
	}
	next, l.due = &turn{alone: time.Since(l.sharedAt) > aloneAfter}, false
	l.fill(next)
	return next, false
}

// fill adds what is waiting to a turn. The caller holds the engine's lock.
func (l *loop) fill(t *turn) {
	l.items, l.bytes = l.items+t.items, l.bytes+t.bytes
	// Other calls may pass submits, which keep their order.
	l.inbox = slices.DeleteFunc(l.inbox, func(c call) bool {
		if t.items >= turnItems || t.bytes >= turnBytes || c.adds() && t.submitted >= turnSubmits && len(l.takers) > 0 {
			return false
		}
		if t.calls, t.items, t.bytes = append(t.calls, c), t.items+c.items, t.bytes+c.bytes; c.adds() {
			t.submitted += c.items
		}
		return true
	})
	l.items, l.bytes = l.items-t.items, l.bytes-t.bytes
	t.takers, t.claims = nil, nil
	for _, taker := range l.takers {
		if taker.claiming || taker.hasRoom() && !l.engine.closed {
			taker.claiming, taker.claim.Max = true, taker.credit
			t.takers, t.claims = append(t.takers, taker), append(t.claims, new(taker.claim))
		}
	}
}

func (l *loop) noticeWriter(writer int64) {
	if writer != l.engine.id && writer != 0 {
		l.sharedAt = time.Now()
	}
}

// notice acts on what a poll says of the queue. The caller holds the engine's lock.
func (l *loop) notice(signals queue.Signals, now int64) {
	l.noticeWriter(signals.Writer)
	// A signal can also fall, when the database has lost its tail.
	if signals.Offer != l.seen.Offer {
		l.seen.Offer, l.polledOffer = signals.Offer, signals.Offer
		for _, taker := range l.takers {
			taker.dry = false
		}
		l.rouse()
	}
	// The loop's own timer covers a wake time that it has seen.
	if signals.WakeAt <= now && signals.WakeAt != l.seen.WakeAt {
		l.due = true
		l.rouse()
	}
	l.noticeCancel(signals.LastCancel)
}

func (l *loop) noticeCancel(tick int64) {
	if tick == l.seen.LastCancel {
		return
	}
	l.seen.LastCancel = tick
	for _, taker := range l.takers {
		if taker.claim.Subscription == "" {
			taker.news.Renew = true
			signal(taker.ready)
		}
	}
}
