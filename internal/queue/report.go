package queue

import (
	"cmp"
	"time"

	"github.com/orbit-tasks/orbit"
)

// Report is a worker's heartbeat, or its account of how an attempt ended.
type Report struct {
	Receipt Receipt
	given   orbit.Report
	success success
	// WantTask asks for Task in the reply.
	WantTask bool

	Answer orbit.Answer
	Task   Task
}

// NewReport checks a report from the named credential.
func NewReport(given orbit.Report, by string) (*Report, *orbit.Error) {
	report := &Report{given: given}
	var receipt string
	var kinds int
	var err *orbit.Error
	if r := given.Heartbeat; r != nil {
		receipt, kinds = r.Receipt, kinds+1
		err = cmp.Or(checkValue("progress", r.Progress, orbit.MaxProgressBytes), checkValue("checkpoint", r.Checkpoint, orbit.MaxValueBytes))
	}
	if r := given.Complete; r != nil {
		receipt, kinds = r.Receipt, kinds+1
		report.success, err = newSuccess(&r.Success, by)
	}
	if r := given.Fail; r != nil {
		receipt, kinds, err = r.Receipt, kinds+1, checkDelay("retry_after", r.RetryAfter)
		r.Error = clip(cmp.Or(r.Error, "the worker gave no reason"))
	}
	if r := given.Release; r != nil {
		receipt, kinds, err = r.Receipt, kinds+1, checkDelay("delay", &r.Delay)
	}
	if kinds != 1 {
		return nil, orbit.CodeInvalid.Errorf("a report needs exactly one of heartbeat, complete, fail and release")
	}
	if err == nil {
		report.Receipt, err = ParseReceipt(receipt)
	}
	return report, err
}

// Reports applies reports in order.
type Reports []*Report

// Weight implements Command.
func (c Reports) Weight() (items, bytes int) {
	for _, report := range c {
		n, size := report.success.weight()
		if heartbeat := report.given.Heartbeat; heartbeat != nil {
			size = len(heartbeat.Progress) + len(heartbeat.Checkpoint)
		}
		items, bytes = items+n, bytes+size
	}
	return items, bytes
}

func (c Reports) announce(s *State) {
	for _, report := range c {
		s.tasks.items.announce(report.Receipt.Seq)
		s.specs.announce(report.Receipt.Seq)
		s.announceDrafts(report.success.followUps)
	}
}

func (c Reports) apply(s *State) {
	for _, report := range c {
		report.announceRest(s)
	}
	for _, report := range c {
		report.Answer = orbit.Answer{}
		if item := s.tasks.items.get(report.Receipt.Seq); item.leasedWith(report.Receipt.Fence) {
			report.applyTo(s, item)
		} else {
			report.Answer.Error = report.judgeStale(s)
		}
		if report.WantTask && report.Answer.Error == nil {
			report.Task = s.task(report.Receipt.Seq)
		}
	}
}

// announceRest names the rows that only the item can tell.
func (r *Report) announceRest(s *State) {
	item := s.tasks.items.get(r.Receipt.Seq)
	switch {
	case !item.leasedWith(r.Receipt.Fence):
		s.entries.announce(r.Receipt.Fence)
		s.endings.announce(r.Receipt.Seq)
	case r.savesProgress() && item.HasProgress:
		s.progress.announce(item.Seq)
	case r.given.Heartbeat == nil && item.Key != "":
		s.tasks.announceLine(item.Key)
		if len(r.success.keyState) > 0 {
			s.keyStates.announce(item.Key)
		}
	}
}

func (r *Report) savesProgress() bool {
	return r.given.Heartbeat != nil && len(r.given.Heartbeat.Progress)+len(r.given.Heartbeat.Checkpoint) > 0
}

func (r *Report) applyTo(s *State, item *Item) {
	switch {
	case r.given.Heartbeat != nil:
		if r.savesProgress() {
			s.saveProgress(item, r.given.Heartbeat)
		}
		s.tasks.move(item, LeaseLane, s.leaseEnd(item, item.Fence))
		r.Answer.Renewal = &orbit.Renewal{ExpiresAt: Time(item.Rank), ValidFor: s.Settings.Lease, CancelRequested: item.CancelRequested}
	case r.given.Complete != nil:
		r.Answer.Error = s.succeed(item, &r.success)
	case r.given.Fail != nil:
		failure := r.given.Fail
		delay := backoff(item.Attempt-item.Excused, item.Fence, time.Hour)
		assign((*orbit.Duration)(&delay), failure.RetryAfter)
		item.Error, item.Bounces = failure.Error, 0
		s.recordAttempt(item, r.kind(), failure.Error)
		if failure.Unknown {
			s.lose(item, !failure.Permanent, delay)
		} else {
			s.fail(item, !failure.Permanent, delay)
		}
	default:
		s.release(item, r.given.Release)
	}
}

// kind is the history entry that the report makes, if any.
func (r *Report) kind() Kind {
	switch {
	case r.given.Release != nil:
		return KindReleased
	case r.given.Fail == nil:
		return ""
	case r.given.Fail.Unknown:
		return KindUnknown
	default:
		return KindFailed
	}
}

// judgeStale answers a report on a lease that is over. A repeat of the report that ended it
// succeeds again. Anything else changes nothing, though a late outcome is kept as evidence.
func (r *Report) judgeStale(s *State) *orbit.Error {
	entry := s.entries.get(r.Receipt.Fence)
	switch {
	case entry == nil || entry.TaskSeq != r.Receipt.Seq:
		ending := s.endings.get(r.Receipt.Seq)
		if r.given.Complete != nil && ending != nil && ending.State == orbit.StateSucceeded && ending.Fence == r.Receipt.Fence {
			return nil
		}
	case entry.Kind == r.kind():
		return nil
	case (entry.Kind == KindLost || entry.Kind == KindUnknown) && len(entry.Late) == 0 && r.given.Heartbeat == nil:
		entry.Late = mustEncode(&r.given)
		s.entries.put(entry)
	}
	return orbit.CodeLeaseLost.Errorf("this lease on task %s is over, so the report changed nothing; stop working on it", r.Receipt.TaskID)
}

func (s *State) saveProgress(item *Item, heartbeat *orbit.Heartbeat) {
	saved := Progress{Seq: item.Seq}
	if item.HasProgress {
		saved = *s.progress.get(item.Seq)
	}
	if len(heartbeat.Progress) > 0 {
		saved.Progress = heartbeat.Progress
	}
	if len(heartbeat.Checkpoint) > 0 {
		saved.Checkpoint = heartbeat.Checkpoint
	}
	item.HasProgress = true
	s.noteSize(len(saved.Progress) + len(saved.Checkpoint))
	s.progress.put(&saved)
}

func (s *State) release(item *Item, release *orbit.Release) {
	delay, text := time.Duration(release.Delay), ""
	if release.NoHandler {
		item.Bounces++
		delay, text = backoff(item.Bounces, item.Fence, time.Minute), "the worker has no handler for this type"
	} else {
		item.Bounces = 0
	}
	s.recordAttempt(item, KindReleased, text)
	if item.CancelRequested {
		s.endCancelled(item)
	} else {
		s.tasks.handBack(item, delay)
	}
}
