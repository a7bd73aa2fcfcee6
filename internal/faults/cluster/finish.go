package cluster

import (
	"context"
	"encoding/json"

	"golang.org/x/sync/errgroup"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/faults/history"
)

// Finish stops the traffic, lets the backlog drain, and fails the test if a guarantee was broken.
func (c *Cluster) Finish() {
	c.t.Helper()
	violations := c.Judge()
	for _, violation := range violations[:min(len(violations), 20)] {
		c.t.Error(violation)
	}
	if len(violations) > 0 {
		c.t.Fatalf("%d violations", len(violations))
	}
}

// Judge is Finish, but returns the violations.
func (c *Cluster) Judge() []history.Violation {
	c.t.Helper()
	c.drain()
	records, final := c.Records(), c.final()
	lost := 0
	for _, task := range final.Tasks {
		for _, attempt := range task.Attempts {
			if attempt.Kind == "lost" {
				lost++
			}
		}
	}
	c.t.Logf("judging %d records: %d tasks, %d lost attempts, %d events applied, %d orders, %d documents", len(records), len(final.Tasks), lost, len(final.Ledger), len(final.Orders), len(final.Documents))
	return history.Check(records, final)
}

// Stop ends the actors that have one of the roles, with SIGTERM.
func (c *Cluster) Stop(roles ...Role) {
	c.t.Helper()
	for _, actor := range c.Playing(roles...) {
		// An actor that has only just started may not catch the signal yet.
		if actor.Running() && actor.Terminate() > 0 {
			c.t.Errorf("%s did not stop cleanly", actor.Name)
		}
	}
}

func (c *Cluster) drain() {
	c.t.Helper()
	c.Stop(Producer, Clerk, Tenant, Signer)
	c.stopSchedule()
	if len(c.Playing(Consumer)) == 0 {
		c.Add(Consumer)
	}
	business := c.Business.Open(c.t)
	c.awaitNone("outbox rows to be relayed", func() (left int64) {
		c.must(business.QueryRowContext(c.t.Context(), "SELECT COUNT(*) FROM orbit_outbox WHERE parked = 0").Scan(&left))
		return left
	})
	c.awaitSettled(c.Queue)
	c.drainTenants()
	c.awaitNone("events to be acknowledged", func() int64 {
		info, err := c.Queue.Subscription(history.Ledger).Info(c.t.Context())
		c.must(err)
		return info.Pending + info.Dead
	})
	c.Stop(Relay, Worker, Consumer)
}

func (c *Cluster) awaitSettled(queue *orbit.Queue) {
	c.t.Helper()
	c.awaitNone("tasks of "+queue.Name()+" to settle", func() int64 {
		info, err := queue.Info(c.t.Context())
		c.must(err)
		return info.Counts[orbit.StatePending] + info.Counts[orbit.StateRunning]
	})
}

// final reads Orbit through its public interface, and the business's database with SQL.
func (c *Cluster) final() *history.Final {
	c.t.Helper()
	ctx := c.t.Context()
	final := &history.Final{
		Tasks: c.tasks(c.Client, history.Main), KeyStates: map[string]int64{}, Ledger: map[string]int{},
		Orders: c.names("SELECT name FROM orders"), Documents: c.documents(),
	}
	if c.tenant != nil {
		final.Tasks = append(final.Tasks, c.tasks(c.tenant, history.Limited)...)
	}
	for _, count := range c.skippedTicks {
		final.SkippedTicks += count
	}
	for _, id := range c.names("SELECT name FROM " + history.Ledger) {
		final.Ledger[id]++
	}
	for _, options := range c.names("SELECT options FROM orbit_outbox") {
		var request orbit.TaskRequest
		c.must(json.Unmarshal([]byte(options), &request))
		final.Parked = append(final.Parked, request.BusinessKey)
	}
	for page := (orbit.Page{Limit: orbit.MaxBatchItems}); ; {
		states, err := c.Queue.ListKeyStates(ctx, "", page)
		c.must(err)
		for _, state := range states.KeyStates {
			var count int64
			c.must(json.Unmarshal(state.Value, &count))
			final.KeyStates[state.Key] = count
		}
		if page.Cursor = states.NextCursor; page.Cursor == "" {
			break
		}
	}
	for query := (orbit.EventQuery{Limit: orbit.MaxBatchItems}); ; {
		page, err := c.Queue.Events(ctx, query)
		c.must(err)
		for _, event := range page.Events {
			final.Journal = append(final.Journal, history.Event{
				ID: event.ID, Task: event.Subject, State: event.Data.State, Digest: history.Digest(event.Raw), Result: history.Digest(event.Data.Result),
			})
		}
		if query.Cursor = page.NextCursor; len(page.Events) == 0 {
			return final
		}
	}
}

func (c *Cluster) names(query string) (names []string) {
	c.t.Helper()
	rows, err := c.Business.Open(c.t).QueryContext(c.t.Context(), query)
	c.must(err)
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		var name string
		c.must(rows.Scan(&name))
		names = append(names, name)
	}
	c.must(rows.Err())
	return names
}

func (c *Cluster) tasks(client *orbit.Client, queue string) (tasks []*history.Task) {
	c.t.Helper()
	var readers errgroup.Group
	readers.SetLimit(16)
	for stored, err := range client.Tasks(c.t.Context(), orbit.TaskFilter{Queue: queue}) {
		c.must(err)
		task := &history.Task{
			ID: stored.ID, Queue: queue, Name: stored.BusinessKey, Type: stored.Type, Key: stored.SerialKey, State: stored.State,
			Payload: history.Digest(stored.Payload), ResultDigest: history.Digest(stored.Result),
			Created: stored.CreatedAt, ScheduledFor: stored.ScheduledFor, Ended: stored.EndedAt,
		}
		readers.Go(func() (err error) {
			task.Attempts, err = attemptsOf(c.t.Context(), client, stored)
			return err
		})
		var payload history.Payload
		c.must(json.Unmarshal(stored.Payload, &payload))
		if task.Odd = history.Digest(payload.Odd); stored.State == orbit.StateSucceeded {
			c.must(json.Unmarshal(stored.Result, &task.Result))
		}
		tasks = append(tasks, task)
	}
	c.must(readers.Wait())
	return tasks
}

func attemptsOf(ctx context.Context, client *orbit.Client, task *orbit.Task) (attempts []history.Attempt, err error) {
	// Three versions leave room for one lease alone, whose fence is the time of its start. That spares most calls.
	if task.Version == 3 && task.State == orbit.StateSucceeded {
		return []history.Attempt{{Fence: task.StartedAt.UnixMicro(), Began: task.StartedAt, Ended: task.EndedAt, Kind: string(task.State)}}, nil
	}
	recorded, err := client.History(ctx, task.ID)
	if err != nil {
		return nil, err
	}
	for _, entry := range recorded.Entries {
		if entry.Fence != 0 {
			attempts = append(attempts, history.Attempt{Fence: entry.Fence, Began: entry.At, Ended: entry.EndedAt, Kind: entry.Kind})
		}
	}
	return attempts, nil
}
