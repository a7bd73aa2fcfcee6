package faults_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/orbit-tasks/orbit/internal/faults"
	"github.com/orbit-tasks/orbit/internal/faults/cluster"
	"github.com/orbit-tasks/orbit/internal/faults/history"
	"github.com/orbit-tasks/orbit/internal/testdb"
)

// These tests build Orbit from a copy of its source that lacks one safeguard, and expect the checker to notice.

func expectViolation(t *testing.T, violations []history.Violation, guarantee string) {
	t.Helper()
	i := slices.IndexFunc(violations, func(v history.Violation) bool { return strings.HasPrefix(v.Guarantee, guarantee+" ") })
	if i < 0 {
		t.Fatalf("the checker found %v, and no violation of %s", violations, guarantee)
	}
	t.Log("caught:", violations[i])
}

func TestCheckerCatchesOrbitWithNoStaleLeaseCheck(t *testing.T) {
	t.Parallel()
	c := cluster.Start(t, testdb.New(t, testdb.SQLite), cluster.Options{Nodes: 1, Lease: steadyLease, NodeEdits: []faults.Edit{
		{Package: faults.Module + "/internal/queue", File: "track.go", Old: " && i.Fence == fence", New: ""},
	}})
	c.Load()
	freezeWorker(t, c)
	expectViolation(t, c.Judge(), "G4")
}

func TestCheckerCatchesOrbitWithNoKeyOrder(t *testing.T) {
	t.Parallel()
	c := cluster.Start(t, testdb.New(t, testdb.SQLite), cluster.Options{Nodes: 1, NodeEdits: []faults.Edit{
		{Package: faults.Module + "/internal/queue", File: "track.go", Old: `item.Key == "" || item.HoldsKey`, New: "true"},
	}})
	c.Add(cluster.Producer)
	faults.Eventually(t, "lines to form", func() bool { return c.Counts()["pending"] > 60 })
	c.Add(cluster.Worker)
	expectViolation(t, c.Judge(), "G3")
}

func TestCheckerCatchesAnInboxWithNoDeduplication(t *testing.T) {
	t.Parallel()
	c := cluster.Start(t, testdb.New(t, testdb.SQLite), cluster.Options{Nodes: 1, ActorEdits: []faults.Edit{
		{Package: faults.Module + "/inbox", File: "batch.go", Old: "b.writeRecords(ctx, tx, fresh)", New: "error(nil)"},
	}})
	c.Add(cluster.Producer)
	c.Add(cluster.Worker)
	consumer := addWatched(t, c, cluster.Consumer)
	consumer.killAt(consumer.orbit, faults.StallRequest, acknowledgement)
	expectViolation(t, c.Judge(), "G8")
}
