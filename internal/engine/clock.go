package engine

import (
	"sync/atomic"
	"time"
)

const (
	// A reading is used only if it took at most readingPrecision, and for readingLife after that.
	readingPrecision = 5 * time.Millisecond
	readingLife      = time.Second
)

// clock carries the database's time forward from a poll, so that a turn need not ask for it first.
// It counts elapsed time only, and never looks at this machine's date.
type clock struct{ last atomic.Pointer[reading] }

type reading struct {
	now             int64
	asked, answered time.Time
}

func (c *clock) note(now int64, asked time.Time) {
	if answered := time.Now(); answered.Sub(asked) <= readingPrecision {
		c.last.Store(&reading{now, asked, answered})
	}
}

// estimate returns a time that the database's clock has reached, and a moment at which it had not passed that.
func (c *clock) estimate() (now int64, before time.Time, known bool) {
	last := c.last.Load()
	if last == nil {
		return 0, before, false
	}
	elapsed := time.Since(last.answered)
	return last.now + elapsed.Microseconds(), last.asked.Add(elapsed), elapsed < readingLife
}
