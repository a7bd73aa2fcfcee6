// Fan out and fan in with one atomic submit: a task runs after others, and gets their results.
package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/examples/demo"
)

var sales = map[string]int{"north": 120, "south": 80, "west": 45}

func count(_ context.Context, job *orbit.Job[string]) (int, error) {
	sold, known := sales[job.Payload]
	if !known {
		return 0, orbit.Permanent(errors.New("no such region"))
	}
	return sold, nil
}

func sum(ctx context.Context, job *orbit.Job[struct{}]) (total int, err error) {
	counts, err := job.Dependencies(ctx)
	if err != nil {
		return 0, err
	}
	for _, dependency := range counts {
		var sold int
		if err := dependency.DecodeResult(&sold); err != nil {
			return 0, err
		}
		total += sold
	}
	return total, nil
}

// submitReport returns the task that adds the regions up.
func submitReport(ctx context.Context, reports *orbit.Queue, name string, regions []string) (*orbit.Task, error) {
	tasks := []orbit.TaskRequest{{Type: "sum"}}
	for _, region := range regions {
		key := name + "/" + region
		task, err := orbit.NewTask("count", region, orbit.IdempotencyKey(key))
		if err != nil {
			return nil, err
		}
		// A task that has no id yet is named by its idempotency key.
		tasks[0].After = append(tasks[0].After, orbit.KeyPrefix+key)
		tasks = append(tasks, task)
	}
	stored, err := reports.SubmitAtomic(ctx, tasks)
	if err != nil {
		return nil, err
	}
	return stored[0], nil
}

func main() { demo.Main(run) }

func run(ctx context.Context, node *demo.Node) error {
	reports := node.Queue("reports")
	worker := reports.Worker()
	orbit.Handle(worker, "count", count)
	orbit.Handle(worker, "sum", sum)
	node.Go(worker.Run)

	// In the second report a count fails, so its sum is cancelled.
	for i, regions := range [][]string{{"north", "south", "west"}, {"north", "atlantis"}} {
		total, err := submitReport(ctx, reports, fmt.Sprint("report-", i), regions)
		if err != nil {
			return err
		}
		if total, err = node.Wait(ctx, total.ID); err != nil {
			return err
		}
		if total.State == orbit.StateSucceeded {
			fmt.Printf("%s: %s\n", regions, total.Result)
		} else {
			fmt.Printf("%s: %s\n", regions, total.State)
		}
	}
	return nil
}
