package suite_test

import (
	"context"
	"testing"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/orbittest"
)

func TestDelayedTaskStartsOnceDue(t *testing.T) {
	onEveryDatabase(t, func(t *testing.T, node *orbittest.Node) {
		ctx, queue := t.Context(), node.Client.Queue("later")
		worker := queue.Worker()
		orbit.Handle(worker, "echo", func(_ context.Context, job *orbit.Job[string]) (string, error) { return job.Payload, nil })
		orbittest.Run(t, worker)
		task := must(queue.Submit(ctx, "echo", "hello", orbit.Delay(300*time.Millisecond)))(t)
		expect(t, "waiting_for", task.WaitingFor, orbit.WaitingForTime)
		due := task.RunAt
		eventually(t, "the task to end", func() bool { task = must(node.Client.Task(ctx, task.ID))(t); return task.State.Ended() })
		expect(t, "the result", string(task.Result), `"hello"`)
		expect(t, "starting early", task.StartedAt.Before(due), false)
	})
}
