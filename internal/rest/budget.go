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

func (b *Budget) refuse() error {
	b.Refused.Add(1)
	return errNoRoom
}

// Share is the part of a budget that one request or message holds.
type Share struct {
	Budget *Budget
	held   int64
}

// take adds bytes unless others have used the budget up. Its own do not count, or a body above the limit could never arrive.
func (s *Share) take(bytes int64) bool {
	for {
		used := s.Budget.Used.Load()
		if used-s.held >= cmp.Or(s.Budget.Limit, DefaultBudget) {
			return false
		}
		if s.Budget.Used.CompareAndSwap(used, used+bytes) {
			s.held += bytes
			return true
		}
	}
}

// Try takes bytes that are in memory already, or says at once why they must be dropped.
func (s *Share) Try(bytes int) error {
	if bytes > smallBytes && !s.take(int64(bytes)) {
		return s.Budget.refuse()
	}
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
	for waited := time.Duration(0); !s.take(bytes); waited += pause {
		if waited >= roomPatience || ctx.Err() != nil {
			return s.Budget.refuse()
		}
		time.Sleep(pause)
	}
	return nil
}

// Release gives back all that was taken.
func (s *Share) Release() {
	if s.held > 0 {
		s.Budget.Used.Add(-s.held)
		s.held = 0
	}
}

// Meter returns a reader that takes from the share as a body or message of unknown length arrives.
func (s *Share) Meter(ctx context.Context, r io.Reader) io.Reader {
	return &metered{from: r, ctx: ctx, share: s}
}

type metered struct {
	from      io.Reader
	ctx       context.Context
	share     *Share
	uncounted int64
}

func (m *metered) Read(p []byte) (int, error) {
	count, err := m.from.Read(p)
	if m.uncounted += int64(count); m.uncounted > smallBytes {
		err, m.uncounted = cmp.Or(m.share.wait(m.ctx, m.uncounted), err), 0
	}
	return count, err
}
