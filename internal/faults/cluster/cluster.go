// Package cluster runs Orbit's nodes and users as real processes, for a test to break and then to judge.
package cluster

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/inbox"
	"github.com/orbit-tasks/orbit/internal/faults"
	"github.com/orbit-tasks/orbit/internal/faults/history"
	"github.com/orbit-tasks/orbit/internal/testdb"
	"github.com/orbit-tasks/orbit/outbox"
)

// Options says how a cluster differs from the usual one.
type Options struct {
	// Nodes is 3 by default, and Lease 3 s.
	Nodes int
	Lease time.Duration
	// Burst is how many tasks a producer submits at once; 4 by default.
	Burst int
	Seed  uint64
	// Proxied puts a proxy between each node and its database server.
	Proxied bool
	// Business is the users' own database; a new SQLite file by default.
	Business testdb.DB
	// NodeEdits and ActorEdits change the programs under test.
	NodeEdits, ActorEdits []faults.Edit
}

// Cluster is nodes on one database, and the actors that use them. Use it from its test's goroutine.
type Cluster struct {
	Options
	Nodes []*faults.Node
	// Links[i] is the proxy between Nodes[i] and the database.
	Links   []*faults.Proxy
	Actors  []*Actor
	Sealers []*faults.Node
	// Log and Client are the test's own, and Queue its handle on the main queue.
	Log    *history.Log
	Client *orbit.Client
	Queue  *orbit.Queue

	t       *testing.T
	history string
	actor   string
	// tenant and skippedTicks are nil until their part of the workload starts.
	tenant       *orbit.Client
	skippedTicks map[int64]int
}

// Actor is a running user of the cluster.
type Actor struct {
	*faults.Process
	Part
}

// Start starts the nodes, and sets up the queues and the business's tables. It starts no actors.
func Start(t *testing.T, db testdb.DB, options Options) *Cluster {
	t.Helper()
	ctx := t.Context()
	options.Lease, options.Burst = cmp.Or(options.Lease, 3*time.Second), cmp.Or(options.Burst, 4)
	if options.Business.Kind == "" {
		options.Business = testdb.DB{Kind: testdb.SQLite, Dir: t.TempDir()}
	}
	c := &Cluster{Options: options, t: t, history: filepath.Join(t.TempDir(), "history")}
	// Compiling is far slower once the nodes compete with it.
	c.actor = faults.Build(t, faults.Module+"/internal/faults/actor", options.ActorEdits...)
	var err error
	c.Log, err = history.Open(c.history, "test")
	c.must(err)
	t.Cleanup(func() { _ = c.Log.Close() })
	for range cmp.Or(options.Nodes, 3) {
		own := db
		if options.Proxied && db.Kind != testdb.SQLite {
			c.Links = append(c.Links, faults.NewProxy(t, db.URL))
			own.URL = c.Links[len(c.Links)-1].URL
		}
		c.Nodes = append(c.Nodes, faults.StartNode(t, own, options.NodeEdits...))
	}
	c.Client = faults.Client(t, c.URLs(0)...)
	c.Queue = c.Client.Queue(history.Main)

	lease := new(orbit.Duration(options.Lease))
	_, err = c.Queue.Configure(ctx, orbit.QueueUpdate{Lease: lease})
	c.must(err)
	_, err = c.Queue.Subscription(history.Ledger).Configure(ctx, orbit.SubscriptionUpdate{Lease: lease, MaxAttempts: new(1000)})
	c.must(err)
	business := options.Business.Open(t)
	c.must(inbox.CreateTables(ctx, business))
	c.must(outbox.CreateTable(ctx, business))
	for _, table := range []string{history.Ledger, "orders"} {
		// With no key, nothing but the Inbox keeps a row from being written twice.
		_, err = business.ExecContext(ctx, "CREATE TABLE "+table+" (name VARCHAR(255))")
		c.must(err)
	}
	return c
}

func (c *Cluster) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

// URLs returns the nodes' addresses, starting with that of one node.
func (c *Cluster) URLs(first int) (urls []string) {
	for i := range c.Nodes {
		urls = append(urls, c.Nodes[(first+i)%len(c.Nodes)].URL)
	}
	return urls
}

// Add starts an actor. Actors spread over the nodes, unless a change says otherwise.
func (c *Cluster) Add(role Role, changes ...func(*Part)) *Actor {
	c.t.Helper()
	number := len(c.Actors)
	part := Part{
		Role: role, Name: fmt.Sprint(role, number), Seed: c.Seed<<16 + uint64(number), History: c.history,
		URLs: c.URLs(number), Token: faults.AdminToken, Queue: history.Main, Business: c.Business, Burst: c.Burst, Concurrency: min(2*c.Burst, 500),
	}
	for _, change := range changes {
		change(&part)
	}
	settings, err := json.Marshal(part)
	c.must(err)
	c.Actors = append(c.Actors, &Actor{faults.Start(c.t, c.actor, []string{part.Name}, []string{"ACTOR=" + string(settings)}), part})
	return c.Actors[number]
}

// Via makes an actor try these addresses, in this order.
func Via(urls ...string) func(*Part) { return func(p *Part) { p.URLs = urls } }

// Playing returns the actors that have one of the roles.
func (c *Cluster) Playing(roles ...Role) []*Actor {
	return slices.DeleteFunc(slices.Clone(c.Actors), func(actor *Actor) bool { return !slices.Contains(roles, actor.Role) })
}

// Named returns the actor that a record names.
func (c *Cluster) Named(name string) *Actor {
	return c.Actors[slices.IndexFunc(c.Actors, func(actor *Actor) bool { return actor.Name == name })]
}

// Load starts the whole workload, and waits until it flows.
func (c *Cluster) Load() {
	c.t.Helper()
	for _, role := range []Role{Producer, Worker, Consumer, Worker, Consumer, Relay, Clerk} {
		c.Add(role)
	}
	c.StartSchedule()
	c.AddTenants()
	c.AwaitSuccesses(30)
}

// Counts returns how many tasks of the main queue are in each state.
func (c *Cluster) Counts() map[orbit.State]int64 {
	c.t.Helper()
	info, err := c.Queue.Info(c.t.Context())
	c.must(err)
	return info.Counts
}

// AwaitSuccesses waits until this many more tasks have succeeded.
func (c *Cluster) AwaitSuccesses(more int64) {
	c.t.Helper()
	c.AwaitTotal(c.Counts()[orbit.StateSucceeded] + more)
}

// AwaitTotal waits until this many tasks have succeeded in all.
func (c *Cluster) AwaitTotal(successes int64) {
	c.t.Helper()
	c.awaitNone("tasks to succeed", func() int64 { return successes - c.Counts()[orbit.StateSucceeded] })
}

// awaitNone waits for as long as what is left keeps shrinking.
func (c *Cluster) awaitNone(what string, left func() int64) {
	c.t.Helper()
	for least := left(); least > 0; {
		faults.Eventually(c.t, fmt.Sprint(least, " ", what), func() bool {
			time.Sleep(50 * time.Millisecond)
			before := least
			least = min(least, left())
			return least < before
		})
	}
}

// Records returns the history so far.
func (c *Cluster) Records() []history.Record {
	c.t.Helper()
	records, err := history.Read(c.history)
	c.must(err)
	return records
}

// Submit submits a task to the main queue, as a producer does.
func (c *Cluster) Submit(request orbit.TaskRequest) *orbit.Task {
	c.t.Helper()
	task, err := Submit(c.t.Context(), c.Log, c.Queue, request)
	c.must(err)
	return task
}
