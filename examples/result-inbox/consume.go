package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/orbit-tasks/orbit"
)

// consume applies a subscription's events until ctx ends.
func (s *system) consume(ctx context.Context, name string) error {
	subscription := s.queue.Subscription(name)
	info, err := subscription.Info(ctx)
	switch {
	case errors.Is(err, orbit.ErrNotFound):
		return fmt.Errorf(`queue %q has no subscription %q; check both names, or make it with "orbit subscriptions set"`, s.queue.Name(), name)
	case err != nil:
		return err
	case info.Queue != s.queue.Name():
		return fmt.Errorf("subscription %q is of queue %q, not %q", name, info.Queue, s.queue.Name())
	}
	slog.Info("consuming", "queue", info.Queue, "subscription", name, "pending", info.Pending, "paused", info.Paused)

	apply := s.box.Handler(saveResult)
	return subscription.Consume(ctx, func(ctx context.Context, event orbit.Event) error {
		if err := apply(ctx, event); err != nil {
			slog.Warn("not acknowledged", "event", event.ID, "error", err)
			return err
		}
		delivery := orbit.DeliveryOf(ctx)
		slog.Info("committed", "event", event.ID, "delivery", delivery.ID, "attempt", delivery.Attempt)
		return nil
	}, orbit.Concurrency(256))
}
