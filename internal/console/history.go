package console

import (
	"context"
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/orbit-tasks/orbit"
)

const (
	sampleEvery = 10 * time.Second
	historySpan = time.Hour
)

// reading is what the charts need of one or more queues at a moment.
type reading struct {
	at time.Time
	figures
}

type figures struct {
	submitted, succeeded, failed, failedAttempts, firstStarts, waitedMicros, pending, running int64
	// readySince is in Unix microseconds, or 0 if no task is ready.
	readySince int64
}

func figuresOf(q *orbit.QueueInfo) figures {
	f := figures{
		submitted: q.Totals.Submitted, succeeded: q.Totals.Succeeded, failed: q.Totals.Failed,
		failedAttempts: q.Totals.FailedAttempts + q.Totals.LostAttempts,
		firstStarts:    q.Totals.FirstStarts, waitedMicros: q.Totals.WaitedMicros,
		pending: q.Counts[orbit.StatePending], running: q.Counts[orbit.StateRunning],
	}
	if !q.ReadySince.IsZero() {
		f.readySince = q.ReadySince.UnixMicro()
	}
	return f
}

func (f *figures) add(other figures) {
	f.submitted += other.submitted
	f.succeeded += other.succeeded
	f.failed += other.failed
	f.failedAttempts += other.failedAttempts
	f.firstStarts += other.firstStarts
	f.waitedMicros += other.waitedMicros
	f.pending += other.pending
	f.running += other.running
	if other.readySince != 0 && (f.readySince == 0 || other.readySince < f.readySince) {
		f.readySince = other.readySince
	}
}

type queueKey struct{ app, name string }

// history is the last hour of every queue's figures. They are the cluster's, read from the
// database, so every node draws the same charts for as long as it has been running.
type history struct {
	mu    sync.Mutex
	times []time.Time
	// changes holds a reading only where it differs from the one before, so an idle queue costs one.
	changes map[queueKey][]reading
}

// Record samples the queues for the charts until ctx ends.
func (c *Console) Record(ctx context.Context) {
	for ticks := time.Tick(sampleEvery); ; {
		// During an outage there are no samples, and the charts average over the gap.
		if headers, err := c.service.Store.Queues(ctx, ""); err == nil {
			sample := make(map[queueKey]figures, len(headers))
			for _, header := range headers {
				sample[queueKey{header.App, header.Name}] = figuresOf(new(header.Info()))
			}
			c.history.add(time.Now(), sample)
		}
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
	}
}

func (h *history) add(now time.Time, sample map[queueKey]figures) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.times = append(slices.DeleteFunc(h.times, func(at time.Time) bool { return now.Sub(at) > historySpan }), now)
	changes := make(map[queueKey][]reading, len(sample))
	for key, current := range sample {
		kept := h.changes[key]
		kept = kept[max(inForce(kept, h.times[0]), 0):]
		if len(kept) == 0 || kept[len(kept)-1].figures != current {
			kept = append(kept, reading{now, current})
		}
		changes[key] = kept
	}
	h.changes = changes
}

// inForce is the index of the last reading at or before a time, or -1.
func inForce(readings []reading, at time.Time) int {
	return sort.Search(len(readings), func(i int) bool { return readings[i].at.After(at) }) - 1
}

// read returns the sum of some queues of an app at about steps moments of a window, oldest first.
// The last reading is the queues as they are given.
func (h *history) read(app string, queues []orbit.QueueInfo, now time.Time, window time.Duration, steps int) []reading {
	h.mu.Lock()
	defer h.mu.Unlock()
	var readings []reading
	if len(h.times) > 0 {
		// Steps are fixed to the clock, so that a chart slides and does not change shape on each refresh.
		step := (min(window, now.Sub(h.times[0]))/time.Duration(steps) + sampleEvery - 1).Truncate(sampleEvery)
		for i, at := range h.times {
			startsStep := i == 0 || step <= sampleEvery || !at.Truncate(step).Equal(h.times[i-1].Truncate(step))
			// A very short last step would make a rate of noise.
			if age := now.Sub(at); startsStep && age <= window && (age >= step/2 || i == 0 && age > 0) {
				readings = append(readings, reading{at: at})
			}
		}
	}
	current := reading{at: now}
	for q := range queues {
		changes := h.changes[queueKey{app, queues[q].Name}]
		for i := range readings {
			if found := inForce(changes, readings[i].at); found >= 0 {
				readings[i].add(changes[found].figures)
			}
		}
		current.add(figuresOf(&queues[q]))
	}
	return append(readings, current)
}
