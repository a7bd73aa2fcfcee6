package cluster

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/faults"
	"github.com/orbit-tasks/orbit/internal/faults/history"
)

// Gated is a task whose handler waits for the test: before its side effect, and after.
type Gated struct {
	ID      string
	cluster *Cluster
	gates   string
	runs    int
}

// Run is one run of a gated task's handler.
type Run struct {
	Worker *Actor
	Fence  int64
	task   *Gated
}

// SubmitGated submits a gated task.
func (c *Cluster) SubmitGated(name, taskType, key string, options ...orbit.TaskOption) *Gated {
	c.t.Helper()
	gates := c.t.TempDir()
	request := Request(name, taskType, key, history.Payload{Gates: gates})
	for _, option := range options {
		option(&request)
	}
	return &Gated{ID: c.Submit(request).ID, cluster: c, gates: gates}
}

// Records returns the task's records of one kind.
func (g *Gated) Records(kind history.Kind) []history.Record {
	return slices.DeleteFunc(g.cluster.Records(), func(record history.Record) bool { return record.Kind != kind || record.ID != g.ID })
}

// NextRun waits until the handler starts once more.
func (g *Gated) NextRun() *Run {
	c := g.cluster
	c.t.Helper()
	g.runs++
	faults.Eventually(c.t, fmt.Sprint("run ", g.runs, " of a gated task"), func() bool { return len(g.Records(history.Started)) >= g.runs })
	start := g.Records(history.Started)[g.runs-1]
	return &Run{c.Named(start.Actor), start.Fence, g}
}

// Now returns the task as it is.
func (g *Gated) Now() *orbit.Task {
	g.cluster.t.Helper()
	task, err := g.cluster.Client.Task(g.cluster.t.Context(), g.ID)
	g.cluster.must(err)
	return task
}

// Settled waits until the task has ended or needs review, and returns it.
func (g *Gated) Settled() *orbit.Task {
	g.cluster.t.Helper()
	faults.Eventually(g.cluster.t, "a gated task to settle", func() bool { return g.Now().State.Settled() })
	return g.Now()
}

// Expect waits until the task has settled, and checks in which state and on which attempt.
func (g *Gated) Expect(state orbit.State, attempt int) {
	t := g.cluster.t
	t.Helper()
	if task := g.Settled(); task.State != state || task.Attempt != attempt {
		t.Fatalf("%s is %s on attempt %d (%q), want %s on attempt %d", task.BusinessKey, task.State, task.Attempt, task.Error, state, attempt)
	}
}

// Act lets the handler have its side effect, and waits until it has.
func (r *Run) Act() {
	r.task.cluster.t.Helper()
	r.open("act", history.Acted)
}

// Finish lets the handler run to its end, and waits until it is there.
func (r *Run) Finish() {
	r.task.cluster.t.Helper()
	r.Act()
	r.open("return", history.Returned)
}

func (r *Run) open(gate string, passed history.Kind) {
	c := r.task.cluster
	c.t.Helper()
	c.must(os.WriteFile(filepath.Join(r.task.gates, fmt.Sprint(r.Fence, ".", gate)), nil, 0o600))
	faults.Eventually(c.t, "a handler to "+gate, func() bool {
		return slices.ContainsFunc(r.task.Records(passed), func(record history.Record) bool { return record.Fence == r.Fence })
	})
}
