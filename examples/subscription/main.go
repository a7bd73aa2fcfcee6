// A subscription gets every outcome until it acknowledges it, in order for each serial key.
// An event can come twice: see the example result-inbox for making its effect happen once.
package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/examples/demo"
)

func main() { demo.Main(run) }

func run(ctx context.Context, node *demo.Node) error {
	billing := node.Queue("billing")
	worker := billing.Worker()
	orbit.Handle(worker, orbit.AnyType, func(_ context.Context, job *orbit.Job[int]) (int, error) { return job.Payload, nil })
	node.Go(worker.Run)

	ledger := billing.Subscription("ledger")
	if _, err := ledger.Configure(ctx, orbit.SubscriptionUpdate{States: &[]orbit.State{orbit.StateSucceeded}}); err != nil {
		return err
	}
	for _, taskType := range []string{"charge", "refund"} {
		if _, err := billing.Submit(ctx, taskType, 1200, orbit.SerialKey("account-7")); err != nil {
			return err
		}
	}

	var consumer *orbit.Consumer
	consumer = ledger.Consumer(func(ctx context.Context, event orbit.Event) error {
		if event.Data.Type == "charge" && orbit.DeliveryOf(ctx).Attempt == 1 {
			fmt.Println("the ledger is busy, and the refund waits behind the charge")
			return orbit.RetryAfter(100*time.Millisecond, errors.New("busy"))
		}
		fmt.Printf("booked a %s of %s\n", event.Data.Type, event.Data.Result)
		if event.Data.Type == "refund" {
			consumer.Drain() // A real consumer runs on.
		}
		return nil
	})
	if err := consumer.Run(ctx); err != nil {
		return err
	}

	info, err := ledger.Info(ctx)
	if err != nil {
		return err
	}
	fmt.Printf("%d acknowledged, %d pending\n", info.Acked, info.Pending)
	return nil
}
