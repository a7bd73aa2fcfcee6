package faults_test

import (
	"errors"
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

// useEveryNode has each node store a task and read it back.
func useEveryNode(t *testing.T, c *cluster.Cluster) {
	var calls sync.WaitGroup
	for _, node := range c.Nodes {
		calls.Go(func() {
			client := faults.Client(t, node.URL)
			task, err := cluster.Submit(t.Context(), c.Log, client.Queue(history.Main), cluster.Request("probe "+node.URL, history.Plain, "", history.Payload{}))
			if err == nil {
				_, err = client.Task(t.Context(), task.ID)
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	calls.Wait()
}

func TestFailoverToASynchronousReplicaLosesNothing(t *testing.T) {
	// A dead process resets its connections. A dead host leaves them silent.
	for _, dead := range []string{"process", "host"} {
		t.Run(dead, func(t *testing.T) {
			eachKind(t, servers, func(t *testing.T, kind testdb.Kind) {
				within(t, 5*time.Second, "serving again after the promotion", func() (took span) {
					t.Run("round", func(t *testing.T) { took = failOver(t, kind, dead == "host") })
					return took
				})
			})
		})
	}
}

func failOver(t *testing.T, kind testdb.Kind, silently bool) span {
	p := newPair(t, kind, true)
	c := cluster.Start(t, p.db, cluster.Options{})
	c.AddSealing()
	c.Load()
	// The replica falls behind first, so a commit that was confirmed without it would be lost.
	p.stream.Silence()
	time.Sleep(time.Second)
	if silently {
		p.front.Silence()
	}
	p.primary.Kill()
	p.stream.Refuse()
	p.promote()
	took := timed(func() { useEveryNode(t, c) })
	c.AwaitSuccesses(30)
	c.Finish()
	return took
}

func TestNodesFollowAPlannedSwitchover(t *testing.T) {
	eachKind(t, []testdb.Kind{testdb.MySQL}, func(t *testing.T, kind testdb.Kind) {
		p := newPair(t, kind, true)
		c := cluster.Start(t, p.db, cluster.Options{})
		c.Load()
		// The old primary stays up, and would answer reads with what it had for ever.
		check(t, p.primary.Exec("SET GLOBAL super_read_only = ON"))
		p.promote()
		task := c.Submit(cluster.Request("after", history.Plain, "", history.Payload{}))
		for _, node := range c.Nodes {
			must(faults.Client(t, node.URL).Wait(t.Context(), task.ID))(t)
		}
		c.AwaitSuccesses(30)
		c.Finish()
	})
}

func TestLostAsynchronousTailRepeatsNoIDOrFence(t *testing.T) {
	eachKind(t, servers, func(t *testing.T, kind testdb.Kind) {
		p := newPair(t, kind, false)
		c := cluster.Start(t, p.db, cluster.Options{})
		c.Load()
		replica := testdb.DB{Kind: kind, URL: p.replica.URL("test_1")}.Open(t)
		faults.Eventually(t, "the replica to have some of the work", func() bool {
			var blocks int
			return replica.QueryRowContext(t.Context(), "SELECT COUNT(*) FROM orbit_events").Scan(&blocks) == nil && blocks >= 30
		})
		p.stream.Silence()
		c.AwaitSuccesses(30)
		lost := c.Submit(cluster.Request("lost", history.Plain, "", history.Payload{}))
		c.AwaitSuccesses(30)

		p.primary.Kill()
		p.stream.Refuse()
		faults.Eventually(t, "the nodes to refuse a replica", func() bool { return !slices.ContainsFunc(c.Nodes, (*faults.Node).Ready) })
		p.promote()
		c.AwaitSuccesses(100)
		_, err := c.Client.Task(t.Context(), lost.ID)
		expect(t, "the tail being lost", errors.Is(err, orbit.ErrNotFound), true)
		expect(t, "the ids used twice", fmt.Sprint(history.CheckIDs(c.Records())), "[]")
	})
}
