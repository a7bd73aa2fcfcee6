// A typed handler says through its error what should follow: a retry, a later one, or none.
package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/examples/demo"
)

type charge struct {
	Card  string `json:"card"`
	Cents int    `json:"cents"`
}

type receipt struct {
	Paid int `json:"paid"`
}

func handleCharge(_ context.Context, job *orbit.Job[charge]) (receipt, error) {
	switch {
	case job.Payload.Card == "expired":
		return receipt{}, orbit.Permanent(errors.New("the card has expired"))
	case job.Task.Attempt == 1:
		return receipt{}, errors.New("the gateway is down") // Retried with backoff.
	case job.Task.Attempt == 2:
		return receipt{}, orbit.RetryAfter(50*time.Millisecond, errors.New("the gateway asks us to slow down"))
	}
	return receipt{Paid: job.Payload.Cents}, nil
}

func main() { demo.Main(run) }

func run(ctx context.Context, node *demo.Node) error {
	billing := node.Queue("billing")
	worker := billing.Worker()
	orbit.Handle(worker, "charge", handleCharge)
	node.Go(worker.Run)

	for _, card := range []string{"good", "expired"} {
		task, err := billing.Submit(ctx, "charge", charge{Card: card, Cents: 1200}, orbit.MaxAttempts(5))
		if err != nil {
			return err
		}
		if task, err = node.Wait(ctx, task.ID); err != nil {
			return err
		}
		history, err := node.History(ctx, task.ID)
		if err != nil {
			return err
		}
		fmt.Printf("%s card: %s\n", card, task.State)
		for _, entry := range history.Entries {
			if entry.Text != "" {
				fmt.Printf("  attempt %d: %s\n", entry.Attempt, entry.Text)
			}
		}
		if task.State == orbit.StateSucceeded {
			fmt.Printf("  attempt %d: %s\n", task.Attempt, task.Result)
		}
	}
	return nil
}
