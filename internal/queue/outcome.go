package queue

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/jsonx"
)

// success is a checked orbit.Success.
type success struct {
	result, keyState json.RawMessage
	by               string
	followUps        []*Draft
	// forwards are the follow-ups for other queues.
	forwards []orbit.TaskRequest
}

func newSuccess(given *orbit.Success, by Author) (success, *orbit.Error) {
	checked := success{result: given.Result, keyState: given.KeyState, by: by.Name}
	if err := cmp.Or(CheckCount("follow_ups", len(given.FollowUps)), CheckLinks(given.FollowUps)); err != nil {
		return checked, err
	}
	for i, request := range given.FollowUps {
		draft, err := NewDraft(&request, by.Name)
		switch {
		case err != nil:
		case request.Queue == "" || RefOf(by.App, request.Queue).ID == by.Queue:
			checked.followUps = append(checked.followUps, draft)
		case len(request.After) > 0:
			err = orbit.CodeInvalid.Errorf("a follow-up for another queue cannot have after")
		default:
			checked.forwards, err = append(checked.forwards, request), CheckName("queue", request.Queue)
		}
		if err != nil {
			return checked, err.Within(fmt.Sprintf("follow_ups[%d]", i))
		}
	}
	err := cmp.Or(
		admitValue("result", &checked.result, orbit.MaxValueBytes),
		admitValue("key_state", &checked.keyState, orbit.MaxValueBytes),
	)
	return checked, err
}

// Author is the credential that reports or acts on a task, and the id of the task's queue.
type Author struct {
	App, Name string
	Queue     int64
}

func (c *success) weight() (items, bytes int) {
	items, bytes = draftWeight(c.followUps)
	for i := range c.forwards {
		bytes += len(c.forwards[i].Payload)
	}
	return 1 + items + len(c.forwards), bytes + len(c.result) + len(c.keyState)
}

// succeed commits a task's result, key state, follow-ups and event together, or refuses them all.
func (s *State) succeed(item *Item, with *success) *orbit.Error {
	if len(with.keyState) > 0 && !jsonx.IsNull(with.keyState) && item.Key == "" {
		return orbit.CodeInvalid.Errorf("key_state was given, but the task has no serial_key to keep it under")
	}
	if err := s.checkTogether("follow_ups", with.followUps, regardless); err != nil {
		return err
	}
	switch {
	case len(with.keyState) == 0 || item.Key == "":
	case jsonx.IsNull(with.keyState):
		s.setKeyState(item.Key, nil)
	default:
		s.setKeyState(item.Key, with.keyState)
	}
	item.Error = ""
	s.end(item, orbit.StateSucceeded, with.result)
	if len(with.followUps) > 0 {
		s.admitAll(with.followUps, regardless) // checkTogether has ruled out a refusal.
	}
	for _, request := range with.forwards {
		s.recordForward(request, with.by)
	}
	return nil
}

// announceEnd prepares for a task's ending. Its head must have been announced.
func (s *State) announceEnd(item *Item) {
	s.announceMoves(item)
	options := &s.head(item.Seq).Options
	if s.uniques.announceLine(options.UniqueKey); options.Deadline != 0 {
		s.deadlines.items.announce(item.Seq)
	}
}

// end gives a task its final state. The item's Error is the reason.
func (s *State) end(item *Item, state orbit.State, result []byte) {
	spec := s.head(item.Seq)
	s.tasks.finish(item)
	s.clearTrouble(item)
	s.freeUniqueKey(spec)
	s.clearDeadline(spec)
	event := s.publish(item, state, result)
	event.Ending, event.Bytes = state, event.Bytes+item.Size
	s.endings.put(event)
	s.countEnded(state, 1)
	s.startCascade(item, event)
	s.specs.forget(item.Seq)
}

func (s *State) cancelPending(item *Item, reason string) {
	item.Error = reason
	s.end(item, orbit.StateCancelled, nil)
}

func (s *State) hasAttemptsLeft(item *Item) bool {
	return item.Attempt-item.Excused < s.head(item.Seq).MaxAttempts
}

// fail follows an attempt that is known to have failed.
func (s *State) fail(item *Item, mayRetry bool, delay time.Duration) {
	s.Totals.FailedAttempts++
	switch {
	case item.CancelRequested:
		s.endCancelled(item)
	case mayRetry && s.hasAttemptsLeft(item):
		s.tasks.retry(item, delay)
	default:
		s.end(item, orbit.StateFailed, nil)
	}
}

// lose follows an attempt whose outcome is unknown. It never ends the task.
func (s *State) lose(item *Item, mayRetry bool, delay time.Duration) {
	s.Totals.LostAttempts++
	if mayRetry && !item.CancelRequested && !s.head(item.Seq).ReviewOnLost && s.hasAttemptsLeft(item) {
		s.tasks.retry(item, delay)
		return
	}
	s.tasks.hold(item)
	s.publish(item, orbit.StateNeedsReview, nil)
}

func (s *State) expireLeases(steady time.Duration) {
	expired := s.tasks.expired(steady, time.Duration(s.Settings.Lease))
	for _, item := range expired {
		s.announceHead(item.Seq)
		s.announceMoves(item)
	}
	for _, item := range expired {
		item.Error = fmt.Sprintf("the lease of worker %q ran out with no report, so the outcome of attempt %d is unknown", item.Worker, item.Attempt)
		if timeout := s.head(item.Seq).Timeout; s.now >= item.Fence+timeout {
			item.Error = fmt.Sprintf("timeout of %s passed: %s", duration(timeout), item.Error)
		}
		s.recordAttempt(item, KindLost, item.Error)
		s.lose(item, true, 0)
	}
}
