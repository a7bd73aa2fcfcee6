// Package logs keeps a node's log readable under load.
package logs

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

// Each message is written at most burst times in a window.
const burst, window = 100, 10 * time.Second

// Throttle returns a logger that drops a message which repeats too often, apart from those for
// debugging. The next one that is written says how many were dropped.
func Throttle(log *slog.Logger) *slog.Logger {
	return slog.New(throttled{log.Handler(), &tally{messages: map[string]*count{}}})
}

type throttled struct {
	slog.Handler
	*tally
}

// tally stays small because messages are constants.
type tally struct {
	mu       sync.Mutex
	messages map[string]*count
}

type count struct {
	since            time.Time
	written, dropped int
}

func (t *tally) admit(record *slog.Record) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	c := t.messages[record.Message]
	if c == nil || record.Time.Sub(c.since) >= window {
		if c != nil && c.dropped > 0 {
			*record = record.Clone()
			record.AddAttrs(slog.Int("dropped_before", c.dropped))
		}
		c = &count{since: record.Time}
		t.messages[record.Message] = c
	}
	if c.written == burst {
		c.dropped++
		return false
	}
	c.written++
	return true
}

func (t throttled) Handle(ctx context.Context, record slog.Record) error {
	if record.Level > slog.LevelDebug && !t.admit(&record) {
		return nil
	}
	return t.Handler.Handle(ctx, record)
}

func (t throttled) WithAttrs(attrs []slog.Attr) slog.Handler {
	return throttled{t.Handler.WithAttrs(attrs), t.tally}
}

func (t throttled) WithGroup(name string) slog.Handler {
	return throttled{t.Handler.WithGroup(name), t.tally}
}
