package faults_test

import (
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

func TestKillOfOneNodeAndOfAllNodes(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		c := cluster.Start(t, db, cluster.Options{})
		c.Load()
		for _, node := range c.Nodes {
			node.Kill()
			c.AwaitSuccesses(30)
			node.Restart()
			node.AwaitReady()
		}
		for _, node := range c.Nodes {
			node.Kill()
		}
		for _, node := range c.Nodes {
			node.Restart()
		}
		c.AwaitSuccesses(30)
		c.Finish()
	}, allKinds...)
}

func TestKillOfAWorkerBeforeAndAfterItsSideEffect(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		c := cluster.Start(t, db, cluster.Options{Lease: steadyLease})
		c.Load()
		for effects, moment := range []string{"before", "after"} {
			repeatable, delicate := c.SubmitGated("add "+moment, history.Add, "gated"), c.SubmitGated("charge "+moment, history.Charge, "")
			runs := []*cluster.Run{repeatable.NextRun(), delicate.NextRun()}
			for _, run := range runs[:2*effects] {
				run.Act()
			}
			for _, worker := range slices.Compact([]*cluster.Actor{runs[0].Worker, runs[1].Worker}) {
				worker.Restart()
			}
			repeatable.NextRun().Finish()
			delicate.Expect(orbit.StateNeedsReview, 1)
			expect(t, "the effects of a task that may be repeated", len(repeatable.Records(history.Acted)), effects+1)
			expect(t, "the effects of a task under review", len(delicate.Records(history.Acted)), effects)
		}
		c.Finish()
	}, allKinds...)
}

func TestRollingRestartShowsCallersNoError(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		// With this lease, one that a restart mislaid would keep the backlog from draining.
		c := cluster.Start(t, db, cluster.Options{Lease: time.Hour, Burst: 8})
		c.Load()
		task := c.SubmitGated("throughout", history.Charge, "")
		run := task.NextRun()
		for _, node := range slices.Concat(c.Nodes, c.Nodes) {
			expect(t, "the exit status", node.Terminate(), 0)
			node.Restart()
			node.AwaitReady()
			c.AwaitSuccesses(30)
		}
		run.Finish()
		task.Expect(orbit.StateSucceeded, 1)
		c.Finish()
	}, allKinds...)
}

func TestKillOfTheDatabaseForLongerThanALease(t *testing.T) {
	eachKind(t, servers, func(t *testing.T, kind testdb.Kind) {
		server, db := testdb.NewServer(t, kind)
		c := cluster.Start(t, db, cluster.Options{Lease: steadyLease})
		c.Load()
		var tasks []*cluster.Gated
		var runs []*cluster.Run
		for i := range 6 {
			tasks = append(tasks, c.SubmitGated(fmt.Sprint("under way ", i), history.Charge, ""))
			runs = append(runs, tasks[i].NextRun())
		}

		server.Kill()
		for _, run := range runs[:3] {
			run.Finish()
		}
		time.Sleep(steadyLease + time.Second)
		check(t, server.Resume())
		c.AwaitSuccesses(30)
		// The other handlers run on until the nodes expire leases again.
		time.Sleep(steadyLease + time.Second)
		for i, run := range runs {
			run.Finish()
			tasks[i].Expect(orbit.StateSucceeded, 1)
		}
		for _, node := range c.Nodes {
			expect(t, "a node still running", node.Running(), true)
		}
		c.Finish()
	})
}

func TestKeyKeepsItsOrderWhenWorkerAndNodeDieDuringItsFirstTask(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		c := cluster.Start(t, db, cluster.Options{Nodes: 1, Lease: steadyLease})
		worker := c.Add(cluster.Worker, func(p *cluster.Part) { p.Concurrency = 3 })
		var line []*cluster.Gated
		for i := range 3 {
			line = append(line, c.SubmitGated(fmt.Sprint("slow ", i), history.Add, "k"))
		}
		line[0].NextRun()
		worker.Kill()
		c.Nodes[0].Restart()
		worker.Restart()
		for i, task := range line {
			run := task.NextRun()
			for j := range 7 {
				c.Submit(cluster.Request(fmt.Sprint("beside ", i, j), history.Plain, "", history.Payload{}))
			}
			faults.Eventually(t, "the free slots to be used up", func() bool { return c.Counts()[orbit.StateSucceeded] == int64(8*i+7) })
			for _, later := range line[i+1:] {
				expect(t, "the starts of a later task", len(later.Records(history.Started)), 0)
			}
			run.Finish()
		}
		c.Finish()
	}, allKinds...)
}

func TestOnlyAttemptEndedBySignal(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		c := cluster.Start(t, db, cluster.Options{Nodes: 1, Lease: steadyLease})
		worker := c.Add(cluster.Worker)
		repeatable := c.SubmitGated("repeatable", history.Plain, "", orbit.MaxAttempts(1))
		delicate := c.SubmitGated("delicate", history.Charge, "", orbit.MaxAttempts(1))
		repeatable.NextRun()
		delicate.NextRun()

		expect(t, "the exit status", worker.Terminate(), 0)
		task := repeatable.Now()
		expect(t, "the task that was handed back", fmt.Sprint(task.State, task.Attempt), "pending0")
		expect(t, "the task under review", delicate.Now().State, orbit.StateNeedsReview)

		worker.Restart()
		repeatable.NextRun()
		worker.Kill()
		repeatable.Expect(orbit.StateNeedsReview, 1)
	}, allKinds...)
}

func TestCounterEqualsItsSuccessesThroughKills(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		const increments = 2000
		c := cluster.Start(t, db, cluster.Options{Nodes: 2, Lease: steadyLease})
		for range 8 {
			c.Add(cluster.Worker)
		}
		submit := func(from, to int) {
			var submitters sync.WaitGroup
			for i := from; i < to; i++ {
				submitters.Go(func() {
					if _, err := cluster.Submit(t.Context(), c.Log, c.Queue, cluster.Request(fmt.Sprint(i), history.Add, "counter", history.Payload{})); err != nil {
						t.Error(err)
					}
				})
			}
			submitters.Wait()
		}
		submit(1, increments/2)
		gated := c.SubmitGated("interrupted", history.Add, "counter")
		submit(increments/2, increments)

		// The key stays on the node that ended its last task, so that is the one to kill.
		c.AwaitTotal(100)
		starts := slices.DeleteFunc(c.Records(), func(record history.Record) bool { return record.Kind != history.Started })
		busy := c.Named(starts[len(starts)-1].Actor).URLs[0]
		c.Nodes[slices.Index(c.URLs(0), busy)].Kill()
		c.AwaitTotal(increments/2 - 1)
		run := gated.NextRun()
		run.Act()
		run.Worker.Kill()
		gated.NextRun().Finish()
		c.Finish()
		expect(t, "the successes", c.Counts()[orbit.StateSucceeded], increments)
		expect(t, "the key's state", string(must(c.Queue.KeyState(t.Context(), "counter"))(t).Value), fmt.Sprint(increments))
	}, testdb.MySQL)
}
