package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/faults/history"
)

func (a *actor) work(ctx context.Context) error { return a.worker(a.Queue).Run(ctx) }

func (a *actor) worker(queue string) *orbit.Worker {
	worker := a.client.Queue(queue).Worker(orbit.Name(a.Name), orbit.Concurrency(a.Concurrency))
	orbit.Handle(worker, orbit.AnyType, a.handle)
	return worker
}

// handle ignores a lost lease and reports anyway, as a careless handler would. Only a stop interrupts it.
func (a *actor) handle(ctx context.Context, job *orbit.Job[history.Payload]) (result history.Result, err error) {
	task := job.Task
	result = history.Result{Fence: job.Fence, Odd: job.Payload.Odd}
	if err := job.KeyState(&result.Count); err != nil {
		return result, err
	}
	a.Add(history.Record{
		Kind: history.Started, Name: task.BusinessKey, ID: task.ID, Key: task.SerialKey,
		Fence: job.Fence, Digest: history.Digest(task.Payload), Text: task.Queue,
	})
	if err := pass(ctx, job, "act"); err != nil {
		return result, err
	}
	time.Sleep(job.Payload.Pause)
	a.Add(history.Record{Kind: history.Acted, ID: task.ID, Fence: job.Fence})
	if err := pass(ctx, job, "return"); err != nil {
		return result, err
	}

	next := orbit.BusinessKey(history.FollowUpOf(task.BusinessKey))
	switch task.Type {
	case history.Add:
		result.Count++
		err = job.SetKeyState(result.Count)
	case history.Chain:
		err = job.FollowUp(history.Plain, json.RawMessage(`{}`), next, orbit.MaxAttempts(task.MaxAttempts))
	case history.Doomed:
		err = orbit.Permanent(errors.Join(errors.New("doomed"), job.SetKeyState(-1), job.FollowUp(history.Plain, nil, next)))
	case history.Flaky:
		if task.Attempt == 1 {
			err = orbit.RetryAfter(10*time.Millisecond, errors.New("flaky"))
		}
	}
	outcome := orbit.StateSucceeded
	if err != nil {
		outcome = orbit.StateFailed
	}
	a.Add(history.Record{Kind: history.Returned, ID: task.ID, Fence: job.Fence, Text: string(outcome)})
	return result, err
}

// pass waits until the test has opened a gate, if the task has any.
func pass(ctx context.Context, job *orbit.Job[history.Payload], gate string) error {
	for job.Payload.Gates != "" {
		if _, err := os.Stat(filepath.Join(job.Payload.Gates, fmt.Sprint(job.Fence, ".", gate))); err == nil {
			break
		}
		if errors.Is(context.Cause(ctx), orbit.ErrStopped) {
			return ctx.Err()
		}
		time.Sleep(10 * time.Millisecond)
	}
	return nil
}
