package engine

import (
	"context"
	"slices"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/queue"
)

// takerBacklog is the bytes of uncollected grants past which a taker gets no more.
const takerBacklog = 8 << 20

// Taker is a standing claim on a queue's tasks, or on a subscription's deliveries.
// It gets one grant for each unit of credit.
type Taker struct {
	loop *loop
	// claim is what it asks of each turn, apart from Max.
	claim queue.Claim
	// once makes the first grants use up all credit.
	once  bool
	ready chan struct{}

	// These are guarded by the engine's lock.
	credit  int
	news    News
	backlog int
	// dry is set while nothing is known to be on offer.
	dry, claiming, closed bool
	servedAt              time.Time
}

// News is what has happened for a taker since it last looked.
type News struct {
	Grants []queue.Grant
	// Since is no later than the start of any of the grants.
	Since time.Time
	// Renew says that a running task of the queue was asked to cancel.
	Renew bool
	// Looked says that a turn has considered the claim, and Err why that turn or the claim failed.
	Looked bool
	Err    *orbit.Error
}

// Take opens a taker with no credit. It must be closed.
func (e *Engine) Take(ref queue.Ref, claim queue.Claim) (*Taker, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closed {
		return nil, errClosed
	}
	if err := e.Outage(); err != nil {
		return nil, err
	}
	t := &Taker{loop: e.loopFor(ref), claim: claim, ready: make(chan struct{}, 1)}
	t.loop.takers = append(t.loop.takers, t)
	signal(e.waiterCame)
	return t, nil
}

// Claim returns up to count grants. If none is on offer it waits until some are, or until stop closes.
func (e *Engine) Claim(ctx context.Context, ref queue.Ref, claim queue.Claim, stop <-chan struct{}) ([]queue.Grant, error) {
	t, err := e.Take(ref, claim)
	if err != nil {
		return nil, err
	}
	defer t.Close()
	t.once = true
	t.Add(claim.Max)
	// Even a claim that does not wait gets one turn.
	for giveUp := (<-chan struct{})(nil); ; {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-giveUp:
			// Grants of a turn that is under way are worth its end.
			if !t.Withdraw() {
				return t.Collect().Grants, nil
			}
			giveUp = nil
		case <-t.ready:
			news := t.Collect()
			if news.Err != nil {
				return nil, news.Err
			} else if len(news.Grants) > 0 {
				return news.Grants, nil
			} else if news.Looked {
				giveUp = stop
			}
		}
	}
}

func (t *Taker) locked(change func()) {
	t.loop.engine.mu.Lock()
	defer t.loop.engine.mu.Unlock()
	change()
}

// Add gives the taker more credit.
func (t *Taker) Add(credit int) { t.locked(func() { t.add(credit) }) }

func (t *Taker) add(credit int) {
	if t.credit += credit; t.eager() {
		t.loop.rouse()
	}
}

// Report enqueues a command and adds credit, so that one turn can end old leases and grant new ones.
func (t *Taker) Report(command queue.Command, credit int, done func(*orbit.Error)) {
	t.loop.engine.offer(t.loop.ref, newCall(command, done), func() { t.add(credit) })
}

// Withdraw takes all credit away, and reports whether a turn under way may still bring grants.
// If so, Ready fires when it is over.
func (t *Taker) Withdraw() (claiming bool) {
	t.locked(func() { t.credit, claiming = 0, t.claiming })
	return claiming
}

// Ready fires when there may be news.
func (t *Taker) Ready() <-chan struct{} { return t.ready }

// Collect returns the news. The grants are then the caller's to pass on.
func (t *Taker) Collect() (news News) {
	t.locked(func() {
		news, t.news, t.backlog = t.news, News{}, 0
		t.add(0)
	})
	return news
}

// Close hands back the grants that were not collected.
func (t *Taker) Close() {
	var uncollected []queue.Grant
	t.locked(func() {
		t.closed, uncollected, t.news = true, t.news.Grants, News{}
		t.loop.takers = slices.DeleteFunc(t.loop.takers, func(other *Taker) bool { return other == t })
	})
	t.loop.engine.handBack(t.loop.ref, uncollected)
}

func (t *Taker) hasRoom() bool { return t.credit > 0 && t.backlog < takerBacklog }

func (t *Taker) eager() bool { return t.hasRoom() && !t.dry }

// receive takes a claim's outcome, and returns its grants if the taker has closed.
func (t *Taker) receive(claim *queue.Claim, began time.Time) (orphans []queue.Grant) {
	if t.claiming = false; t.closed {
		return claim.Grants
	}
	t.news.Looked, t.news.Err = true, claim.Err
	if len(claim.Grants) > 0 {
		if len(t.news.Grants) == 0 {
			t.news.Since, t.news.Grants = began, claim.Grants
		} else {
			t.news.Grants = append(t.news.Grants, claim.Grants...)
		}
		t.servedAt = began
		for i := range claim.Grants {
			t.backlog += claim.Grants[i].Bytes()
		}
		t.credit = max(t.credit-len(claim.Grants), 0)
	}
	if t.once && len(claim.Grants) > 0 || claim.Err != nil && (t.once || !claim.Err.Code.Temporary()) {
		t.credit = 0
	}
	if len(claim.Grants) > 0 || claim.Err != nil || t.once || t.credit == 0 {
		signal(t.ready)
	}
	return nil
}
