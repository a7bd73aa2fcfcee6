package queue

import (
	"cmp"
	"time"

	"github.com/orbit-tasks/orbit"
)

// Account is an app's quota, read under the app's lock, and what its other queues use.
type Account struct {
	Quota   orbit.Quota
	Submits Window
	Others  orbit.Usage
	// Starved counts the other queues that have just been denied even one running task.
	Starved int64
}

const (
	// quotaRecheck is how soon a queue looks again after the app's running tasks were used up.
	quotaRecheck = 100 * time.Millisecond
	// StarvedFor is for how long a denial makes the other queues leave room.
	StarvedFor = time.Second
)

// ChangeQuota checks an update, and returns the quota that it gives.
func ChangeQuota(quota orbit.Quota, update orbit.QuotaUpdate) (orbit.Quota, *orbit.Error) {
	check := func(field string, bound *int64) *orbit.Error {
		if bound != nil && *bound < 0 {
			return orbit.CodeInvalid.Errorf("quota.%s is %d; it must be 0 for no bound, or more, like 1000", field, *bound)
		}
		return nil
	}
	assign(&quota.MaxUnfinished, update.MaxUnfinished)
	assign(&quota.MaxRunning, update.MaxRunning)
	assign(&quota.SubmitRate, update.SubmitRate)
	assign(&quota.MaxBytes, update.MaxBytes)
	return quota, cmp.Or(check("max_unfinished", update.MaxUnfinished), check("max_running", update.MaxRunning),
		check("max_bytes", update.MaxBytes), checkRate("quota.submit_rate", update.SubmitRate))
}

// AddUsage adds what the queue uses.
func (h *Header) AddUsage(usage *orbit.Usage) {
	usage.Unfinished, usage.Running, usage.Bytes = usage.Unfinished+h.Tasks.total(), usage.Running+h.Tasks.Leased, usage.Bytes+h.StoredBytes
}

// account returns the app's account, or nil if it has no quota. Only turns that need it take its lock.
func (s *State) account() *Account {
	if s.metered && s.lockedAccount == nil {
		s.lockedAccount = must(s.source.Account(s.App, s.now))
	}
	return s.lockedAccount
}

// overQuota says why the app cannot have more unfinished tasks, submits and bytes.
func (s *State) overQuota(more orbit.Usage) *orbit.Error {
	account := s.account()
	if account == nil {
		return nil
	}
	quota, used := account.Quota, account.Others
	s.AddUsage(&used)
	exceeds := func(bound, used, more int64) bool { return bound > 0 && more > 0 && used+more > bound }
	var refusal *orbit.Error
	switch {
	case exceeds(quota.MaxUnfinished, used.Unfinished, more.Unfinished):
		refusal = orbit.CodeQuotaExceeded.Errorf("app %q has %d unfinished tasks, and its max_unfinished is %d; wait for some to end", s.App, used.Unfinished, quota.MaxUnfinished)
	case exceeds(quota.MaxBytes, used.Bytes, more.Bytes):
		refusal = orbit.CodeQuotaExceeded.Errorf("app %q stores %d bytes, and %d more would pass its max_bytes of %d; shorten the retention or raise the quota", s.App, used.Bytes, more.Bytes, quota.MaxBytes)
	case more.Submits > account.Submits.room(quota.SubmitRate, s.now):
		refusal = orbit.CodeQuotaExceeded.Errorf("app %q may submit %d tasks per %s, by its submit_rate; slow down", s.App, quota.SubmitRate.Count, quota.SubmitRate.Per)
		refusal.RetryAfter = duration(account.Submits.roomAt(quota.SubmitRate, s.now, more.Submits) - s.now)
	default:
		return nil
	}
	refusal.RetryAfter = cmp.Or(refusal.RetryAfter, orbit.Duration(time.Second))
	return refusal
}

func (s *State) countSubmit() {
	s.Totals.Submitted++
	if account := s.account(); account != nil && account.Quota.SubmitRate.Count > 0 {
		account.Submits = account.Submits.with(account.Quota.SubmitRate, s.now, s.Tick, 1)
		s.changes.Account = account
	}
}

// appRoom is how many more tasks the app may run in this queue. A queue leaves room for others that
// are starved, or it would pass each slot that it frees straight on to itself.
func (s *State) appRoom() int64 {
	account := s.account()
	if account == nil || account.Quota.MaxRunning == 0 {
		return Never
	}
	room := account.Quota.MaxRunning - account.Others.Running - s.Tasks.Leased
	if s.now-s.StarvedAt > StarvedFor.Microseconds() {
		room -= account.Starved
	}
	return max(room, 0)
}
