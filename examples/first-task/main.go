// Submit a task, run it in a worker, and read its result.
package main

import (
	"context"
	"fmt"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/examples/demo"
)

func main() { demo.Main(run) }

func run(ctx context.Context, node *demo.Node) error {
	queue := node.Queue("greetings")

	worker := queue.Worker()
	orbit.Handle(worker, "greet", func(_ context.Context, job *orbit.Job[string]) (string, error) {
		return "Hello, " + job.Payload, nil
	})
	node.Go(worker.Run)

	task, err := queue.Submit(ctx, "greet", "Orbit")
	if err != nil {
		return err
	}
	if task, err = node.Wait(ctx, task.ID); err != nil {
		return err
	}
	var greeting string
	if err := task.DecodeResult(&greeting); err != nil {
		return err
	}
	fmt.Printf("%s: %s\n", task.State, greeting)
	return nil
}
