package suite_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/orbittest"
)

// sumDependencies returns its payload plus the results of the tasks before it.
func sumDependencies(ctx context.Context, job *orbit.Job[int]) (int, error) {
	dependencies, err := job.Dependencies(ctx)
	sum := job.Payload
	for _, dependency := range dependencies {
		var result int
		err = errors.Join(err, dependency.DecodeResult(&result))
		sum += result
	}
	return sum, err
}

func TestDiamondInOneBatchPassesResultsOn(t *testing.T) {
	onEveryDatabase(t, func(t *testing.T, node *orbittest.Node) {
		ctx, queue := t.Context(), node.Client.Queue("q")
		task := func(key string, payload int, after ...string) orbit.TaskRequest {
			return must(orbit.NewTask("sum", payload, orbit.IdempotencyKey(key), orbit.After(after...)))(t)
		}
		tasks := must(queue.SubmitAtomic(ctx, []orbit.TaskRequest{task("join", 0, "key:left", "key:right"), task("left", 10, "key:root"), task("right", 100, "key:root"), task("root", 1)}))(t)
		waiting := must(node.Client.Task(ctx, tasks[1].ID))(t)
		expect(t, "the wait", fmt.Sprint(waiting.WaitingFor, waiting.BlockedBy), fmt.Sprint(orbit.WaitingForDependency, tasks[3].ID))
		worker := queue.Worker()
		orbit.Handle(worker, "sum", sumDependencies)
		orbittest.Run(t, worker)
		expect(t, "the sum", string(must(node.Client.Wait(ctx, tasks[0].ID))(t).Result), "112")
		late := must(queue.Submit(ctx, "sum", 1, orbit.After(tasks[0].ID)))(t)
		expect(t, "a task after one that has ended", string(must(node.Client.Wait(ctx, late.ID))(t).Result), "113")

		for cause, batch := range map[string][]orbit.TaskRequest{
			"cycle": {task("ok", 0), task("a", 0, "key:b"), task("b", 0, "key:a")}, "names no task": {task("ok", 0), task("c", 0, "key:nothing")},
		} {
			_, err := queue.SubmitAtomic(ctx, batch)
			expect(t, "a refusal for "+cause, errors.Is(err, orbit.ErrInvalid) && strings.Contains(err.Error(), cause), true)
		}
		expect(t, "the tasks stored", must(node.Client.CountTasks(ctx, orbit.TaskFilter{}))(t).Count, 5)
	})
}

func TestFailureCancelsDependantsUnlessTheyRunAnyway(t *testing.T) {
	onEveryDatabase(t, func(t *testing.T, node *orbittest.Node) {
		ctx, client, queue := t.Context(), node.Client, node.Client.Queue("q")
		root := must(queue.Submit(ctx, "root", nil))(t)
		child := must(queue.Submit(ctx, "child", nil, orbit.After(root.ID)))(t)
		grandchild := must(queue.Submit(ctx, "grandchild", nil, orbit.After(child.ID)))(t)
		must(queue.Submit(ctx, "cleanup", nil, orbit.After(root.ID), orbit.RunAnyway()))(t)
		must(client.Fail(ctx, orbit.Failure{Receipt: leaseUpTo(t, queue, 10, 0)[0].Receipt, Error: "card declined", Permanent: true}))(t)
		ended := must(client.Task(ctx, grandchild.ID))(t)
		expect(t, "the grandchild", ended.State == orbit.StateCancelled && strings.Contains(ended.Error, child.ID), true)
		cleanup := leaseUpTo(t, queue, 10, 0)
		expect(t, "what runs anyway", fmt.Sprintln(len(cleanup), cleanup[0].Dependencies[0].Error), "1 card declined\n")
		expect(t, "a new dependant", must(queue.Submit(ctx, "late", nil, orbit.After(root.ID)))(t).State, orbit.StateCancelled)

		_, err := client.Retry(ctx, child.ID, orbit.Action{})
		expect(t, "retrying the child first being refused", errors.Is(err, orbit.ErrWrongState), true)
		must(client.Retry(ctx, root.ID, orbit.Action{}))(t)
		expect(t, "the retried child", must(client.Retry(ctx, child.ID, orbit.Action{}))(t).WaitingFor, orbit.WaitingForDependency)
		completeAll(t, client, leaseUpTo(t, queue, 10, 0)...)
		expect(t, "what runs next", leaseUpTo(t, queue, 10, 0)[0].Task.ID, child.ID)
	})
}

func TestFanOutAndFanInLargerThanOneCommit(t *testing.T) {
	onEveryDatabase(t, func(t *testing.T, node *orbittest.Node) {
		ctx, queue := t.Context(), node.Client.Queue("q")
		const width = 2100
		root := must(queue.Submit(ctx, "sum", 1))(t)
		var parts []string
		for _, result := range must(queue.SubmitBatch(ctx, slices.Repeat([]orbit.TaskRequest{{Type: "sum", After: []string{root.ID}}}, width)))(t) {
			parts = append(parts, result.Task.ID)
		}
		join := must(queue.Submit(ctx, "sum", 0, orbit.After(parts...)))(t)
		worker := queue.Worker(orbit.Concurrency(500))
		orbit.Handle(worker, "sum", sumDependencies)
		orbittest.Run(t, worker)
		expect(t, "the sum", string(must(node.Client.Wait(ctx, join.ID))(t).Result), fmt.Sprint(width))
	})
}

func TestStepsAreSkippedOnRetryAndFollowUpCrossesQueues(t *testing.T) {
	onEveryDatabase(t, func(t *testing.T, node *orbittest.Node) {
		ctx, queue := t.Context(), node.Client.Queue("billing")
		var charges atomic.Int64
		worker := queue.Worker()
		orbit.Handle(worker, "order", func(ctx context.Context, job *orbit.Job[struct{}]) (int64, error) {
			charge, err := job.Step(ctx, "charge", func(context.Context) (int64, error) { return charges.Add(1), nil })
			if err = errors.Join(err, job.FollowUp("receipt", charge, orbit.InQueue("mail"))); err == nil && job.Task.Attempt == 1 {
				err = orbit.RetryAfter(0, errors.New("later"))
			}
			return charge, err
		})
		orbittest.Run(t, worker)
		done := must(node.Client.Wait(ctx, must(queue.Submit(ctx, "order", nil))(t).ID))(t)
		expect(t, "attempts and charges", fmt.Sprint(done.Attempt, charges.Load()), "2 1")
		mail := leaseUpTo(t, node.Client.Queue("mail"), 10, time.Minute)
		expect(t, "the follow-up", fmt.Sprintln(len(mail), string(mail[0].Task.Payload), mail[0].Task.SubmittedBy), "1 1 admin\n")
	})
}

func TestUniqueKeyDebounceAndDeadline(t *testing.T) {
	onEveryDatabase(t, func(t *testing.T, node *orbittest.Node) {
		ctx, client, queue := t.Context(), node.Client, node.Client.Queue("q")
		first := must(queue.Submit(ctx, "sync", 1, orbit.UniqueKey("u")))(t)
		second := must(queue.Submit(ctx, "sync", 2, orbit.UniqueKey("u")))(t)
		expect(t, "the second", fmt.Sprint(second.ID, second.Duplicate, string(second.Payload)), fmt.Sprint(first.ID, true, "1"))
		third := must(queue.Submit(ctx, "sync", 3, orbit.UniqueKey("u"), orbit.Debounce(50*time.Millisecond)))(t)
		expect(t, "the replaced", must(client.Task(ctx, first.ID))(t).State, orbit.StateCancelled)
		_, err := client.Retry(ctx, first.ID, orbit.Action{})
		expect(t, "its retry being refused", errors.Is(err, orbit.ErrWrongState), true)
		lease := leaseUpTo(t, queue, 10, time.Minute)[0]
		expect(t, "what runs", lease.Task.ID, third.ID)
		expect(t, "a debounce on a started task", must(queue.Submit(ctx, "sync", 4, orbit.UniqueKey("u"), orbit.Debounce(time.Second)))(t).Duplicate, true)
		completeAll(t, client, lease)

		late := must(queue.Submit(ctx, "sync", 5, orbit.UniqueKey("u"), orbit.StartWithin(50*time.Millisecond)))(t)
		late = must(client.Wait(ctx, late.ID))(t)
		expect(t, "a task past its deadline", late.State == orbit.StateCancelled && strings.Contains(late.Error, "deadline"), true)
		must(client.Retry(ctx, late.ID, orbit.Action{}))(t)
		expect(t, "its manual retry", leaseUpTo(t, queue, 10, 0)[0].Task.ID, late.ID)
	})
}
