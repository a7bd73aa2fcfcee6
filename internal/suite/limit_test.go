package suite_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/testdb"
	"github.com/orbit-tasks/orbit/orbittest"
)

func submitCopies(t *testing.T, queue *orbit.Queue, count int, request orbit.TaskRequest) []*orbit.Task {
	t.Helper()
	return must(queue.SubmitAtomic(t.Context(), slices.Repeat([]orbit.TaskRequest{request}, count)))(t)
}

func leaseUpTo(t *testing.T, queue *orbit.Queue, count int, wait time.Duration) []orbit.Lease {
	t.Helper()
	return must(queue.Claim(t.Context(), orbit.Claim{Max: count, Wait: orbit.Duration(wait)}))(t)
}

func completeAll(t *testing.T, client *orbit.Client, leases ...orbit.Lease) {
	t.Helper()
	for _, lease := range leases {
		must(client.Complete(t.Context(), orbit.Completion{Receipt: lease.Receipt, Result: lease.Task.Payload}))(t)
	}
}

func groupsOf(leases []orbit.Lease) (names string) {
	for _, lease := range leases {
		names += (lease.Task.Group + "-")[:1]
	}
	return names
}

func TestMaxRunningHoldsAcrossNodesAndChanges(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		ctx, a, b := t.Context(), startNode(t, db).Client, startNode(t, db).Client
		must(a.Queue("q").Configure(ctx, orbit.QueueUpdate{MaxRunning: new(3)}))(t)
		tasks := submitCopies(t, a.Queue("q"), 10, orbit.TaskRequest{Type: "t"})
		first := leaseUpTo(t, a.Queue("q"), 2, 0)
		expect(t, "the other node's share", len(leaseUpTo(t, b.Queue("q"), 10, 0)), 1)
		expect(t, "waiting_for", must(b.Task(ctx, tasks[9].ID))(t).WaitingFor, orbit.WaitingForLimit)
		expect(t, "those listed as limited", len(must(b.ListTasks(ctx, orbit.TaskFilter{WaitingFor: orbit.WaitingForLimit}, orbit.Page{}))(t).Tasks), 7)
		completeAll(t, a, first[0])
		expect(t, "starts after one ended", len(leaseUpTo(t, b.Queue("q"), 10, 0)), 1)

		_, err := a.Queue("q").Configure(ctx, orbit.QueueUpdate{MaxRunning: new(9), Rate: &orbit.Rate{Count: 5}})
		expect(t, "a refusal that names the field", errors.Is(err, orbit.ErrInvalid) && strings.Contains(err.Error(), "rate.per"), true)
		expect(t, "the limit after it", must(a.Queue("q").Info(ctx))(t).MaxRunning, 3)
		must(a.Queue("q").Configure(ctx, orbit.QueueUpdate{MaxRunning: new(5)}))(t)
		expect(t, "starts after a raise", len(leaseUpTo(t, b.Queue("q"), 10, 0)), 2)
	})
}

func TestNoPeriodHasMoreStartsThanTheRate(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		ctx, nodes := t.Context(), []*orbittest.Node{startNode(t, db), startNode(t, db)}
		per, queue := 200*time.Millisecond, nodes[0].Client.Queue("q")
		must(queue.Configure(ctx, orbit.QueueUpdate{Rate: &orbit.Rate{Count: 5, Per: orbit.Duration(per)}, GroupRate: &orbit.Rate{Count: 2, Per: orbit.Duration(per)}}))(t)
		var mu sync.Mutex
		starts := map[string][]int64{}
		for _, node := range nodes {
			worker := node.Client.Queue("q").Worker()
			orbit.Handle(worker, "t", func(_ context.Context, job *orbit.Job[struct{}]) (int, error) {
				mu.Lock()
				defer mu.Unlock()
				starts["all"], starts[job.Task.Group] = append(starts["all"], job.Fence), append(starts[job.Task.Group], job.Fence)
				return 0, nil
			})
			orbittest.Run(t, worker)
		}
		submitCopies(t, queue, 12, orbit.TaskRequest{Type: "t", Group: "a"})
		submitCopies(t, queue, 12, orbit.TaskRequest{Type: "t"})
		eventually(t, "all to succeed", func() bool { return must(queue.Info(ctx))(t).Counts[orbit.StateSucceeded] == 24 })
		mu.Lock()
		defer mu.Unlock()
		for name, count := range map[string]int{"all": 5, "a": 2} {
			fences := slices.Sorted(slices.Values(starts[name]))
			for i := count; i < len(fences); i++ {
				if gap := time.Duration(fences[i]-fences[i-count]) * time.Microsecond; gap < per {
					t.Errorf("%s: %d starts within %s", name, count+1, gap)
				}
			}
		}
	})
}

func TestGroupsTakeTurnsWithinTheirLimits(t *testing.T) {
	onEveryDatabase(t, func(t *testing.T, node *orbittest.Node) {
		ctx, queue := t.Context(), node.Client.Queue("q")
		submitCopies(t, queue, 100, orbit.TaskRequest{Type: "t"})
		big := submitCopies(t, queue, 100, orbit.TaskRequest{Type: "t", Group: "big"})
		submitCopies(t, queue, 2, orbit.TaskRequest{Type: "t", Group: "small"})
		submitCopies(t, queue, 1, orbit.TaskRequest{Type: "t", Group: "urgent", Priority: 1})
		running := leaseUpTo(t, queue, 9, 0)
		expect(t, "the order", groupsOf(running), "u-bs-bs-b")

		must(queue.Configure(ctx, orbit.QueueUpdate{GroupMaxRunning: new(3)}))(t)
		expect(t, "starts with the group full", groupsOf(leaseUpTo(t, queue, 3, 0)), "---")
		expect(t, "waiting_for", must(node.Client.Task(ctx, big[50].ID))(t).WaitingFor, orbit.WaitingForLimit)
		completeAll(t, node.Client, running[2])
		expect(t, "starts after one of it ended", strings.Count(groupsOf(leaseUpTo(t, queue, 6, 0)), "b"), 1)
		expect(t, "its own limit", must(queue.ConfigureGroup(ctx, "big", orbit.LimitsUpdate{MaxRunning: new(5)}))(t).Running, 3)
		expect(t, "starts under its own limit", strings.Count(groupsOf(leaseUpTo(t, queue, 10, 0)), "b"), 2)
		expect(t, "the reset", queue.ResetGroup(ctx, "big"), nil)
		must(queue.Configure(ctx, orbit.QueueUpdate{GroupMaxRunning: new(0)}))(t)
		expect(t, "starts with no limit", strings.Count(groupsOf(leaseUpTo(t, queue, 1000, 0)), "b"), 94)
	})
}

func TestQuotaIsExactAcrossQueuesAndNodes(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		ctx, clients := t.Context(), []*orbit.Client{startNode(t, db).Client, startNode(t, db).Client}
		admin := clients[0]
		first := submitCopies(t, admin.Queue("q0"), 3, orbit.TaskRequest{Type: "t"})[0]
		app := must(admin.PutApp(ctx, "default", orbit.AppUpdate{Quota: orbit.QuotaUpdate{MaxUnfinished: new(int64(10)), MaxRunning: new(int64(2))}}))(t)
		expect(t, "the count when it is switched on", app.Usage.Unfinished, 3)
		var submitters sync.WaitGroup
		for i := range 30 {
			submitters.Go(func() {
				if _, err := clients[i%2].Queue(fmt.Sprint("q", i%3)).Submit(ctx, "t", nil); err != nil && !errors.Is(err, orbit.ErrQuotaExceeded) {
					t.Error(err)
				}
			})
		}
		submitters.Wait()
		expect(t, "the unfinished", must(admin.App(ctx, "default"))(t).Usage.Unfinished, 10)
		expect(t, "a repeat", must(admin.Queue("q0").Submit(ctx, "t", nil, orbit.IdempotencyKey(first.IdempotencyKey)))(t).Duplicate, true)

		running := leaseUpTo(t, admin.Queue("q0"), 10, 0)
		expect(t, "starts under max_running", len(running), 2)
		followUps := slices.Repeat([]orbit.TaskRequest{{Type: "t", Queue: "late"}}, 3)
		must(admin.Complete(ctx, orbit.Completion{Receipt: running[0].Receipt, FollowUps: followUps}))(t)
		expect(t, "starts in another queue", len(leaseUpTo(t, clients[1].Queue("late"), 10, time.Minute)), 1)
		expect(t, "starts past the quota", len(leaseUpTo(t, admin.Queue("q0"), 10, 0)), 0)
		expect(t, "the unfinished with follow-ups", must(admin.App(ctx, "default"))(t).Usage.Unfinished, 12)
	})
}

func TestQuotaOnRateAndBytesStoresNothing(t *testing.T) {
	onEveryDatabase(t, func(t *testing.T, node *orbittest.Node) {
		ctx, queue := t.Context(), node.Client.Queue("q")
		must(node.Client.PutApp(ctx, "default", orbit.AppUpdate{Quota: orbit.QuotaUpdate{MaxBytes: new(int64(2000)), SubmitRate: &orbit.Rate{Count: 3, Per: orbit.Duration(time.Hour)}}}))(t)
		results := must(queue.SubmitBatch(ctx, []orbit.TaskRequest{{Type: "t"}, {Type: "t", Payload: fmt.Appendf(nil, `"%3000s"`, "")}, {Type: "t"}}))(t)
		expect(t, "the refusals", fmt.Sprint(results[0].Error == nil, results[1].Error.Code, results[2].Error.Code), fmt.Sprint(true, orbit.CodeQuotaExceeded, orbit.CodeQuotaExceeded))
		_, err := queue.SubmitAtomic(ctx, slices.Repeat([]orbit.TaskRequest{{Type: "t"}}, 3))
		refusal, _ := errors.AsType[*orbit.Error](err)
		expect(t, "a wait for the rate", refusal.Code == orbit.CodeQuotaExceeded && time.Duration(refusal.RetryAfter) > 50*time.Minute, true)
		submitCopies(t, node.Client.Queue("other"), 2, orbit.TaskRequest{Type: "t"})
		usage := must(node.Client.App(ctx, "default"))(t).Usage
		expect(t, "the use", fmt.Sprint(usage.Unfinished, usage.Submits), "3 3")
	})
}
