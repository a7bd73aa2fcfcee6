package outbox_test

import (
	"fmt"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/faults"
	"github.com/orbit-tasks/orbit/internal/testdb"
	"github.com/orbit-tasks/orbit/internal/userdb/usertest"
	"github.com/orbit-tasks/orbit/orbittest"
	"github.com/orbit-tasks/orbit/outbox"
)

func TestMain(m *testing.M) { testdb.Main(m) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// business is a database with an outbox, and a node of its own to relay to.
type business struct {
	*usertest.DB
	*outbox.Outbox
	t    testing.TB
	node *orbittest.Node
}

func setUp(t testing.TB, db *usertest.DB) *business {
	t.Helper()
	must(t, outbox.CreateTable(t.Context(), db.DB))
	box, err := outbox.New(t.Context(), db.DB)
	must(t, err)
	return &business{db, box, t, orbittest.Start(t)}
}

// commit adds tasks to the queue "mail" in one transaction.
func (b *business) commit(requests ...orbit.TaskRequest) {
	b.t.Helper()
	tx := b.Start()
	must(b.t, b.AddTasks(b.t.Context(), tx, "mail", requests...))
	must(b.t, tx.Commit())
}

func (b *business) relay(client *orbit.Client, options ...outbox.RelayOption) *outbox.Relay {
	return b.Relay(client, append(options, outbox.PollEvery(10*time.Millisecond), outbox.Logger(slog.New(slog.NewTextHandler(b.t.Output(), nil))))...)
}

func (b *business) flush(want int) {
	b.t.Helper()
	if relayed, err := b.relay(b.node.Client).Flush(b.t.Context()); relayed != want || err != nil {
		b.t.Fatalf("relayed %d rows, %v; want %d", relayed, err, want)
	}
}

func (b *business) awaitRows(count int) {
	b.t.Helper()
	faults.Eventually(b.t, fmt.Sprint(count, " rows in the outbox"), func() bool { return b.Count("orbit_outbox") == count })
}

// tasks returns a queue's tasks in the order in which Orbit accepted them.
func (b *business) tasks(queue string) (tasks []*orbit.Task) {
	b.t.Helper()
	for task, err := range b.node.Client.Tasks(b.t.Context(), orbit.TaskFilter{Queue: queue}) {
		must(b.t, err)
		tasks = append(tasks, task)
	}
	slices.Reverse(tasks)
	return tasks
}

// expectTypes checks the tasks of one serial key in the queue "mail".
func (b *business) expectTypes(key string, want ...string) {
	b.t.Helper()
	var got []string
	for _, task := range b.tasks("mail") {
		if task.SerialKey == key {
			got = append(got, task.Type)
		}
	}
	if !slices.Equal(got, want) {
		b.t.Errorf("key %q has the tasks %q, want %q", key, got, want)
	}
}

func (b *business) parked() []outbox.ParkedRow {
	b.t.Helper()
	rows, err := b.Parked(b.t.Context(), 0)
	must(b.t, err)
	return rows
}

// line is tasks on one serial key.
func line(key string, types ...string) (requests []orbit.TaskRequest) {
	for _, taskType := range types {
		requests = append(requests, orbit.TaskRequest{Type: taskType, SerialKey: key})
	}
	return requests
}
