package queue

import (
	"cmp"
	"fmt"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/jsonx"
)

// success is a checked orbit.Success.
type success struct {
	result, keyState []byte
	followUps        []*Draft
}

func newSuccess(given *orbit.Success, by string) (success, *orbit.Error) {
	checked := success{result: given.Result, keyState: given.KeyState}
	if err := CheckCount("follow_ups", len(given.FollowUps)); err != nil {
		return checked, err
	}
	for i := range given.FollowUps {
		draft, err := NewDraft(&given.FollowUps[i], by)
		if err != nil {
			return checked, err.Within(fmt.Sprintf("follow_ups[%d]", i))
		}
		checked.followUps = append(checked.followUps, draft)
	}
	return checked, cmp.Or(
		checkValue("result", given.Result, orbit.MaxValueBytes),
		checkValue("key_state", given.KeyState, orbit.MaxValueBytes),
	)
}

func (c *success) weight() (items, bytes int) {
	return 1 + len(c.followUps), len(c.result) + len(c.keyState) + draftBytes(c.followUps)
}

// succeed commits a task's result, key state, follow-ups and event together, or refuses them all.
func (s *State) succeed(item *Item, with *success) *orbit.Error {
	if len(with.keyState) > 0 && !jsonx.IsNull(with.keyState) && item.Key == "" {
		return orbit.CodeInvalid.Errorf("key_state was given, but the task has no serial_key to keep it under")
	}
	if err := s.checkTogether("follow_ups", with.followUps); err != nil {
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
	for _, draft := range with.followUps {
		_, _, _ = s.admit(draft) // checkTogether has ruled out a refusal.
	}
	return nil
}

// end gives a task its final state. The item's Error is the reason.
func (s *State) end(item *Item, state orbit.State, result []byte) {
	s.tasks.finish(item)
	event := s.publish(item, state, result)
	event.Ending = state
	s.endings.put(event)
	s.countEnded(state, 1)
	s.specs.forget(item.Seq)
}

func (s *State) hasAttemptsLeft(item *Item) bool {
	return item.Attempt-item.Excused < s.specs.get(item.Seq).MaxAttempts
}

// fail follows an attempt that is known to have failed.
func (s *State) fail(item *Item, mayRetry bool, delay time.Duration) {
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
	if mayRetry && !item.CancelRequested && !s.specs.get(item.Seq).ReviewOnLost && s.hasAttemptsLeft(item) {
		s.tasks.retry(item, delay)
		return
	}
	s.tasks.hold(item)
	s.publish(item, orbit.StateNeedsReview, nil)
}

func (s *State) expireLeases(steady time.Duration) {
	expired := s.tasks.expired(steady, time.Duration(s.Settings.Lease))
	expired = expired[:min(len(expired), s.SafeCount())]
	for _, item := range expired {
		s.specs.announce(item.Seq)
	}
	for _, item := range expired {
		item.Error = fmt.Sprintf("the lease of worker %q ran out with no report, so the outcome of attempt %d is unknown", item.Worker, item.Attempt)
		if timeout := s.specs.get(item.Seq).Timeout; s.now >= item.Fence+timeout {
			item.Error = fmt.Sprintf("timeout of %s passed: %s", duration(timeout), item.Error)
		}
		s.recordAttempt(item, KindLost, item.Error)
		s.lose(item, true, 0)
	}
}
