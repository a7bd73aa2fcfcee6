// A payment whose outcome is unknown is not repeated and not called failed. It waits for review,
// and a verifier asks the bank what happened.
package main

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/examples/demo"
)

// bank stands for the outside world. It makes a transfer, and then its reply is lost.
type bank struct{ transfers sync.Map }

func (b *bank) transfer(reference string, cents int) error {
	fmt.Printf("the bank transfers %d cents\n", cents)
	b.transfers.Store(reference, cents)
	return errors.New("the connection was reset")
}

func (b *bank) hasTransfer(reference string) bool {
	_, found := b.transfers.Load(reference)
	return found
}

func main() { demo.Main(run) }

func run(ctx context.Context, node *demo.Node) error {
	var bank bank
	payouts := node.Queue("payouts")

	worker := payouts.Worker()
	orbit.Handle(worker, "pay", func(_ context.Context, job *orbit.Job[int]) (string, error) {
		if err := bank.transfer(job.Task.ID, job.Payload); err != nil {
			return "", orbit.Unknown(err)
		}
		return "paid", nil
	})
	node.Go(worker.Run)

	task, err := payouts.Submit(ctx, "pay", 5000, orbit.OnLost(orbit.LostReview))
	if err != nil {
		return err
	}
	if task, err = node.Wait(ctx, task.ID); err != nil {
		return err
	}
	fmt.Printf("%s: %s\n", task.State, task.Error)

	verifier := payouts.Verifier()
	verifier.Verify("pay", func(_ context.Context, review *orbit.Review[int]) (orbit.Resolution, error) {
		if bank.hasTransfer(review.Task.ID) {
			return orbit.Succeeded("paid", "it is on the statement")
		}
		// The transfer may still be on its way, so leave this one to a person.
		return orbit.Resolution{}, nil
	})
	node.Go(verifier.Run)

	for event, err := range payouts.Tail(ctx, orbit.FromStart) {
		if err != nil {
			return err
		}
		if event.Data.State.Ended() {
			fmt.Printf("%s: %s\n", event.Data.State, event.Data.Result)
			break
		}
	}
	return nil
}
