package sealing

import (
	"context"
	"encoding/hex"
	"fmt"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/seal"
)

const (
	defaultWait = 30 * time.Second
	longestWait = 5 * time.Minute
)

// perform submits a task to a queue handle, which decides in whose name, and waits for its result.
func (p *space) perform[R any](ctx context.Context, as *orbit.Queue, taskType, key string, payload any) (*R, error) {
	task, err := as.Submit(ctx, taskType, payload, orbit.SerialKey(key), orbit.MaxAttempts(maxAttempts))
	if err != nil {
		return nil, err
	}
	return p.await[R](ctx, task, defaultWait)
}

// submitOnce makes repeats of a request share one task, and so one event, on any node. Only after
// that task has failed does a repeat make another, since a refusal does not use up a request.
func (c *caller) submitOnce(ctx context.Context, taskType, id string, payload *order) (*orbit.Task, error) {
	request, err := orbit.NewTask(taskType, payload, orbit.SerialKey(id), orbit.BusinessKey(payload.BusinessKey), orbit.MaxAttempts(maxAttempts))
	if err != nil {
		return nil, err
	}
	key := hex.EncodeToString(digest(fmt.Appendf(nil, "%q %q %q %s", taskType, id, c.Name, request.Payload))[:16])
	request.IdempotencyKey, request.Labels = key, map[string]string{"request": key}
	spent := func(task *orbit.Task) bool { return task.State.Ended() && task.State != orbit.StateSucceeded }
	task, err := c.queue.SubmitTask(ctx, request)
	if err != nil || !task.Duplicate || !spent(task) {
		return task, err
	}
	latest, err := c.space.client.ListTasks(ctx, orbit.TaskFilter{Queue: c.queue.Name(), SerialKey: id, Labels: []string{"request:" + key}}, orbit.Page{Limit: 1})
	if err != nil {
		return nil, err
	}
	if len(latest.Tasks) > 0 {
		task = &latest.Tasks[0]
	}
	if task.Duplicate = true; !spent(task) {
		return task, nil
	}
	request.IdempotencyKey = key + " after " + task.ID
	return c.queue.SubmitTask(ctx, request)
}

// await returns a task's result, its failure, or an *underWay. It reads with the node's token, so
// that a caller needs no scope but submit.
func (p *space) await[R any](ctx context.Context, task *orbit.Task, wait time.Duration) (*R, error) {
	if wait > 0 && !task.State.Settled() {
		waiting, cancel := context.WithTimeout(ctx, wait)
		defer cancel()
		defer context.AfterFunc(p.node.serving, cancel)()
		// The task is stored. If Orbit cannot say more now, "under way" is still true.
		if now, err := p.client.Wait(waiting, task.ID); err == nil {
			task = now
		} else if now, err := p.client.Task(ctx, task.ID); err == nil {
			task = now
		}
	}
	switch {
	case !task.State.Ended():
		return nil, &underWay{seal.Pending{TaskID: task.ID, State: task.State, Error: task.Error}}
	case task.State != orbit.StateSucceeded:
		return nil, failureOf(task)
	}
	result := new(R)
	return result, task.DecodeResult(result)
}
