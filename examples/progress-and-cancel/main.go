// A long task shows its progress, and stops when it is cancelled.
package main

import (
	"context"
	"fmt"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/examples/demo"
)

type progress struct {
	Page int `json:"page"`
	Of   int `json:"of"`
}

func export(ctx context.Context, job *orbit.Job[int]) (string, error) {
	for page := 1; page <= job.Payload; page++ {
		if err := job.Progress(progress{Page: page, Of: job.Payload}); err != nil {
			return "", err
		}
		select {
		case <-ctx.Done():
			fmt.Println("the handler stops:", context.Cause(ctx))
			return "", ctx.Err()
		case <-time.After(time.Minute): // Each page is slow.
		}
	}
	return "export.csv", nil
}

func main() { demo.Main(run) }

func run(ctx context.Context, node *demo.Node) error {
	exports := node.Queue("exports")
	worker := exports.Worker()
	orbit.Handle(worker, "export", export)
	node.Go(worker.Run)

	task, err := exports.Submit(ctx, "export", 40)
	for err == nil && task.Progress == nil {
		time.Sleep(20 * time.Millisecond)
		task, err = node.Task(ctx, task.ID)
	}
	if err != nil {
		return err
	}
	fmt.Printf("%s: %s\n", task.State, task.Progress)

	if _, err := node.Cancel(ctx, task.ID, orbit.Action{Reason: "wrong month"}); err != nil {
		return err
	}
	if task, err = node.Wait(ctx, task.ID); err != nil {
		return err
	}
	fmt.Printf("%s: %s\n", task.State, task.Error)
	return nil
}
