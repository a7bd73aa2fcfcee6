package orbit

import (
	"context"
	"errors"
	"sync"
	"time"
)

// Why a handler's context was cancelled, as context.Cause gives it. The other cause is [ErrLeaseLost].
var (
	ErrCancelRequested = errors.New("the task was asked to cancel")
	ErrTimedOut        = errors.New("the attempt passed its timeout")
	ErrStopped         = errors.New("the worker is stopping")
)

// holding keeps one lease alive, and cancels its handler as soon as the lease cannot be trusted.
// It counts on this process's own clock, from moments that are sure to precede the node's.
type holding struct {
	send   func(*report)
	cancel context.CancelCauseFunc
	// heartbeat returns the report that renews the lease.
	heartbeat func() []byte

	mu           sync.Mutex
	timer        *time.Timer
	trustedUntil time.Time
	// renewing is set while a heartbeat is under way, and again if another should follow it at once.
	renewing, again, over bool
}

// trust notes that the lease holds for validFor from since, and plans its renewal. The caller holds mu.
func (h *holding) trust(since time.Time, validFor Duration) {
	h.trustedUntil = since.Add(time.Duration(validFor))
	renewIn := time.Until(since.Add(time.Duration(validFor) / 3))
	if h.timer == nil {
		h.timer = time.AfterFunc(renewIn, h.tick)
	} else {
		h.timer.Reset(renewIn)
	}
}

func (h *holding) tick() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if left := time.Until(h.trustedUntil); left <= 0 {
		// Renewing goes on: for as long as the handler runs, nobody else should get its key.
		h.cancel(ErrLeaseLost)
	} else if !h.over {
		h.timer.Reset(left)
	}
	if !h.renewing {
		h.startRenewal()
	}
}

// renew sends a heartbeat now, or right after the one that is under way.
func (h *holding) renew() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.again = h.renewing; !h.again {
		h.startRenewal()
	}
}

func (h *holding) startRenewal() {
	if h.over {
		return
	}
	h.renewing, h.again = true, false
	h.send(&report{data: h.heartbeat(), answered: func(answer Answer, sentAt time.Time) {
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.renewing = false; h.over {
			return
		}
		if answer.Renewal == nil {
			h.over = true
			h.cancel(ErrLeaseLost)
			return
		}
		if h.trust(sentAt, answer.Renewal.ValidFor); answer.Renewal.CancelRequested {
			h.cancel(ErrCancelRequested)
		}
		if h.again {
			h.startRenewal()
		}
	}})
}

// end stops renewing.
func (h *holding) end() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.over = true
	h.timer.Stop()
	h.cancel(nil)
}
