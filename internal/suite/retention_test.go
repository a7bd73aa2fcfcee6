package suite_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/testdb"
)

func TestRetentionDeletesAllButWhatIsNeeded(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		node := startNode(t, db)
		ctx, client, queue := t.Context(), node.Client, node.Client.Queue("q")
		stored := func(id string) bool {
			_, err := client.Task(ctx, id)
			if !errors.Is(err, orbit.ErrNotFound) {
				expect(t, "reading a task", err, nil)
			}
			return err == nil
		}
		sub := queue.Subscription("ledger")
		must(sub.Configure(ctx, orbit.SubscriptionUpdate{Types: &[]string{"undelivered", "unread"}, Lease: new(orbit.Duration(time.Hour))}))(t)
		gone := queue.Subscription("gone")
		must(gone.Configure(ctx, orbit.SubscriptionUpdate{}))(t)

		undelivered := succeedNow(t, node, "q", "undelivered")
		delivery := receiveSome(t, sub, 0)[0]
		parent := succeedNow(t, node, "q", "parent", orbit.SerialKey("p"))
		child := must(queue.Submit(ctx, "child", nil, orbit.After(parent), orbit.Delay(time.Hour)))(t)
		plain := must(queue.Submit(ctx, "plain", nil, orbit.SerialKey("k"), orbit.Label("a", "b"), orbit.Group("g")))(t)
		must(client.Fail(ctx, orbit.Failure{Receipt: leaseUpTo(t, queue, 1, 0)[0].Receipt, Permanent: true}))(t)
		must(client.Retry(ctx, plain.ID, orbit.Action{}))(t)
		lease := leaseUpTo(t, queue, 1, 0)[0]
		must(client.Heartbeat(ctx, orbit.Heartbeat{Receipt: lease.Receipt, Checkpoint: []byte("1")}))(t)
		must(client.Complete(ctx, orbit.Completion{Receipt: lease.Receipt, KeyState: []byte("7")}))(t)
		unread := succeedNow(t, node, "q", "unread")
		expect(t, "an ack", client.Ack(ctx, receiveSome(t, gone, 0)[0].Receipt), nil)
		expect(t, "the delete", gone.Delete(ctx), nil)

		must(queue.Configure(ctx, orbit.QueueUpdate{Retention: new(orbit.Duration(time.Second))}))(t)
		eventually(t, "the plain task to go", func() bool { return !stored(plain.ID) })
		expect(t, "what is kept", fmt.Sprint(stored(undelivered), stored(parent), stored(child.ID), stored(unread)), "true true true true")

		expect(t, "the acks", client.Ack(ctx, delivery.Receipt, receiveSome(t, sub, 0)[0].Receipt), nil)
		must(client.Cancel(ctx, child.ID, orbit.Action{}))(t)
		eventually(t, "all tasks to go", func() bool { return must(client.CountTasks(ctx, orbit.TaskFilter{}))(t).Count == 0 })
		expect(t, "the key's state", string(must(queue.KeyState(ctx, "k"))(t).Value), "7")
		expect(t, "the bytes left, which are that state's", must(queue.Info(ctx))(t).Bytes, 2)
		if db.URL == "" {
			return
		}
		direct := must(testdb.Open(db.URL))(t)
		defer func() { _ = direct.Close() }()
		for _, table := range []string{"tasks", "task_keys", "tags", "troubles", "endings", "work", "lines", "progress", "events", "history", "acks", "dependencies", "groups"} {
			var rows int
			expect(t, "counting", direct.QueryRowContext(ctx, "SELECT COUNT(*) FROM orbit_"+table).Scan(&rows), nil)
			expect(t, "the rows of "+table, rows, 0)
		}
	})
}

func TestRetentionDeletesMoreBlocksThanOneSweepTakes(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		ctx, queue := t.Context(), startNode(t, db).Client.Queue("q")
		const tasks = 1200
		for range 2 {
			submitCopies(t, queue, tasks/2, orbit.TaskRequest{Type: "t", Labels: map[string]string{"bulky": strings.Repeat("x", 2000)}, Deadline: time.Unix(1, 0)})
		}
		eventually(t, "the tasks to miss their deadline", func() bool { return must(queue.Info(ctx))(t).Counts[orbit.StateCancelled] == tasks })
		if db.URL != "" {
			var blocks int
			expect(t, "counting", db.Open(t).QueryRowContext(ctx, "SELECT COUNT(*) FROM orbit_tasks").Scan(&blocks), nil)
			expect(t, "the blocks of bulky tasks", blocks, tasks)
		}
		must(queue.Configure(ctx, orbit.QueueUpdate{Retention: new(orbit.Duration(time.Second))}))(t)
		eventually(t, "all tasks to go", func() bool { return must(queue.Info(ctx))(t).Bytes == 0 })
	})
}
