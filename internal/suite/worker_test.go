package suite_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/faults"
	"github.com/orbit-tasks/orbit/internal/testdb"
	"github.com/orbit-tasks/orbit/orbittest"
)

type anyJob = orbit.Job[any]

// workerOf returns a worker of the queue "q" with one handler, for the type "t".
func workerOf[P, R any](client *orbit.Client, handler func(context.Context, *orbit.Job[P]) (R, error), options ...orbit.Option) *orbit.Worker {
	worker := client.Queue("q").Worker(options...)
	orbit.Handle(worker, "t", handler)
	return worker
}

// untilInterrupted is a handler that says when it starts, and then why its context ended.
type untilInterrupted struct {
	started chan struct{}
	causes  chan error
}

func newUntilInterrupted() untilInterrupted {
	return untilInterrupted{make(chan struct{}, 100), make(chan error, 100)}
}

func (h untilInterrupted) handle(ctx context.Context, _ *anyJob) (any, error) {
	h.started <- struct{}{}
	<-ctx.Done()
	h.causes <- context.Cause(ctx)
	return nil, ctx.Err()
}

func TestTypedHandlerGetsItsPayloadAndGivesAResult(t *testing.T) {
	type charge struct {
		Cents int64 `json:"cents"`
	}
	onEveryDatabase(t, func(t *testing.T, node *orbittest.Node) {
		ctx, api := t.Context(), overHTTP(t, node)
		orbittest.Run(t, workerOf(node.Client, func(_ context.Context, job *orbit.Job[charge]) (charge, error) {
			return charge{job.Payload.Cents + 2}, errors.Join(job.SetKeyState(job.Fence), job.FollowUp("next", "<b>", orbit.Delay(time.Hour)))
		}, orbit.Name("till-3")))
		task := must(node.Client.Queue("q").Submit(ctx, "t", charge{9007199254740991}, orbit.SerialKey("k")))(t)
		expectError(t, task.DecodeResult(new(charge)), orbit.ErrWrongState)
		var result charge
		expect(t, "the error", must(node.Client.Wait(ctx, task.ID))(t).DecodeResult(&result), nil)
		expect(t, "the result", result.Cents, 9007199254740993)
		attempt := api.get("/v1/tasks/"+task.ID+"/history").at("entries.0").has("actor", `"till-3"`)
		api.get("/v1/queues/q/key-state?key=k").has("key_state", attempt.at("fence").json)
		api.get("/v1/tasks?type=next").has("tasks.0.payload", `"<b>"`)

		api.settled(api.submit(`{"type":"t","payload":{"cents":"many"}}`)).has("state", `"failed"`, "attempt", "1").mentions("error", "cents")
	})
}

type brokenError struct{ text string }

func (e *brokenError) Error() string { return e.text }

func TestHandlersOutcomeDecidesWhatFollows(t *testing.T) {
	broke := errors.New("broke")
	cases := []struct {
		name, fields string
		// first is the first run of the handler. Later ones succeed.
		first                 func(context.Context) (any, error)
		state, attempt, error string
	}{
		{"error", `"max_attempts":1`, func(context.Context) (any, error) { return nil, broke }, "failed", "1", "broke"},
		{"error, retried", ``, func(context.Context) (any, error) { return nil, orbit.RetryAfter(0, broke) }, "succeeded", "2", ""},
		{"error under review", `"on_lost":"review"`, func(context.Context) (any, error) { return nil, broke }, "succeeded", "2", ""},
		{"error with bad bytes", `"max_attempts":1`, func(context.Context) (any, error) { return nil, errors.New("a\xff\x00b") }, "failed", "1", "a\uFFFD\x00b"},
		{"permanent, wrapped", ``, func(context.Context) (any, error) { return nil, fmt.Errorf("outer: %w", orbit.Permanent(broke)) }, "failed", "1", "outer: broke"},
		{"unknown", ``, func(context.Context) (any, error) { return nil, orbit.Unknown(broke) }, "succeeded", "2", ""},
		{"unknown under review", `"on_lost":"review"`, func(context.Context) (any, error) { return nil, orbit.Unknown(broke) }, "needs_review", "1", "broke"},
		{"snooze", `"max_attempts":1`, func(context.Context) (any, error) { return nil, orbit.Snooze(50 * time.Millisecond) }, "succeeded", "1", ""},
		{"panic", `"max_attempts":1`, func(context.Context) (any, error) { panic("boom") }, "failed", "1", "worker_test.go"},
		{"panic under review", `"on_lost":"review"`, func(context.Context) (any, error) { panic("boom") }, "needs_review", "1", "boom"},
		{"nil pointer as error", `"max_attempts":1`, func(context.Context) (any, error) { return nil, (*brokenError)(nil) }, "failed", "1", ""},
		{"goroutine exits", `"on_lost":"review"`, func(context.Context) (any, error) { runtime.Goexit(); return nil, nil }, "needs_review", "1", ""},
		{"timeout", `"timeout":"50ms","max_attempts":1`, func(ctx context.Context) (any, error) { <-ctx.Done(); return nil, ctx.Err() }, "failed", "1", "timeout"},
		{"timeout under review", `"timeout":"50ms","on_lost":"review"`, func(ctx context.Context) (any, error) { <-ctx.Done(); return nil, ctx.Err() }, "needs_review", "1", "timeout"},
		{"result too large", ``, func(context.Context) (any, error) { return strings.Repeat("x", 1<<20), nil }, "needs_review", "1", "result"},
		{"result not JSON", ``, func(context.Context) (any, error) { return make(chan int), nil }, "needs_review", "1", "result"},
	}
	onEveryDatabase(t, func(t *testing.T, node *orbittest.Node) {
		api, runs, ids := overHTTP(t, node), make([]atomic.Int64, len(cases)), make([]string, len(cases))
		orbittest.Run(t, workerOf(node.Client, func(ctx context.Context, job *orbit.Job[int]) (any, error) {
			if runs[job.Payload].Add(1) > 1 {
				return "done", nil
			}
			return cases[job.Payload].first(ctx)
		}))
		for i, c := range cases {
			ids[i] = api.submit(`{"type":%q,"business_key":%q,"payload":%d%s}`, "t", c.name, i, strings.TrimSuffix(","+c.fields, ","))
		}
		for i, c := range cases {
			if task := api.settled(ids[i]).has("state", `"`+c.state+`"`, "attempt", c.attempt); c.error != "" {
				task.mentions("error", c.error)
			}
		}
	})
}

func TestTaskWithNoHandlerWaitsForAWorkerThatHasOne(t *testing.T) {
	onEveryDatabase(t, func(t *testing.T, node *orbittest.Node) {
		api := overHTTP(t, node)
		orbittest.Run(t, workerOf(node.Client, addOne))
		id := api.submit(`{"type":"new","serial_key":"k","max_attempts":1,"on_lost":"review"}`)
		var task rawReply
		// It is offered again after each delay, so a slow look may find it running.
		eventually(t, "the task to be handed back", func() bool {
			task = api.task(id)
			return task.at("run_at").json != "" && task.text("state") == "pending"
		})
		task.has("waiting_for", `"worker"`, "attempt", "0")

		upgraded := node.Client.Queue("q").Worker()
		orbit.Handle(upgraded, "new", addOne)
		orbittest.Run(t, upgraded)
		api.settled(id).has("state", `"succeeded"`, "attempt", "1")
	})
}

func TestWorkerRunsNoMoreThanItsConcurrency(t *testing.T) {
	onEveryDatabase(t, func(t *testing.T, node *orbittest.Node) {
		queue, handler := node.Client.Queue("q"), newUntilInterrupted()
		must(queue.SubmitBatch(t.Context(), slices.Repeat([]orbit.TaskRequest{{Type: "t"}}, 10)))(t)
		orbittest.Run(t, workerOf(node.Client, handler.handle, orbit.Concurrency(3)))
		for range 3 {
			faults.Await(t, "a handler to start", handler.started)
		}
		expect(t, "the tasks left for others", len(overHTTP(t, node).claimAll()), 7)
	})
}

func TestRenewingHandlerOutlivesItsLeaseTenTimesInOneAttempt(t *testing.T) {
	onEveryDatabase(t, func(t *testing.T, node *orbittest.Node) {
		api := overHTTP(t, node)
		api.put("/v1/queues/q", `{"lease":"2s"}`).is(200)
		var runs atomic.Int64
		for range 2 {
			orbittest.Run(t, workerOf(node.Client, func(context.Context, *anyJob) (any, error) {
				runs.Add(1)
				time.Sleep(20 * time.Second)
				return nil, nil
			}))
		}
		api.settled(api.submit(`{"type":"t"}`)).has("state", `"succeeded"`, "attempt", "1")
		expect(t, "the runs", runs.Load(), 1)
	})
}

func TestNextAttemptResumesFromTheCheckpoint(t *testing.T) {
	onEveryDatabase(t, func(t *testing.T, node *orbittest.Node) {
		api := overHTTP(t, node)
		orbittest.Run(t, workerOf(node.Client, func(ctx context.Context, job *anyJob) (page int, err error) {
			if err := job.LastCheckpoint(&page); err != nil || page == 3 {
				return page, errors.Join(err, job.Progress("nearly"), job.Progress("all"))
			}
			return 0, orbit.RetryAfter(0, errors.Join(job.Checkpoint(ctx, page+1), errors.New("crashed")))
		}))
		api.settled(api.submit(`{"type":"t"}`)).has("result", "3", "attempt", "4", "progress", `"all"`)
	})
}

func TestCancelReachesAHandlerOnAnotherNodeWithNoWaitForAHeartbeat(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		api, handler := overHTTP(t, startNode(t, db)), newUntilInterrupted()
		api.put("/v1/queues/q", `{"lease":"1h"}`).is(200)
		orbittest.Run(t, workerOf(startNode(t, db).Client, handler.handle))
		for policy, state := range map[string]string{"retry": `"cancelled"`, "review": `"needs_review"`} {
			id := api.submit(`{"type":"t","on_lost":%q}`, policy)
			faults.Await(t, "the handler to start", handler.started)
			api.post("/v1/tasks/"+id+"/cancel", "").is(200)
			expectError(t, faults.Await(t, "the handler to be cancelled", handler.causes), orbit.ErrCancelRequested)
			api.settled(id).has("state", state)
		}
	})
}

func TestHandlerIsCancelledOnceItsLeaseIsInDoubt(t *testing.T) {
	t.Parallel()
	node, handler := orbittest.Start(t), newUntilInterrupted()
	api := overHTTP(t, node)
	api.put("/v1/queues/q", `{"lease":"2s"}`).is(200)
	client, proxy := throughProxy(t, node)
	orbittest.Run(t, workerOf(client, handler.handle, orbit.Concurrency(1)))
	id := api.submit(`{"type":"t"}`)
	faults.Await(t, "the handler to start", handler.started)

	proxy.Silence()
	defer proxy.Restore()
	expectError(t, faults.Await(t, "the handler to be cancelled", handler.causes), orbit.ErrLeaseLost)
	api.claim(id).has("task.attempt", "2")
}

func TestLostCompletionIsResentAndTheHandlerRunsOnce(t *testing.T) {
	onEveryDatabase(t, func(t *testing.T, node *orbittest.Node) {
		api := overHTTP(t, node)
		client, proxy := throughProxy(t, node)
		var runs atomic.Int64
		orbittest.Run(t, workerOf(client, func(_ context.Context, job *anyJob) (int64, error) {
			return runs.Add(1), job.FollowUp("later", nil, orbit.Delay(time.Hour))
		}))
		for i, effect := range []faults.Effect{faults.DropRequest, faults.DropReply} {
			lost := proxy.Arm(effect, faults.Mentioning(`"complete"`))
			resent := make(chan struct{}, 100)
			watch := proxy.Arm(faults.DropRequest, func(r *faults.Request) bool {
				if strings.Contains(r.Text, `"complete"`) {
					resent <- struct{}{}
				}
				return false
			})
			id := api.submit(`{"type":"t"}`)
			lost.Await()
			faults.Await(t, "the completion to be resent", resent)
			watch.Disarm()
			api.settled(id).has("state", `"succeeded"`, "attempt", "1", "result", fmt.Sprint(i+1))
		}
		expect(t, "the runs", runs.Load(), 2)
		expect(t, "the follow-ups", pendingCount(t, client.Queue("q")), 2)
		api.expectEvents("succeeded succeeded")
	})
}

func TestStopInterruptsHandlersAndHandsTheirTasksBack(t *testing.T) {
	onEveryDatabase(t, func(t *testing.T, node *orbittest.Node) {
		api, handler := overHTTP(t, node), newUntilInterrupted()
		ctx, stop := context.WithCancel(t.Context())
		ended := make(chan error, 1)
		go func() { ended <- workerOf(node.Client, handler.handle).Run(ctx) }()
		repeatable, delicate := api.submit(`{"type":"t","max_attempts":1}`), api.submit(`{"type":"t","on_lost":"review"}`)
		faults.Await(t, "a handler to start", handler.started)
		faults.Await(t, "a handler to start", handler.started)

		stop()
		expect(t, "Run's error", faults.Await(t, "Run to return", ended), nil)
		expectError(t, <-handler.causes, orbit.ErrStopped)
		api.task(repeatable).has("state", `"pending"`, "attempt", "0")
		api.task(delicate).has("state", `"needs_review"`)
	})
}

func TestDrainFinishesRunningTasksAndTakesNoMore(t *testing.T) {
	onEveryDatabase(t, func(t *testing.T, node *orbittest.Node) {
		api := overHTTP(t, node)
		client, proxy := throughProxy(t, node)
		started, finish, ended := make(chan struct{}, 2), make(chan struct{}), make(chan error, 1)
		worker := workerOf(client, func(ctx context.Context, _ *anyJob) (any, error) {
			started <- struct{}{}
			<-finish
			return nil, ctx.Err()
		}, orbit.Concurrency(1))
		go func() { ended <- worker.Run(t.Context()) }()
		running, next := api.submit(`{"type":"t"}`), api.submit(`{"type":"t"}`)
		faults.Await(t, "the handler to start", started)

		told := proxy.Arm(faults.StallRequest, faults.Mentioning(`"stop"`))
		worker.Drain()
		told.Await()
		proxy.Restore()
		close(finish)
		expect(t, "Run's error", faults.Await(t, "Run to return", ended), nil)
		api.task(running).has("state", `"succeeded"`)
		api.task(next).has("state", `"pending"`, "version", "1")
	})
}
