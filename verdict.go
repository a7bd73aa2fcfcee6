package orbit

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// verdict is a handler's error, with what should follow it.
type verdict struct {
	error
	permanent, unknown, snooze bool
	delay                      *Duration
}

func (v *verdict) Unwrap() error { return v.error }

// judge wraps err in a verdict that keeps what an inner one says.
func judge(err error, change func(*verdict)) error {
	if err == nil {
		return nil
	}
	var v verdict
	if inner, ok := errors.AsType[*verdict](err); ok {
		v = *inner
	}
	v.error = err
	change(&v)
	return &v
}

// Permanent marks a handler's error as one that no retry will cure.
func Permanent(err error) error { return judge(err, func(v *verdict) { v.permanent = true }) }

// Unknown marks a handler's error as leaving open whether the task had its effect, as after a
// payment call that timed out. The attempt counts as lost: see [LostPolicy].
func Unknown(err error) error { return judge(err, func(v *verdict) { v.unknown = true }) }

// RetryAfter replaces the backoff that follows a handler's error.
func RetryAfter(delay time.Duration, err error) error {
	return judge(err, func(v *verdict) { v.delay = new(Duration(max(delay, 0))) })
}

// Snooze is a handler's error that hands the task back for a while without using up an attempt.
func Snooze(delay time.Duration) error {
	return &verdict{error: errors.New("snoozed"), snooze: true, delay: new(Duration(max(delay, 0)))}
}

// errorText is an error as Orbit can store it.
func errorText(err error) string {
	text := fmt.Sprint(err) // It survives a nil pointer in err.
	return strings.ToValidUTF8(text[:min(len(text), 2*MaxTextBytes)], "\uFFFD")
}

// outcome is the report on a handler that returned err, and whose context ended for cause, if it did.
func (a *Attempt) outcome(err, cause error) Report {
	if err == nil {
		return Report{Complete: &Completion{Receipt: a.receipt, Success: a.success}}
	}
	failure := &Failure{Receipt: a.receipt}
	review := a.Task.OnLost == LostReview
	said, explicit := errors.AsType[*verdict](err)
	_, crashed := errors.AsType[panicked](err)
	switch {
	case explicit && said.snooze:
		return Report{Release: &Release{Receipt: a.receipt, Delay: *said.delay}}
	case explicit:
		failure.Permanent, failure.Unknown, failure.RetryAfter = said.permanent, said.unknown, said.delay
	case crashed:
		failure.Unknown = review
	case !review && (errors.Is(cause, ErrStopped) || errors.Is(cause, ErrLeaseLost)):
		return Report{Release: &Release{Receipt: a.receipt}}
	case errors.Is(cause, ErrTimedOut):
		failure.Unknown, err = review, fmt.Errorf("timeout of %s passed: %w", a.Task.Timeout, err)
	case cause != nil:
		failure.Unknown, err = review, fmt.Errorf("%w: %w", cause, err)
	}
	failure.Error = errorText(err)
	return Report{Fail: failure}
}
