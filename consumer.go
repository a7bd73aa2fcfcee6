package orbit

import (
	"context"
	"errors"
	"time"

	"github.com/orbit-tasks/orbit/internal/jsonx"
)

// EventHandler handles one event. Returning nil acknowledges it. After an error it comes again:
// later with [RetryAfter] or [Snooze], and not until an operator says so with [Permanent].
// An event can arrive more than once; package inbox makes its effect happen once.
type EventHandler = func(context.Context, Event) error

// Consumer runs a handler on a subscription's events. It extends their leases, and resends each
// acknowledgement until a node confirms it.
type Consumer struct {
	subscription *Subscription
	handler      EventHandler
	settings     *runSettings
}

// Consumer returns a consumer that is not running yet.
func (s *Subscription) Consumer(handler EventHandler, options ...Option) *Consumer {
	return &Consumer{s, handler, newRunSettings(options)}
}

// Consume runs a consumer until ctx ends.
func (s *Subscription) Consume(ctx context.Context, handler EventHandler, options ...Option) error {
	return s.Consumer(handler, options...).Run(ctx)
}

// Run consumes until ctx ends or the consumer has drained, and returns nil once the last
// acknowledgements are confirmed. It returns an error if Orbit refuses the consumer.
func (c *Consumer) Run(ctx context.Context) error {
	return run(ctx, c.subscription.queue.client, c.subscription.path("/consume"), c.settings, role[Delivery]{
		validFor: func(delivery *Delivery) Duration { return delivery.ValidFor },
		handBack: func(delivery *Delivery) *report { return c.report(delivery, DeliveryRelease, Refusal{}) },
		prepare:  c.prepare,
	})
}

// Drain makes Run take no more events, and return once those under way are done.
func (c *Consumer) Drain() { c.settings.drain() }

type deliveryKey struct{}

// DeliveryOf returns the delivery that an [EventHandler] was called for, or nil.
func DeliveryOf(ctx context.Context) *Delivery {
	delivery, _ := ctx.Value(deliveryKey{}).(*Delivery)
	return delivery
}

func (c *Consumer) prepare(delivery *Delivery, h *holding) func(context.Context, func(*report)) {
	h.heartbeat = func() []byte { return c.report(delivery, DeliveryExtend, Refusal{}).data }
	return func(ctx context.Context, end func(*report)) {
		ctx, endSpan := c.subscription.queue.client.span(context.WithValue(ctx, deliveryKey{}, delivery), "consume "+c.subscription.name, delivery.Event.Trace)
		protect(func() error { return c.handler(ctx, delivery.Event) }, func(err error) {
			endSpan(err)
			end(c.outcome(delivery, err, ctx.Err() != nil))
		})
	}
}

func (c *Consumer) outcome(delivery *Delivery, err error, interrupted bool) *report {
	if err == nil {
		return c.report(delivery, DeliveryAck, Refusal{})
	}
	said, explicit := errors.AsType[*verdict](err)
	if !explicit {
		said = &verdict{snooze: interrupted}
	}
	if said.snooze {
		return c.report(delivery, DeliveryRelease, Refusal{RetryAfter: said.delay})
	}
	return c.report(delivery, DeliveryNack, Refusal{Error: errorText(err), Permanent: said.permanent, RetryAfter: said.delay})
}

func (c *Consumer) report(delivery *Delivery, action DeliveryAction, refusal Refusal) *report {
	data, _ := jsonx.Encode(DeliveryReport{action, delivery.Receipt, refusal}) // Its parts are checked.
	return &report{data: data, answered: func(answer Answer, _ time.Time) {
		if answer.Error != nil && action != DeliveryRelease {
			c.subscription.queue.client.log.Warn("Orbit did not take a report, so the event will come again", "delivery", delivery.ID, "error", answer.Error)
		}
	}}
}
