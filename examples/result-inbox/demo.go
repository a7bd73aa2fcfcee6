package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/orbit-tasks/orbit"
)

// demoQueue keeps the demo away from real tasks and subscriptions.
const demoQueue = "result-inbox-demo"

// demo takes one result through a lost acknowledgement, step by step.
func (s *system) demo(ctx context.Context) error {
	subscription := s.queue.Subscription("demo")
	if err := subscription.Delete(ctx); err != nil {
		return err
	}
	if _, err := subscription.Configure(ctx, orbit.SubscriptionUpdate{From: orbit.FromNow, Lease: new(orbit.Duration(2 * time.Second))}); err != nil {
		return err
	}
	taskID, err := s.runTask(ctx)
	if err != nil {
		return err
	}
	fmt.Printf("1. Task %s succeeded.\n", taskID)

	fmt.Println("2. Its event is applied, but not acknowledged, as if this program had died.")
	if _, err := s.receiveAndApply(ctx, subscription); err != nil {
		return err
	}
	fmt.Println("3. The lease runs out, and the event comes again.")
	if _, err := subscription.Configure(ctx, orbit.SubscriptionUpdate{Lease: new(orbit.Duration(30 * time.Second))}); err != nil {
		return err
	}
	delivery, err := s.receiveAndApply(ctx, subscription)
	if err != nil {
		return err
	}
	row, err := readResult(ctx, s.db, taskID)
	if err != nil {
		return err
	}
	fmt.Printf("4. MySQL has state=%s result=%s applied_events=%d\n", row.State, row.Result, row.AppliedEvents)
	return s.finish(ctx, subscription, delivery)
}

// runTask stands in for a worker.
func (s *system) runTask(ctx context.Context) (id string, err error) {
	if _, err := s.queue.Submit(ctx, "charge", map[string]int{"cents": 1200}, orbit.BusinessKey("order-7")); err != nil {
		return "", err
	}
	leases, err := s.queue.Claim(ctx, orbit.Claim{Wait: orbit.Duration(time.Minute)})
	if err != nil || len(leases) == 0 {
		return "", errors.Join(errors.New("the demo's task could not be claimed"), err)
	}
	_, err = s.client.Complete(ctx, orbit.Completion{Receipt: leases[0].Receipt, Result: []byte(`{"charge":9007199254740993}`)})
	return leases[0].Task.ID, err
}

func (s *system) receiveAndApply(ctx context.Context, subscription *orbit.Subscription) (*orbit.Delivery, error) {
	deliveries, err := subscription.Receive(ctx, orbit.Claim{Wait: orbit.Duration(time.Minute)})
	if err != nil || len(deliveries) == 0 {
		return nil, errors.Join(errors.New("no event arrived"), err)
	}
	delivery := &deliveries[0]
	outcome, err := s.box.Apply(ctx, delivery.Event, saveResult)
	if err != nil {
		return nil, err
	}
	fmt.Printf("   Event %s, attempt %d: %s\n", delivery.Event.ID, delivery.Attempt, outcome)
	return delivery, nil
}

func (s *system) finish(ctx context.Context, subscription *orbit.Subscription, delivery *orbit.Delivery) error {
	if err := s.client.Ack(ctx, delivery.Receipt); err != nil {
		return err
	}
	confirmed, err := s.client.Delivery(ctx, delivery.ID)
	if err != nil {
		return err
	}
	info, err := subscription.Pause(ctx)
	if err != nil {
		return err
	}
	fmt.Printf("5. Orbit confirms the ack: state=%s attempts=%d pending=%d\n", confirmed.State, confirmed.Attempts, info.Pending)
	fmt.Printf("6. The subscription is left with paused=%t\n", info.Paused)
	return nil
}
