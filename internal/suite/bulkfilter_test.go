package suite_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/orbittest"
)

func TestFilterWithNoStateTouchesOnlyTheStatesOfItsVerb(t *testing.T) {
	t.Parallel()
	ctx, node := t.Context(), orbittest.Start(t)
	client, queue := node.Client, node.Client.Queue("q")
	succeedNow(t, node, "q", "t")
	intoReview(t, client, "?", "?")
	// More than a page. Three are running, and stay so when they are asked to cancel.
	for range 2 {
		submitCopies(t, queue, 550, orbit.TaskRequest{Type: "t"})
	}
	must(queue.Configure(ctx, orbit.QueueUpdate{Lease: new(orbit.Duration(time.Hour))}))(t)
	leaseUpTo(t, queue, 3, 0)
	for _, step := range []struct {
		verb    orbit.Verb
		outcome orbit.Outcome
		want    int64
	}{{orbit.VerbCancel, "", 1100}, {orbit.VerbResolve, orbit.OutcomeFailed, 2}, {orbit.VerbRetry, "", 1099}} {
		bulk := orbit.BulkRequest{Action: step.verb, Outcome: step.outcome, Reason: "test", Filter: &orbit.TaskFilter{Queue: "q"}, DryRun: true}
		promised, _ := actInBulk(t, client, bulk)
		bulk.DryRun = false
		done, results := actInBulk(t, client, bulk)
		expect(t, "promised, done and tried of "+string(step.verb), fmt.Sprint(promised, done, len(results)), fmt.Sprint(step.want, step.want, step.want))
	}
	expect(t, "the successes", must(queue.Info(ctx))(t).Counts[orbit.StateSucceeded], 1)
}
