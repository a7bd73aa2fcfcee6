package faults_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/faults"
	"github.com/orbit-tasks/orbit/internal/faults/cluster"
	"github.com/orbit-tasks/orbit/internal/faults/history"
	"github.com/orbit-tasks/orbit/internal/testdb"
)

// freezeWorker stops a worker until another has its task, and lets it report first.
func freezeWorker(t *testing.T, c *cluster.Cluster) {
	task := c.SubmitGated("frozen", history.Add, "gated")
	stale := task.NextRun()
	stale.Worker.Freeze()
	live := task.NextRun()
	stale.Worker.Thaw()
	stale.Finish()
	faults.Eventually(t, "the stale report to arrive", func() bool {
		return task.Now().State.Ended() || slices.ContainsFunc(must(c.Client.History(t.Context(), task.ID))(t).Entries, func(entry orbit.HistoryEntry) bool {
			return entry.Late != nil
		})
	})
	live.Finish()
}

func TestFreezeOfAWorkerPastItsLease(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		c := cluster.Start(t, db, cluster.Options{Lease: steadyLease})
		c.Load()
		freezeWorker(t, c)
		c.Finish()
	}, allKinds...)
}

func largeTasks(count int) []orbit.TaskRequest {
	return slices.Repeat([]orbit.TaskRequest{{Type: "large", Payload: json.RawMessage(`"` + testdb.Noise(1<<20-2, "") + `"`)}}, count)
}

func TestFreezeOfANodeThatHoldsAQueuesLock(t *testing.T) {
	// The proxy stops the node's connection at an exact byte. SIGSTOP then keeps the node from giving up.
	moments := []struct {
		name   string
		effect faults.Effect
		match  faults.Match
		call   func(context.Context, *orbit.Queue)
	}{
		{"between statements", faults.StallRequest, faults.CommitOf("INTO orbit_tasks"), func(ctx context.Context, q *orbit.Queue) { _, _ = q.Submit(ctx, "small", nil) }},
		{"in a large statement", faults.StallMidRequest, func(r *faults.Request) bool { return len(r.Text) > 1<<20 }, func(ctx context.Context, q *orbit.Queue) { _, _ = q.SubmitBatch(ctx, largeTasks(7)) }},
		{"in a large reply", faults.StallReply, faults.Mentioning("FROM orbit_values"), func(ctx context.Context, q *orbit.Queue) { _, _ = q.Claim(ctx, orbit.Claim{Max: 7}) }},
	}
	for _, moment := range moments {
		t.Run(moment.name, func(t *testing.T) {
			testdb.Each(t, func(t *testing.T, db testdb.DB) {
				ctx, proxy, behind := t.Context(), faults.NewProxy(t, db.URL), db
				behind.URL = proxy.URL
				frozen, other := faults.StartNode(t, behind), faults.Client(t, faults.StartNode(t, db).URL)
				round := 0
				within(t, 7*time.Second, "serving the queue again", func() span {
					round++
					queue := other.Queue(fmt.Sprint("q", round))
					must(queue.SubmitBatch(ctx, largeTasks(7)))(t)
					trap := proxy.Arm(moment.effect, moment.match)
					var call sync.WaitGroup
					call.Go(func() { moment.call(ctx, faults.Client(t, frozen.URL).Queue(queue.Name())) })
					trap.Await()
					frozen.Freeze()
					var task *orbit.Task
					took := timed(func() { task = must(queue.Submit(ctx, "meanwhile", nil, orbit.Priority(1)))(t) })
					expect(t, "the lock having been in the way", took.total > time.Second, true)
					lease := must(queue.Claim(ctx, orbit.Claim{}))(t)[0]

					frozen.Thaw()
					proxy.Restore()
					call.Wait()
					done := must(faults.Client(t, frozen.URL).Complete(ctx, orbit.Completion{Receipt: lease.Receipt}))(t)
					expect(t, "the task that the thawed node completes", done.ID, task.ID)
					return took
				})
			}, servers...)
		})
	}
}

func TestFreezeOfANodeUnderLoadCostsOthersNoLease(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		// The lease is shorter than the 5 s for which the lock is held.
		c := cluster.Start(t, db, cluster.Options{Proxied: true, Lease: 4 * time.Second})
		c.Add(cluster.Worker, cluster.Via(c.Nodes[0].URL))
		c.Add(cluster.Consumer, cluster.Via(c.Nodes[1].URL))
		c.Add(cluster.Producer, cluster.Via(c.Nodes[1].URL))
		c.Add(cluster.Producer, cluster.Via(c.Nodes[2].URL))
		// A busy machine can cost so short a lease now and then. The freeze would cost it every time.
		for round, kept := 1, false; !kept; round++ {
			expect(t, "rounds being left", round <= 4, true)
			task := c.SubmitGated(fmt.Sprint("bystander ", round), history.Charge, "")
			run := task.NextRun()
			c.Links[2].Arm(faults.StallRequest, faults.CommitOf("INTO orbit_tasks", "producer")).Await()
			c.Nodes[2].Freeze()
			c.AwaitSuccesses(30)
			c.Nodes[2].Thaw()
			c.Links[2].Restore()
			c.AwaitSuccesses(30)
			run.Finish()
			kept = task.Settled().State == orbit.StateSucceeded
		}
		c.Finish()
	}, servers...)
}
