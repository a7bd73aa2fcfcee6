package queue

import (
	"cmp"
	"maps"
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
	// unsent is the lease, if this hands back one that was never sent. Its commit may have failed, and
	// another node may have given out the same fence.
	unsent *Item

	Answer orbit.Answer
	Task   Task
}

// NewReport checks a report from the named credential.
func NewReport(given orbit.Report, by Author) (*Report, *orbit.Error) {
	report := &Report{given: given}
	var receipt string
	var kinds int
	var err *orbit.Error
	if r := given.Heartbeat; r != nil {
		receipt, kinds = r.Receipt, kinds+1
		err = cmp.Or(admitValue("progress", &r.Progress, orbit.MaxProgressBytes), admitValue("checkpoint", &r.Checkpoint, orbit.MaxValueBytes))
		for name, result := range r.Steps {
			err = cmp.Or(err, admitValue("steps", &result, orbit.MaxValueBytes))
			r.Steps[name] = result
		}
	}
	if r := given.Complete; r != nil {
		receipt, kinds = r.Receipt, kinds+1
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
	if by.Queue = report.Receipt.Queue; err == nil && given.Complete != nil {
		report.success, err = newSuccess(&given.Complete.Success, by)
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
			size = savedBytes(heartbeat)
		}
		items, bytes = items+n, bytes+size
	}
	return items, bytes
}

func (c Reports) announce(s *State) {
	for _, report := range c {
		s.tasks.items.announce(report.Receipt.Seq)
		if s.announceHead(report.Receipt.Seq); report.WantTask {
			s.specs.announce(report.Receipt.Seq)
		}
		s.announceDrafts(report.success.followUps)
	}
}

func (c Reports) apply(s *State) {
	for _, report := range c {
		if head := s.lent[report.Receipt.Seq]; head != nil && s.tasks.items.get(head.Seq) != nil {
			s.heads.adopt(head)
		}
		if report.given.Heartbeat == nil {
			delete(s.lent, report.Receipt.Seq)
		}
	}
	for _, report := range c {
		report.announceRest(s)
	}
	for _, report := range c {
		report.Answer = orbit.Answer{}
		if item := s.tasks.items.get(report.Receipt.Seq); item.leasedWith(report.Receipt.Fence) && item.isSameLease(report.unsent) {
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
		s.endingHeads.announce(r.Receipt.Seq)
	case r.savesProgress() && item.HasProgress:
		s.progress.announce(item.Seq)
	case r.given.Heartbeat == nil:
		if s.announceEnd(item); len(r.success.keyState) > 0 {
			s.keyStates.announce(item.Key)
		}
	}
}

func (r *Report) savesProgress() bool {
	return r.given.Heartbeat != nil && savedBytes(r.given.Heartbeat) > 0
}

func savedBytes(heartbeat *orbit.Heartbeat) int {
	return len(heartbeat.Progress) + len(heartbeat.Checkpoint) + stepBytes(heartbeat.Steps)
}

func (r *Report) applyTo(s *State, item *Item) {
	switch {
	case r.given.Heartbeat != nil:
		if r.savesProgress() {
			if r.Answer.Error = s.saveProgress(item, r.given.Heartbeat); r.Answer.Error != nil {
				return
			}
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
		ending := s.endingHead(r.Receipt.Seq)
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

func (s *State) saveProgress(item *Item, heartbeat *orbit.Heartbeat) *orbit.Error {
	saved := Progress{Seq: item.Seq}
	if item.HasProgress {
		saved = *s.progress.get(item.Seq)
	}
	before := saved.size()
	if len(heartbeat.Progress) > 0 {
		saved.Progress = heartbeat.Progress
	}
	if len(heartbeat.Checkpoint) > 0 {
		saved.Checkpoint = heartbeat.Checkpoint
	}
	if len(heartbeat.Steps) > 0 {
		steps := maps.Collect(maps.All(saved.Steps))
		if maps.Copy(steps, heartbeat.Steps); stepBytes(steps) > orbit.MaxValueBytes {
			return orbit.CodeTooLarge.Errorf("the results of the task's steps would be %d bytes together; the limit is %d", stepBytes(steps), orbit.MaxValueBytes)
		}
		saved.Steps = steps
	}
	growth := int64(saved.size() - before)
	item.HasProgress, item.Size, s.StoredBytes = true, item.Size+growth, s.StoredBytes+growth
	s.noteSize(saved.size())
	s.progress.put(&saved)
	return nil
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
		s.cancelIfLate(item)
	}
}
