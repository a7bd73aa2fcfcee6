package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/orbit-tasks/orbit/internal/testdb"
)

// workers is how many handlers each side may run at once.
const workers = 2000

// payload is 250 bytes as JSON.
type payload struct {
	SentAt int64  `json:"sent_at"`
	Filler string `json:"filler"`
}

var noise = testdb.Noise(4<<20, "")

// filler differs from task to task, so that no side gains by compressing it.
func filler(length int) string { return noise[rand.IntN(len(noise)-length):][:length] }

func newPayload() payload {
	return payload{time.Now().UnixMicro(), filler(250 - len(`{"sent_at":1234567890123456,"filler":""}`))}
}

// system is Orbit or a peer, ready for one run.
type system interface {
	// submit stores one task. Tasks with the same key, if it is not empty, run in order.
	submit(ctx context.Context, key string) error
	submitBatch(ctx context.Context, count int) error
	// work starts the workers, which call started for each task.
	work(ctx context.Context, started func(payload)) error
	// busy reports, cheaply, whether any task is unfinished.
	busy(ctx context.Context) (bool, error)
	succeeded(ctx context.Context) (int, error)
	close()
}

// side is a system and the number of tasks that it gets.
type side struct {
	name  string
	tasks int
	open  func(ctx context.Context, lab *lab, scale float64) (system, error)
}

// load submits the tasks of a run. One that is stored first is not timed, and the workers start after it.
type load struct {
	submit      func(ctx context.Context, s system, tasks int) error
	storedFirst bool
}

// inParallel has the submitters share the calls.
func inParallel(ctx context.Context, submitters, calls int, call func(i int) error) error {
	var next atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for range submitters {
		group.Go(func() error {
			for i := int(next.Add(1)) - 1; i < calls; i = int(next.Add(1)) - 1 {
				if err := errors.Join(ctx.Err(), call(i)); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

func singles(submitters int) load {
	return load{submit: func(ctx context.Context, s system, tasks int) error {
		return inParallel(ctx, submitters, tasks, func(int) error { return s.submit(ctx, "") })
	}}
}

const batchSize = 500

var (
	single = singles(64)
	keyed  = load{submit: func(ctx context.Context, s system, tasks int) error {
		return inParallel(ctx, 64, tasks, func(i int) error { return s.submit(ctx, strconv.Itoa(i%1000)) })
	}}
	batch = load{submit: func(ctx context.Context, s system, tasks int) error {
		return inParallel(ctx, 4, (tasks+batchSize-1)/batchSize, func(i int) error { return s.submitBatch(ctx, min(batchSize, tasks-i*batchSize)) })
	}}
	drain = load{submit: batch.submit, storedFirst: true}
	// steady submits 100 a second, whether or not earlier calls have returned.
	steady = load{submit: func(ctx context.Context, s system, tasks int) error {
		var group errgroup.Group
		tick := time.Tick(10 * time.Millisecond)
		for range tasks {
			<-tick
			group.Go(func() error { return s.submit(ctx, "") })
		}
		return group.Wait()
	}}
)

// sample is the outcome of one run.
type sample struct {
	rate, cpu float64
	// latencies is the milliseconds from submit to start.
	latencies []float64
}

func (s side) measure(ctx context.Context, lab *lab, l load, scale float64) (sample, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	opened, err := s.open(ctx, lab, scale)
	if err != nil {
		return sample{}, err
	}
	defer opened.close()
	return timeLoad(ctx, opened, l, max(int(float64(s.tasks)*scale), 1))
}

// timeLoad counts from the first submit to the last stored completion, and checks the counts.
func timeLoad(ctx context.Context, s system, l load, tasks int) (result sample, err error) {
	var mu sync.Mutex
	allStarted := make(chan struct{})
	startWorkers := func() error {
		return s.work(ctx, func(p payload) {
			latency := time.Since(time.UnixMicro(p.SentAt))
			mu.Lock()
			defer mu.Unlock()
			if result.latencies = append(result.latencies, latency.Seconds()*1000); len(result.latencies) == tasks {
				close(allStarted)
			}
		})
	}
	prepare, timed := startWorkers, func() error { return l.submit(ctx, s, tasks) }
	if l.storedFirst {
		prepare, timed = timed, prepare
	}
	if err := prepare(); err != nil {
		return result, err
	}
	start, cpu := time.Now(), cpuOfFamily()
	if err := timed(); err != nil {
		return result, err
	}
	select {
	case <-allStarted:
	case <-ctx.Done():
	}
	if err := until(ctx, func() (bool, error) { busy, err := s.busy(ctx); return !busy, err }); err != nil {
		return result, err
	}
	mu.Lock()
	defer mu.Unlock()
	result.rate, result.cpu = float64(tasks)/time.Since(start).Seconds(), float64((cpuOfFamily()-cpu).Microseconds())/float64(tasks)
	succeeded, err := s.succeeded(ctx)
	if err == nil && (succeeded != tasks || len(result.latencies) != tasks) {
		err = fmt.Errorf("of %d tasks, %d ran and %d are stored as succeeded", tasks, len(result.latencies), succeeded)
	}
	return result, err
}

func until(ctx context.Context, done func() (bool, error)) error {
	for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
		if ok, err := done(); ok || err != nil {
			return err
		}
	}
	return ctx.Err()
}
