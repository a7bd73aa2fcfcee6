package engine

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/queue"
	"github.com/orbit-tasks/orbit/internal/store"
)

const (
	// lockPatience outlasts the 5 s in which the database ends a frozen node's transaction.
	lockPatience = 9 * time.Second
	// stallAfter is the wait for a lock or a commit that may have kept workers from renewing.
	stallAfter = 900 * time.Millisecond
	// repeatsLast is for how long after a repeated idempotency key turns look keys up, instead of presuming them new.
	repeatsLast = time.Minute
	// A loop drops its cache when it, or all of them together, grow past these.
	loopCache   = 20 << 20
	engineCache = 64 << 20
)

// turn is one transaction's work. claims[i] is for takers[i].
type turn struct {
	calls  []call
	takers []*Taker
	claims []*queue.Claim
	sweep  bool
	// These are the weight of the calls, and how many tasks they submit.
	items, bytes, submitted int
	// alone says that no other node has written the queue lately.
	alone bool

	// began is a moment at which the database's clock had not passed now.
	began time.Time
	now   int64
}

// take runs a turn and answers everyone in it.
func (l *loop) take(t *turn) {
	changes, err := l.commitPatiently(t)
	if err != nil {
		l.fail(t, err)
		return
	}
	for _, c := range t.calls {
		c.done(nil)
	}
	l.engine.handBack(l.ref, l.deliver(t))
	if changes != nil {
		l.engine.Stats.Commits.Add(1)
		l.engine.Stats.CommitMicros.Add(time.Since(t.began).Microseconds())
		l.engine.watchers.published(l.ref.ID, changes.Events.Added)
		logOutcomes(l.engine.log, l.ref, changes)
	}
	// Sweeps alternate with other turns, so that neither starves the other.
	if l.sweepNext = !t.sweep && l.state.SweepAt <= t.now; l.state.Chores.Forwards > 0 {
		l.startForwarding()
	}
	if next := l.state.NextTurn(l.steady()); next == queue.Never {
		l.timer.Stop()
	} else {
		l.timer.Reset(time.Duration(min(next-t.now, time.Hour.Microseconds()))*time.Microsecond - time.Since(t.began))
	}
	total := l.engine.cached.Add(int64(l.state.Bytes() - l.cached))
	if l.cached = l.state.Bytes(); l.cached > loopCache || total > engineCache {
		l.dropCache()
	}
}

// commitPatiently repeats a turn that is known not to have committed: while a lock is held, and
// once more after any other error, since a pooled connection may just have been stale.
func (l *loop) commitPatiently(t *turn) (*queue.Changes, error) {
	since := time.Now()
	if len(t.calls) > 0 {
		since = t.calls[0].since
	}
	for retried := false; ; {
		changes, err := l.commit(t)
		l.noticeStall(t)
		if err == nil {
			return changes, nil
		}
		l.dropCache()
		if errors.Is(err, store.ErrCommitUnknown) || time.Since(since) > lockPatience {
			return nil, err
		}
		if !errors.Is(err, store.ErrContended) {
			if retried {
				return nil, err
			}
			retried = true
		}
	}
}

func (l *loop) commit(t *turn) (changes *queue.Changes, err error) {
	tx, locked, err := l.lock(t)
	if err != nil {
		return nil, err
	}
	defer tx.Rollback()
	defer func() {
		// A fault in the rules fails one turn, which stores nothing, and not every queue of the node.
		if fault := recover(); fault != nil {
			err = fmt.Errorf("panic: %v\n%s", fault, debug.Stack())
		}
	}()
	// With no state, the queue has been idle or its last turn has failed, after which callers repeat themselves.
	if l.state != nil && len(t.calls) > 0 && time.Since(l.repeatedAt) > repeatsLast {
		tx.PresumeKeysNew()
	}
	defer func() {
		if tx.MetStoredKey() {
			l.repeatedAt = time.Now()
		}
	}()
	if t.now, l.metered = locked.Now, locked.Metered; l.state == nil || l.state.Token != locked.Token {
		l.state = queue.Reopen(*locked.Header, tx, l.state)
	}
	commands := make([]queue.Command, len(t.calls))
	for i, c := range t.calls {
		commands[i] = c.command
	}
	changes, err = l.state.Apply(queue.Turn{Source: tx, Now: t.now, Steady: l.steady(), Metered: locked.Metered, Sweep: t.sweep, Commands: commands, Claims: t.claims})
	if changes == nil {
		return nil, err
	}
	changes.Header.Writer = l.engine.id
	return changes, tx.Commit(changes)
}

// lock starts a turn's transaction. It presumes that the state is current only for a turn with calls:
// that is sure to commit, and so to find out.
func (l *loop) lock(t *turn) (*store.Tx, store.Locked, error) {
	ctx, e := context.Background(), l.engine
	if now, before, known := e.clock.estimate(); known && t.alone && l.state != nil && len(t.calls) > 0 {
		presumed := store.Locked{Header: &l.state.Header, Now: max(now, l.state.UpdatedAt), Metered: l.metered}
		t.began = before
		tx, err := e.store.Resume(ctx, presumed)
		return tx, presumed, err
	}
	t.began = time.Now()
	tx, locked, err := e.store.Lock(ctx, l.ref)
	if l.noticeStall(t); err == nil && !t.sweep {
		// What came while another node had the lock need not wait for it again.
		e.mu.Lock()
		defer e.mu.Unlock()
		l.noticeWriter(locked.Writer)
		l.fill(t)
	}
	return tx, locked, err
}

func (l *loop) noticeStall(t *turn) {
	if time.Since(t.began) > stallAfter {
		l.stalledAt = time.Now()
	}
}

func (l *loop) steady() time.Duration { return min(l.engine.contact.steady(), time.Since(l.stalledAt)) }

func (l *loop) dropCache() {
	l.engine.cached.Add(-int64(l.cached))
	l.state, l.cached = nil, 0
}

// deliver gives the takers their grants, and returns those whose taker has left meanwhile.
func (l *loop) deliver(t *turn) (orphans []queue.Grant) {
	l.engine.mu.Lock()
	defer l.engine.mu.Unlock()
	for i, taker := range t.takers {
		orphans = append(orphans, taker.receive(t.claims[i], t.began)...)
	}
	for _, taker := range l.takers {
		// A poll during the turn may have seen a later commit of another node.
		taker.dry = (l.polledOffer == 0 || l.polledOffer <= l.state.Offer) && !l.state.OnOffer(taker.claim.Subscription)
	}
	// Those who were served go to the back, so that scarce work spreads.
	slices.SortStableFunc(l.takers, func(a, b *Taker) int { return a.servedAt.Compare(b.servedAt) })
	l.seen.Offer, l.seen.WakeAt = max(l.polledOffer, l.state.Offer), l.state.WakeAt
	l.noticeCancel(l.state.LastCancel)
	return orphans
}

func (l *loop) fail(t *turn, err error) {
	e := l.engine
	refusal := Explain(err)
	if refusal.Code.Temporary() {
		e.Stats.Errors.Add(1)
		l.stalledAt = time.Now()
		// The poller reports an outage once for all queues.
		if e.Connected() {
			e.log.Error("a transaction failed", "app", l.ref.App, "queue", l.ref.Name, "error", err)
		}
	}
	for _, c := range t.calls {
		c.done(refusal)
	}
	var undelivered []queue.Grant
	e.mu.Lock()
	for i, taker := range t.takers {
		if refusal.Code == orbit.CodeOutcomeUnknown {
			undelivered = append(undelivered, t.claims[i].Grants...)
		}
		taker.receive(&queue.Claim{Err: refusal}, t.began)
	}
	l.seen.WakeAt, l.sweepNext = 0, false
	e.mu.Unlock()
	e.handBack(l.ref, undelivered)
	time.Sleep(outagePause)
}
