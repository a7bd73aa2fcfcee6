package suite_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/orbittest"
)

// intoReview makes tasks that need review, one for each error, with their position as payload and key.
func intoReview(t *testing.T, client *orbit.Client, errs ...string) (ids []string) {
	t.Helper()
	for i, text := range errs {
		must(client.Queue("q").Submit(t.Context(), "pay", i, orbit.OnLost(orbit.LostReview), orbit.SerialKey(fmt.Sprint(i))))(t)
		lease := leaseUpTo(t, client.Queue("q"), 1, 0)[0]
		ids = append(ids, must(client.Fail(t.Context(), orbit.Failure{Receipt: lease.Receipt, Error: text, Unknown: true}))(t).ID)
	}
	return ids
}

func actInBulk(t *testing.T, client *orbit.Client, bulk orbit.BulkRequest) (count int64, results []orbit.BulkResult) {
	t.Helper()
	for page, err := range client.Bulk(t.Context(), bulk) {
		count, results = count+must(page, err)(t).Count, append(results, page.Results...)
	}
	return count, results
}

func TestReviewsAreFoundGroupedAndResolvedInBulk(t *testing.T) {
	onEveryDatabase(t, func(t *testing.T, node *orbittest.Node) {
		ctx, client := t.Context(), node.Client
		ids := intoReview(t, client, "order 1041: Gateway 504", "order 77: Gateway 504", "order 5: reset")
		submitCopies(t, client.Queue("q"), 2, orbit.TaskRequest{Type: "pay", SerialKey: "0"})
		must(client.Queue("q").Submit(ctx, "mail", nil, orbit.After(ids[0])))(t)
		expect(t, "the tasks that one blocks", must(client.Task(ctx, ids[0]))(t).Blocks, 3)
		causes := must(client.ReviewCauses(ctx, orbit.TaskFilter{}))(t).Causes
		expect(t, "the causes", fmt.Sprintln(len(causes), causes[0].Cause, causes[0].Count, causes[0].Blocks), "2 order …: Gateway 504 2 3\n")
		for want, filter := range []orbit.TaskFilter{
			{InReviewFor: orbit.Duration(time.Hour)}, {WaitingFor: orbit.WaitingForDependency}, {Error: "gateway"}, {InReviewFor: 1},
		} {
			expect(t, fmt.Sprintf("the count of %+v", filter), must(client.CountTasks(ctx, filter))(t).Count, int64(want))
		}

		bulk := orbit.BulkRequest{Action: orbit.VerbResolve, Outcome: orbit.OutcomeFailed, Reason: "checked", Filter: &orbit.TaskFilter{Cause: causes[0].Cause}, DryRun: true}
		count, _ := actInBulk(t, client, bulk)
		expect(t, "a dry run", fmt.Sprint(count, must(client.Queue("q").Info(ctx))(t).Counts[orbit.StateNeedsReview]), "2 3")
		bulk.DryRun = false
		count, _ = actInBulk(t, client, bulk)
		expect(t, "those resolved", count, 2)
		entries := must(client.History(ctx, ids[1]))(t).Entries
		expect(t, "the record", entries[1].Actor+" "+entries[1].Text, "admin failed: checked")

		retry := orbit.BulkRequest{Action: orbit.VerbRetry, RequestID: "night-1", Tasks: []orbit.BulkItem{{ID: ids[1]}, {ID: "nonsense"}, {ID: ids[2], Version: 99}}}
		_, results := actInBulk(t, client, retry)
		expect(t, "the results", fmt.Sprint(results[0].State, results[1].Error.Code, results[2].Error.Code), fmt.Sprint(orbit.StatePending, orbit.CodeNotFound, orbit.CodeWrongState))
		must(client.Cancel(ctx, ids[1], orbit.Action{}))(t)
		_, results = actInBulk(t, client, retry)
		expect(t, "the state after a repeat", results[0].State, orbit.StateCancelled)
	})
}

func TestVerifierResolvesWhatItCan(t *testing.T) {
	onEveryDatabase(t, func(t *testing.T, node *orbittest.Node) {
		ctx, client := t.Context(), node.Client
		ids := intoReview(t, client, "?", "?", "?", "?")
		verifier := client.Queue("q").Verifier(orbit.Concurrency(1))
		verifier.Verify("pay", func(_ context.Context, review *orbit.Review[int]) (orbit.Resolution, error) {
			if review.Payload == 0 {
				return orbit.Succeeded("paid", "the bank has it")
			}
			return []orbit.Resolution{1: orbit.Failed("declined"), 2: orbit.RunAgain("never sent"), 3: {}}[review.Payload], nil
		})
		orbittest.Run(t, verifier)
		eventually(t, "the oldest to be resolved", func() bool { return must(client.Task(ctx, ids[0]))(t).State == orbit.StateSucceeded })
		for i, want := range []orbit.State{orbit.StateSucceeded, orbit.StateFailed, orbit.StatePending, orbit.StateNeedsReview} {
			expect(t, "the state", must(client.Task(ctx, ids[i]))(t).State, want)
		}
	})
}
