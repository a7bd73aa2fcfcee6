package service

import (
	"context"
	"errors"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/auth"
	"github.com/orbit-tasks/orbit/internal/queue"
)

// Revoked returns why the caller's token has stopped working, as soon as it has, or nil when ctx ends.
func (s *Service) Revoked(ctx context.Context, who *auth.Caller) *orbit.Error {
	for tick := time.Tick(confirmEvery); ; {
		if refusal, ok := errors.AsType[*orbit.Error](s.Auth.Confirm(ctx, who)); ok {
			return refusal
		}
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
		}
	}
}

// confirmEvery is how often a stream or a wait checks its token.
const confirmEvery = time.Second

// patience returns a channel that closes when a caller's wait is over, or its token has stopped working.
func (s *Service) patience(who *auth.Caller, wait orbit.Duration) (over <-chan struct{}, release func(), err error) {
	if err := queue.CheckWait(wait); err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithTimeout(s.Serving, time.Duration(wait))
	watch := time.AfterFunc(confirmEvery, func() { _ = s.Revoked(ctx, who); cancel() })
	return ctx.Done(), func() { watch.Stop(); cancel() }, nil
}

// await repeats read whenever the watched task has an event, until it is satisfied or the wait is over.
func (s *Service) await[T any](ctx context.Context, who *auth.Caller, watched queue.TaskID, wait orbit.Duration, read func() (T, bool, error)) (result T, err error) {
	over, release, err := s.patience(who, wait)
	if err != nil {
		return result, err
	}
	defer release()
	changed, stop := s.Engine.Watch(watched)
	defer stop()
	for last := wait == 0; ; {
		result, satisfied, err := read()
		if satisfied || last || err != nil {
			return result, err
		}
		select {
		case <-changed:
		case <-over:
			last = true
		case <-ctx.Done():
			return result, ctx.Err()
		}
	}
}
