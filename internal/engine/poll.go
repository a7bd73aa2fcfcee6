package engine

import (
	"context"
	"sync"
	"time"

	"github.com/orbit-tasks/orbit/internal/store"
)

const (
	pollEvery = 25 * time.Millisecond
	// pollIdleEvery is for when no other node is likely, or nobody here waits for what one does.
	pollIdleEvery = 200 * time.Millisecond
	// A queue's row is stamped when it is locked and seen when it commits. A poll looks back over
	// the longest usual gap between the two, and now and then reads every row.
	pollWindow    = 6 * time.Second
	fullPollEvery = 5 * time.Second
	// silenceLimit is the gap between two answers of the database that counts as an outage.
	silenceLimit = 2 * time.Second
	// pollLimit is when a silent host is given up. It leaves time to reach the next after one that is dead.
	pollLimit = 3 * time.Second
)

// poll learns of other nodes' commits and of due timers. What it learns are hints: each turn reads the truth.
func (e *Engine) poll(ctx context.Context) {
	var since int64
	var lastFull time.Time
	for failing := false; ; {
		if time.Since(lastFull) > fullPollEvery {
			since, lastFull = 0, time.Now()
		}
		now, err := e.pollOnce(ctx, since)
		e.down.Store(err != nil && ctx.Err() == nil)
		switch e.contact.note(err == nil); {
		case ctx.Err() != nil:
			return
		case err != nil && !failing:
			e.log.Error("the database does not answer; waiting for it", "error", err)
		case err == nil && failing:
			e.log.Info("the database answers again")
		}
		if since, failing = now-pollWindow.Microseconds(), err != nil; failing {
			e.Stats.Errors.Add(1)
			time.Sleep(outagePause)
		}
		e.pause(ctx)
	}
}

// pause waits until the next poll is due.
func (e *Engine) pause(ctx context.Context) {
	every, sooner := pollIdleEvery, e.waiterCame
	if e.store.Embedded() {
		sooner = nil
	} else if e.hasTakers() || e.watchers.any() {
		every, sooner = pollEvery, nil
	}
	select {
	case <-ctx.Done():
	case <-time.After(every):
	case <-sooner:
		time.Sleep(pollEvery)
	}
}

func (e *Engine) hasTakers() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, l := range e.loops {
		if len(l.takers) > 0 {
			return true
		}
	}
	return false
}

func (e *Engine) pollOnce(ctx context.Context, since int64) (int64, error) {
	ctx, cancel := context.WithTimeout(ctx, pollLimit)
	defer cancel()
	asked := time.Now()
	now, pulses, err := e.store.Poll(ctx, since)
	if err != nil {
		return 0, err
	}
	e.clock.note(now, asked)
	e.spread(pulses, now)
	for _, pulse := range pulses {
		if err := e.watchers.recheck(ctx, e.store, pulse); err != nil {
			return 0, err
		}
	}
	return now, nil
}

func (e *Engine) spread(pulses []store.Pulse, now int64) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, pulse := range pulses {
		if !e.closed && (e.loops[pulse.ID] != nil || pulse.WakeAt <= now) {
			e.loopFor(pulse.Ref).notice(pulse.Signals, now)
		}
	}
}

// contact tracks for how long the database has answered without a break. A pause of this process is a break too.
type contact struct {
	mu          sync.Mutex
	since, last time.Time
}

func (c *contact) note(answered bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	if now.Sub(c.last) > silenceLimit {
		c.since = now
	}
	if c.last = now; !answered {
		c.last = time.Time{}
	}
}

func (c *contact) steady() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.last) > silenceLimit {
		return 0
	}
	return time.Since(c.since) + 1
}
