package history

import (
	"slices"
	"time"
)

// period is a time during which something counts against a limit.
type period struct{ from, until time.Time }

// peak is the largest number of periods that overlap.
func peak(periods []period) (most int) {
	var starts, ends []time.Time
	for _, p := range periods {
		if starts = append(starts, p.from); !p.until.IsZero() {
			ends = append(ends, p.until)
		}
	}
	slices.SortFunc(starts, time.Time.Compare)
	slices.SortFunc(ends, time.Time.Compare)
	over := 0
	for i, start := range starts {
		for over < len(ends) && !ends[over].After(start) {
			over++
		}
		most = max(most, i+1-over)
	}
	return most
}

// stampSlack allows for the leases of one commit being stamped some microseconds after its clock was read.
const stampSlack = time.Millisecond

func (r *run) limitsAreExact() {
	var running, starts, unfinished []period
	for _, task := range r.Tasks {
		if task.Queue != Limited {
			continue
		}
		unfinished = append(unfinished, period{task.Created, task.Ended})
		for _, attempt := range task.Attempts {
			running = append(running, period{attempt.Began, attempt.Ended})
			starts = append(starts, period{attempt.Began, attempt.Began.Add(RatePer - stampSlack)})
		}
	}
	if most := peak(running); most > MaxRunning {
		r.violate("%d tasks ran at once; the limit is %d", most, MaxRunning)
	}
	if most := peak(starts); most > RateCount {
		r.violate("%d tasks started within %s; the limit is %d", most, RatePer, RateCount)
	}
	if most := peak(unfinished); most > MaxUnfinished {
		r.violate("%d tasks were unfinished at once; the quota is %d", most, MaxUnfinished)
	}
}

func (r *run) oneTickOneTask() {
	var ticks []time.Time
	for _, task := range r.Tasks {
		if task.Type == Tick {
			ticks = append(ticks, task.ScheduledFor)
		}
	}
	slices.SortFunc(ticks, time.Time.Compare)
	missing := 0
	for i := 1; i < len(ticks); i++ {
		gap := ticks[i].Sub(ticks[i-1])
		if gap == 0 || gap%TickEvery != 0 {
			r.violate("the ticks at %s and %s both made a task", ticks[i-1], ticks[i])
		}
		missing += max(int(gap/TickEvery)-1, 0)
	}
	if missing > r.SkippedTicks {
		r.violate("%d ticks made no task, and %d were recorded as skipped", missing, r.SkippedTicks)
	}
}
