package faults_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/faults"
	"github.com/orbit-tasks/orbit/internal/faults/cluster"
	"github.com/orbit-tasks/orbit/internal/faults/history"
	"github.com/orbit-tasks/orbit/internal/testdb"
)

func TestSilentLinkFromNodeToDatabase(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		c := cluster.Start(t, db, cluster.Options{Proxied: true, Lease: 30 * time.Second})
		// Every user starts on the node that will be cut off, so nothing flows until they have left it.
		for _, role := range []cluster.Role{cluster.Worker, cluster.Consumer, cluster.Producer} {
			c.Add(role, cluster.Via(c.URLs(1)...))
		}
		task := c.SubmitGated("under way", history.Charge, "")
		run := task.NextRun()
		c.AwaitSuccesses(30)

		c.Links[1].Silence()
		run.Finish()
		c.AwaitSuccesses(60)
		task.Expect(orbit.StateSucceeded, 1)
		expect(t, "the node being ready", c.Nodes[1].Ready(), false)
		c.Links[1].Restore()
		c.Nodes[1].AwaitReady()
		c.Finish()
	}, servers...)
}

func TestSilentLinkFromWorkerToNode(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		c := cluster.Start(t, db, cluster.Options{Lease: 20 * time.Second})
		proxy := faults.NewProxy(t, c.Nodes[1].URL)
		c.Add(cluster.Worker, cluster.Via(proxy.URL, c.Nodes[2].URL))
		c.Add(cluster.Consumer, cluster.Via(proxy.URL, c.Nodes[2].URL))
		c.Add(cluster.Producer)
		c.AwaitSuccesses(30)
		task := c.SubmitGated("under way", history.Charge, "")
		run := task.NextRun()

		proxy.Silence()
		run.Finish()
		task.Expect(orbit.StateSucceeded, 1)
		// What the link held back now arrives late.
		proxy.Restore()
		c.AwaitSuccesses(30)
		c.Finish()
	}, allKinds...)
}

// life takes one task through every step on a queue of its own, and checks that each happened once.
func life(t *testing.T, queue *orbit.Queue, client *orbit.Client, before func(step string)) {
	t.Helper()
	ctx, subscription := t.Context(), queue.Subscription("s")
	wait := orbit.Claim{Max: 10, Wait: orbit.Duration(20 * time.Second)}
	must(subscription.Configure(ctx, orbit.SubscriptionUpdate{}))(t)

	before("submit")
	task := must(queue.Submit(ctx, "t", 1, orbit.SerialKey("k"), orbit.MaxAttempts(1), orbit.OnLost(orbit.LostReview)))(t)
	before("claim")
	leases := must(queue.Claim(ctx, wait))(t)
	expect(t, "the number of leases", len(leases), 1)
	expect(t, "the attempt", leases[0].Task.Attempt, 1)
	must(client.Heartbeat(ctx, orbit.Heartbeat{Receipt: leases[0].Receipt, Checkpoint: []byte("2")}))(t)
	before("complete")
	must(client.Complete(ctx, orbit.Completion{Receipt: leases[0].Receipt,
		Result: []byte("3"), KeyState: []byte("4"), FollowUps: []orbit.TaskRequest{{Type: "next"}}}))(t)
	deliveries := must(subscription.Receive(ctx, wait))(t)
	expect(t, "the number of deliveries", len(deliveries), 1)
	before("ack")
	check(t, client.Ack(ctx, deliveries[0].Receipt))

	task = must(client.Task(ctx, task.ID))(t)
	counts, backlog := must(queue.Info(ctx))(t).Counts, must(subscription.Info(ctx))(t)
	expect(t, "the end of the task's life",
		fmt.Sprintf("%s %s %s %s; %d succeeded, %d pending; %d acked, %d pending", task.State, task.Checkpoint, task.Result, must(queue.KeyState(ctx, "k"))(t).Value,
			counts[orbit.StateSucceeded], counts[orbit.StatePending], backlog.Acked, backlog.Pending),
		"succeeded 2 3 4; 1 succeeded, 1 pending; 1 acked, 0 pending")
}

func nodeBehindProxy(t *testing.T, db testdb.DB) (*orbit.Client, *faults.Proxy) {
	proxy := faults.NewProxy(t, db.URL)
	db.URL = proxy.URL
	return faults.Client(t, faults.StartNode(t, db).URL), proxy
}

func TestCommitLosesItsReply(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		client, proxy := nodeBehindProxy(t, db)
		for step, write := range map[string]string{"submit": "INTO orbit_tasks", "claim": "UPDATE orbit_queues", "complete": "INTO orbit_events", "ack": "INTO orbit_acks"} {
			var trap *faults.Trap
			life(t, client.Queue(step), client, func(next string) {
				if next == step {
					trap = proxy.Arm(faults.DropReply, faults.CommitOf(write))
				}
			})
			trap.Await()
		}
	}, servers...)
}

func TestCommitOfATickLosesItsReply(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		c := cluster.Start(t, db, cluster.Options{Nodes: 1, Proxied: true})
		c.StartSchedule()
		for _, effect := range []faults.Effect{faults.DropReply, faults.DropRequest, faults.DropReply} {
			c.Links[0].Arm(effect, faults.CommitOf("INTO orbit_tasks", "schedule:")).Await()
		}
		ticks := c.Counts()[orbit.StatePending]
		faults.Eventually(t, "the next tick", func() bool { return c.Counts()[orbit.StatePending] > ticks })
		c.Add(cluster.Worker)
		c.Add(cluster.Producer)
		c.AwaitSuccesses(30)
		c.Finish()
	}, servers...)
}
