package main

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/testdb"
)

const adminToken = "bench-admin-token"

// orbitSystem is the orbit program, reached through the SDK on loopback with a scoped token.
type orbitSystem struct {
	cleanup
	lab   *lab
	db    testdb.DB
	scale float64
	admin *orbit.Client
	// queues has the queue on each node, and pids their processes. Submits and workers are spread over them.
	queues []*orbit.Queue
	pids   []int
	url    string
	token  string
	calls  atomic.Int64

	// before is the queue as the features left it, and subscription one that must keep up.
	before       *orbit.QueueInfo
	subscription *orbit.Subscription
	keyed        atomic.Int64
}

// feature switches something on before a run.
type feature func(ctx context.Context, o *orbitSystem) error

func orbitOn(kind testdb.Kind, tasks int, features ...feature) side {
	name := "Orbit"
	if len(features) > 0 {
		name = "Orbit with it"
	}
	return side{name, tasks, func(ctx context.Context, lab *lab, scale float64) (system, error) {
		return openOrbit(ctx, lab, kind, scale, features...)
	}}
}

func openOrbit(ctx context.Context, lab *lab, kind testdb.Kind, scale float64, features ...feature) (o *orbitSystem, err error) {
	o = &orbitSystem{lab: lab, scale: scale}
	if o.db, err = lab.database(kind, &o.cleanup); err == nil {
		err = o.addNode(ctx)
	}
	for i := 0; i < len(features) && err == nil; i++ {
		err = features[i](ctx, o)
	}
	if err == nil {
		o.before, err = o.queue().Configure(ctx, orbit.QueueUpdate{})
	}
	if err != nil {
		o.close()
		return nil, err
	}
	return o, nil
}

// queue is the queue as the admin token reaches it.
func (o *orbitSystem) queue() *orbit.Queue { return o.admin.Queue("bench") }

func (o *orbitSystem) addNode(ctx context.Context) error {
	address, pid, err := serve(ctx, &o.cleanup, o.lab.orbit, "serve", "--db", o.db.URL, "--data", o.db.Dir, "--listen", "127.0.0.1:PORT")
	if err != nil {
		return err
	}
	if o.admin == nil {
		if o.admin, err = orbit.Connect(ctx, "http://"+address, adminToken); err != nil {
			return err
		}
		o.url = "http://" + address
		o.add(o.admin.Close)
		credential, err := o.admin.CreateCredential(ctx, orbit.DefaultApp, orbit.CredentialRequest{Name: "bench", Scopes: []orbit.Scope{orbit.ScopeSubmit, orbit.ScopeWork}})
		if err != nil {
			return err
		}
		o.token = credential.Token
	}
	client, err := orbit.Connect(ctx, "http://"+address, o.token)
	if err == nil {
		o.add(client.Close)
		o.queues, o.pids = append(o.queues, client.Queue("bench")), append(o.pids, pid)
	}
	return err
}

func (o *orbitSystem) next() *orbit.Queue { return o.queues[int(o.calls.Add(1))%len(o.queues)] }

func (o *orbitSystem) submit(ctx context.Context, key string) error {
	if key != "" {
		o.keyed.Add(1)
	}
	_, err := o.next().Submit(ctx, "job", newPayload(), orbit.SerialKey(key))
	return err
}

func (o *orbitSystem) submitBatch(ctx context.Context, count int) error {
	return submitAll(ctx, o.next(), count, func(int) []orbit.TaskOption { return nil })
}

func submitAll(ctx context.Context, queue *orbit.Queue, count int, options func(i int) []orbit.TaskOption) (err error) {
	requests := make([]orbit.TaskRequest, count)
	for i := range requests {
		if requests[i], err = orbit.NewTask("job", newPayload(), options(i)...); err != nil {
			return err
		}
	}
	results, err := queue.SubmitBatch(ctx, requests)
	for _, result := range results {
		if result.Error != nil {
			return result.Error
		}
	}
	return err
}

// start runs a worker or consumer until the returned function, or the end of the run, stops it.
func (o *orbitSystem) start(ctx context.Context, run func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := run(ctx); err != nil {
			slog.Error("a worker or consumer ended", "error", err)
		}
	}()
	stop = func() { cancel(); <-done }
	o.add(stop)
	return stop
}

func newWorker(queue *orbit.Queue, concurrency int, started func(payload)) *orbit.Worker {
	worker := queue.Worker(orbit.Concurrency(concurrency))
	orbit.Handle(worker, "job", func(_ context.Context, job *orbit.Job[payload]) (_ *struct{}, err error) {
		if started(job.Payload); job.Task.SerialKey == "" {
			return nil, nil
		}
		var count int
		if err := job.KeyState(&count); err != nil {
			return nil, err
		}
		return nil, job.SetKeyState(count + 1)
	})
	return worker
}

func (o *orbitSystem) work(ctx context.Context, started func(payload)) error {
	for _, queue := range o.queues {
		o.start(ctx, newWorker(queue, workers/len(o.queues), started).Run)
	}
	return nil
}

func (o *orbitSystem) busy(ctx context.Context) (bool, error) {
	info, err := o.queue().Info(ctx)
	if err != nil {
		return false, err
	}
	now, before := info.Totals, o.before.Totals
	if unfinished := now.Succeeded-before.Succeeded < now.Submitted-before.Submitted; unfinished || o.subscription == nil {
		return unfinished, nil
	}
	subscription, err := o.subscription.Info(ctx)
	return err == nil && subscription.Acked < info.Totals.Succeeded, err
}

// succeeded also checks that the keys' states add up to the keyed tasks.
func (o *orbitSystem) succeeded(ctx context.Context) (int, error) {
	states, err := o.queue().ListKeyStates(ctx, "", orbit.Page{Limit: orbit.MaxBatchItems})
	if err != nil {
		return 0, err
	}
	missing := o.keyed.Load()
	for _, state := range states.KeyStates {
		var count int64
		_, _ = fmt.Sscan(string(state.Value), &count)
		missing -= count
	}
	if missing != 0 {
		return 0, fmt.Errorf("the keys' states are off by %d", missing)
	}
	info, err := o.queue().Info(ctx)
	if err != nil {
		return 0, err
	}
	return int(info.Totals.Succeeded - o.before.Totals.Succeeded), nil
}
