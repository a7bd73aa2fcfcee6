package suite_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/testdb"
	"github.com/orbit-tasks/orbit/orbittest"
)

// succeedNow runs one task to success, and returns its id.
func succeedNow(t *testing.T, node *orbittest.Node, queue, taskType string, options ...orbit.TaskOption) string {
	t.Helper()
	must(node.Client.Queue(queue).Submit(t.Context(), taskType, nil, options...))(t)
	lease := must(node.Client.Queue(queue).Claim(t.Context(), orbit.Claim{}))(t)[0]
	return must(node.Client.Complete(t.Context(), orbit.Completion{Receipt: lease.Receipt, Result: []byte(`{"n":9007199254740993,"s":"<&>"}`)}))(t).ID
}

func receiveSome(t *testing.T, sub *orbit.Subscription, wait time.Duration) []orbit.Delivery {
	t.Helper()
	return must(sub.Receive(t.Context(), orbit.Claim{Max: 100, Wait: orbit.Duration(wait)}))(t)
}

func TestDeliveryKeepsItsIDAndBytesUntilAcknowledged(t *testing.T) {
	onEveryDatabase(t, func(t *testing.T, node *orbittest.Node) {
		ctx, client := t.Context(), node.Client
		id := succeedNow(t, node, "q", "charge")
		sub := client.Queue("q").Subscription("ledger")
		expect(t, "pending", must(sub.Configure(ctx, orbit.SubscriptionUpdate{Lease: new(orbit.Duration(time.Second))}))(t).Pending, 1)
		first := receiveSome(t, sub, 0)[0]
		expect(t, "the subject", first.Event.Subject, id)
		expect(t, "the result", string(first.Event.Data.Result), `{"n":9007199254740993,"s":"<&>"}`)
		expect(t, "the oldest event", must(sub.Info(ctx))(t).OldestAt, first.Event.Time)

		eventually(t, "the lease to run out", func() bool { return must(client.Delivery(ctx, first.ID))(t).State == orbit.DeliveryPending })
		must(sub.Configure(ctx, orbit.SubscriptionUpdate{Lease: new(orbit.Duration(time.Hour))}))(t)
		second := receiveSome(t, sub, time.Minute)[0]
		must(sub.Pause(ctx))(t)
		expect(t, "the id", second.ID, first.ID)
		expect(t, "the bytes", string(second.Event.Raw), string(first.Event.Raw))
		expect(t, "the attempt", second.Attempt, 2)
		expect(t, "a stale ack being refused", errors.Is(client.Ack(ctx, first.Receipt), orbit.ErrLeaseLost), true)
		expect(t, "the ack", client.Ack(ctx, second.Receipt), nil)
		expect(t, "its repeat", client.Ack(ctx, second.Receipt), nil)
		expect(t, "a stale ack afterwards", errors.Is(client.Ack(ctx, first.Receipt), orbit.ErrLeaseLost), true)
		info := must(client.Delivery(ctx, first.ID))(t)
		expect(t, "the end", fmt.Sprint(info.State, info.Attempts, info.AcknowledgedAt.IsZero()), fmt.Sprint(orbit.DeliveryAcked, 2, false))
		expect(t, "pending", must(sub.Info(ctx))(t).Pending, 0)
	})
}

func TestDeadDeliveryHoldsUpOnlyItsKey(t *testing.T) {
	onEveryDatabase(t, func(t *testing.T, node *orbittest.Node) {
		ctx, client := t.Context(), node.Client
		sub := client.Queue("q").Subscription("ledger")
		must(sub.Configure(ctx, orbit.SubscriptionUpdate{MaxAttempts: new(1)}))(t)
		succeedNow(t, node, "q", "charge", orbit.SerialKey("a"))
		refund := succeedNow(t, node, "q", "refund", orbit.SerialKey("a"))
		other := succeedNow(t, node, "q", "charge", orbit.SerialKey("b"))
		got := receiveSome(t, sub, 0)
		expect(t, "the deliveries", len(got), 2)
		expect(t, "the other key's", got[1].Event.Subject, other)
		nack := func(delivery orbit.Delivery) {
			results := must(client.ReportDeliveries(ctx, orbit.DeliveryNack, orbit.Receipts{Receipts: []string{delivery.Receipt, delivery.Receipt}, Error: "no"}))(t)
			expect(t, "a nack and its repeat", results[0].OK && results[1].OK, true)
		}
		nack(got[0])
		expect(t, "deliveries behind a dead one", len(receiveSome(t, sub, 0)), 0)
		dead := must(sub.Dead(ctx, orbit.Page{}))(t).Deliveries
		expect(t, "the dead", fmt.Sprint(len(dead), dead[0].ID, dead[0].Error), fmt.Sprint(1, got[0].ID, "no"))

		must(client.Redeliver(ctx, got[0].ID))(t)
		nack(receiveSome(t, sub, 0)[0])
		expect(t, "dead again", must(sub.Info(ctx))(t).Dead, 1)
		expect(t, "the skip", must(client.Skip(ctx, got[0].ID))(t).State, orbit.DeliverySkipped)
		expect(t, "the next of the key", receiveSome(t, sub, 0)[0].Event.Subject, refund)
	})
}

func TestSubscriptionFiltersReplayAndDelete(t *testing.T) {
	onEveryDatabase(t, func(t *testing.T, node *orbittest.Node) {
		ctx, queue := t.Context(), node.Client.Queue("q")
		old := succeedNow(t, node, "q", "charge")
		sub := queue.Subscription("charges")
		must(sub.Configure(ctx, orbit.SubscriptionUpdate{From: orbit.FromNow, Types: &[]string{"charge"}, States: &[]orbit.State{orbit.StateSucceeded}}))(t)
		succeedNow(t, node, "q", "mail")
		must(node.Client.Cancel(ctx, must(queue.Submit(ctx, "charge", nil))(t).ID, orbit.Action{}))(t)
		wanted := succeedNow(t, node, "q", "charge")
		expect(t, "pending", must(sub.Pause(ctx))(t).Pending, 1)
		expect(t, "deliveries while paused", len(receiveSome(t, sub, 0)), 0)
		must(sub.Resume(ctx))(t)
		got := receiveSome(t, sub, 0)
		expect(t, "the delivery", fmt.Sprint(len(got), got[0].Event.Subject), fmt.Sprint(1, wanted))

		expect(t, "pending after a replay", must(sub.Replay(ctx, time.Time{}))(t).Pending, 2)
		again := receiveSome(t, sub, 0)
		expect(t, "the replay", fmt.Sprint(again[0].Event.Subject, again[1].ID), fmt.Sprint(old, got[0].ID))
		expect(t, "the journal", len(must(queue.Events(ctx, orbit.EventQuery{}))(t).Events), 4)

		expect(t, "the delete", sub.Delete(ctx), nil)
		expect(t, "consuming it", errors.Is(sub.Consume(ctx, nil), orbit.ErrNotFound), true)
		expect(t, "a namesake's backlog", must(sub.Configure(ctx, orbit.SubscriptionUpdate{}))(t).Pending, 4)
	})
}

func TestCompetingConsumersSeeEachKeyInOrder(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		ctx, nodes := t.Context(), []*orbittest.Node{startNode(t, db), startNode(t, db)}
		const keys, each = 5, 20
		sub := nodes[0].Client.Queue("q").Subscription("ledger")
		must(sub.Configure(ctx, orbit.SubscriptionUpdate{}))(t)
		var mu sync.Mutex
		last := map[string]int{}
		for _, node := range nodes {
			orbittest.Run(t, node.Client.Queue("q").Subscription("ledger").Consumer(func(ctx context.Context, event orbit.Event) error {
				var count int
				if err := event.DecodeResult(&count); err != nil {
					return err
				}
				if count%7 == 0 && orbit.DeliveryOf(ctx).Attempt == 1 {
					return orbit.RetryAfter(10*time.Millisecond, errors.New("not yet"))
				}
				mu.Lock()
				defer mu.Unlock()
				if last[event.Data.SerialKey]++; last[event.Data.SerialKey] != count {
					t.Errorf("key %s: event %d came in place %d", event.Data.SerialKey, count, last[event.Data.SerialKey])
				}
				return nil
			}))
		}
		worker := nodes[1].Client.Queue("q").Worker()
		orbit.Handle(worker, "add", addOne)
		orbittest.Run(t, worker)
		var requests []orbit.TaskRequest
		for i := range keys * each {
			requests = append(requests, orbit.TaskRequest{Type: "add", SerialKey: fmt.Sprint(i % keys)})
		}
		must(nodes[0].Client.Queue("q").SubmitAtomic(ctx, requests))(t)
		eventually(t, "every ack", func() bool { return must(sub.Info(ctx))(t).Acked == keys*each })
		expect(t, "pending", must(sub.Info(ctx))(t).Pending, 0)
	})
}
