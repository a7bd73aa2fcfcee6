package rest

import (
	"cmp"
	"context"
	"io"
	"sync/atomic"
	"time"

	"github.com/orbit-tasks/orbit"
)

const (
	// DefaultBudget is the limit of a Budget that has none.
	DefaultBudget = 128 << 20
	// smallBytes is what a request or reply may hold uncounted, so that heartbeats pass any overload.
	// The limit on connections bounds their sum.
	smallBytes = 16 << 10
	// roomPatience is how long a request waits for room before it is refused.
	roomPatience = time.Second
)

var errNoRoom = orbit.CodeUnavailable.Errorf("the node is busy with other large requests, and nothing was stored; try again")

// Budget bounds the bytes of the large requests and replies that are in flight. It admits any
// request while it is not used up, so that small ones cannot starve large ones.
type Budget struct {
	Limit int64
	// Used is the bytes in flight. Refused counts the requests that found no room.
	Used, Refused atomic.Int64
}

func (b *Budget) take(bytes int64) bool {
	for {
		used := b.Used.Load()
		if used >= cmp.Or(b.Limit, DefaultBudget) {
			return false
		}
		if b.Used.CompareAndSwap(used, used+bytes) {
			return true
		}
	}
}

func (b *Budget) refuse() error {
	b.Refused.Add(1)
	return errNoRoom
}

// Share is the part of a budget that one request or message holds.
type Share struct {
	Budget *Budget
	held   int64
}

// Try takes bytes that are in memory already, or says at once why they must be dropped.
func (s *Share) Try(bytes int) error {
	if bytes <= smallBytes {
		return nil
	}
	if !s.Budget.take(int64(bytes)) {
		return s.Budget.refuse()
	}
	s.held += int64(bytes)
	return nil
}

// Force takes bytes that cannot be dropped, as of the reply to a change.
func (s *Share) Force(bytes int) {
	if bytes > smallBytes {
		s.held += int64(bytes)
		s.Budget.Used.Add(int64(bytes))
	}
}

// Take takes bytes once there is room, or says after a short while that there is none.
func (s *Share) Take(ctx context.Context, bytes int64) error {
	if bytes <= smallBytes {
		return nil
	}
	return s.wait(ctx, bytes)
}

func (s *Share) wait(ctx context.Context, bytes int64) error {
	const pause = 10 * time.Millisecond
	for waited := time.Duration(0); !s.Budget.take(bytes); waited += pause {
		if waited >= roomPatience || ctx.Err() != nil {
			return s.Budget.refuse()
		}
		time.Sleep(pause)
	}
	s.held += bytes
	return nil
}

// Release gives back all that was taken.
func (s *Share) Release() {
	if s.held > 0 {
		s.Budget.Used.Add(-s.held)
		s.held = 0
	}
}

// meteredBody takes from a share as a body of unknown length arrives.
type meteredBody struct {
	io.ReadCloser
	share     *Share
	uncounted int
}

func (m *meteredBody) Read(p []byte) (int, error) {
	count, err := m.ReadCloser.Read(p)
	if m.uncounted += count; m.uncounted > smallBytes {
		err, m.uncounted = cmp.Or(m.share.Try(m.uncounted), err), 0
	}
	return count, err
}
