// A worker, and in main_test.go its test on a real node. Run that with go test ./examples/testing.
package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/examples/demo"
)

type parcel struct {
	Grams int `json:"grams"`
}

// newWorker is what both the program and its test run.
func newWorker(shipping *orbit.Queue) *orbit.Worker {
	worker := shipping.Worker()
	orbit.Handle(worker, "quote", func(_ context.Context, job *orbit.Job[parcel]) (cents int, err error) {
		if job.Payload.Grams <= 0 {
			return 0, orbit.Permanent(errors.New("the parcel has no weight"))
		}
		return 400 + job.Payload.Grams/10, nil
	})
	return worker
}

func quote(ctx context.Context, client *orbit.Client, p parcel) (cents int, err error) {
	task, err := client.Queue("shipping").Submit(ctx, "quote", p)
	if err != nil {
		return 0, err
	}
	if task, err = client.Wait(ctx, task.ID); err != nil {
		return 0, err
	}
	err = task.DecodeResult(&cents)
	return cents, err
}

func main() {
	demo.Main(func(ctx context.Context, node *demo.Node) error {
		node.Go(newWorker(node.Queue("shipping")).Run)
		cents, err := quote(ctx, node.Client, parcel{Grams: 2500})
		fmt.Println("cents:", cents)
		return err
	})
}
