// Named steps inside a handler are stored as they finish, so a retry skips them.
package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/examples/demo"
)

func fulfil(ctx context.Context, job *orbit.Job[string]) (string, error) {
	fmt.Println("attempt", job.Task.Attempt)
	charge, err := job.Step(ctx, "charge", func(context.Context) (string, error) {
		fmt.Println("  charging the card")
		return "charge-1", nil
	})
	if err != nil {
		return "", err
	}
	parcel, err := job.Step(ctx, "ship", func(context.Context) (string, error) {
		fmt.Println("  booking a courier")
		if job.Task.Attempt == 1 {
			return "", errors.New("the courier does not answer")
		}
		return "parcel-1", nil
	})
	return fmt.Sprintf("%s: %s, %s", job.Payload, charge, parcel), err
}

func main() { demo.Main(run) }

func run(ctx context.Context, node *demo.Node) error {
	orders := node.Queue("orders")
	worker := orders.Worker()
	orbit.Handle(worker, "fulfil", fulfil)
	node.Go(worker.Run)

	task, err := orders.Submit(ctx, "fulfil", "order-42")
	if err != nil {
		return err
	}
	if task, err = node.Wait(ctx, task.ID); err != nil {
		return err
	}
	fmt.Printf("%s: %s\n", task.State, task.Result)
	return nil
}
