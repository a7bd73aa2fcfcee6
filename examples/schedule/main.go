// Schedules are stored in the database, and a tick makes one task however many nodes run.
package main

import (
	"context"
	"fmt"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/examples/demo"
)

func main() { demo.Main(run) }

func run(ctx context.Context, node *demo.Node) error {
	chores := node.Queue("chores")

	nightly := chores.Schedule("nightly")
	if _, err := nightly.Configure(ctx, orbit.ScheduleUpdate{
		Cron: new("30 2 * * *"), TimeZone: new("America/New_York"), Task: &orbit.TaskRequest{Type: "report"},
	}); err != nil {
		return err
	}
	// On 14 March 2027 New York has no 02:30, so that day's report runs at 03:00.
	preview, err := nightly.Preview(ctx, orbit.PreviewQuery{From: time.Date(2027, time.March, 13, 0, 0, 0, 0, time.UTC), Count: 3})
	if err != nil {
		return err
	}
	for _, at := range preview.Times {
		fmt.Println("report at", at.Format(time.RFC3339))
	}

	if _, err := chores.Schedule("pulse").Configure(ctx, orbit.ScheduleUpdate{
		Every: new(orbit.Duration(time.Second)), Overlap: new(orbit.OverlapSkip), Task: &orbit.TaskRequest{Type: "ping"},
	}); err != nil {
		return err
	}
	worker, pings := chores.Worker(), 0
	orbit.Handle(worker, "ping", func(_ context.Context, job *orbit.Job[struct{}]) (struct{}, error) {
		// With OverlapSkip, two pings never run at once.
		if pings++; pings <= 2 {
			fmt.Printf("ping %d from schedule %q\n", pings, job.Task.Schedule)
		} else {
			worker.Drain() // A real worker runs on.
		}
		return struct{}{}, nil
	})
	return worker.Run(ctx)
}
