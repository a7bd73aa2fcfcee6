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
		matches int64
		after   string
	}{
		{orbit.VerbCancel, "", 1100, "map[cancelled:1097 failed:0 needs_review:2 pending:0 running:3 succeeded:1]"},
		{orbit.VerbResolve, orbit.OutcomeFailed, 2, "map[cancelled:1097 failed:2 needs_review:0 pending:0 running:3 succeeded:1]"},
		{orbit.VerbRetry, "", 1099, "map[cancelled:0 failed:0 needs_review:0 pending:1099 running:3 succeeded:1]"},
	} {
		bulk := orbit.BulkRequest{Action: step.verb, Outcome: step.outcome, Reason: "test", Filter: &orbit.TaskFilter{Queue: "q"}, DryRun: true}
		promised, _ := actInBulk(t, client, bulk)
		expect(t, "the dry run of "+string(step.verb), promised, step.matches)
		bulk.DryRun = false
		done, tried := actInBulk(t, client, bulk)
		expect(t, "the count of "+string(step.verb), done, step.matches)
		expect(t, "the tasks tried in vain", int64(len(tried))-done, 0)
		expect(t, "the counts after "+string(step.verb), fmt.Sprint(must(queue.Info(ctx))(t).Counts), step.after)
	}
}
