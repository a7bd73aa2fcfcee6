package sealing

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/jsonx"
	"github.com/orbit-tasks/orbit/seal"
)

// Anyone with the submit scope can put any task on the queue, so a handler trusts nothing in a
// payload. The checks of the HTTP front only answer sooner.

const (
	// maxAttempts and longestBackoff ride out an outage of about a quarter of an hour.
	maxAttempts    = 35
	longestBackoff = 30 * time.Second
	// adminName is the admin token's name in submitted_by. No credential can take it.
	adminName = "admin"
)

func (p *space) worker() *orbit.Worker {
	worker := p.queue.Worker(orbit.Concurrency(p.node.config.Concurrency))
	handle(worker, seal.TaskUpload, p.onDocument((*change).upload))
	handle(worker, seal.TaskSeal, p.onDocument((*change).extend))
	handle(worker, seal.TaskTimestamp, p.onDocument((*change).extend))
	handle(worker, seal.TaskDelete, p.onDocument((*change).delete))
	handle(worker, taskRecover, p.onDocument((*change).recover))
	handle(worker, taskIdentity, p.changeIdentity)
	handle(worker, taskStore, p.recordClaim)
	// Left waiting for a handler, a stray task would hold up its document for ever.
	handle(worker, orbit.AnyType, func(_ context.Context, job *orbit.Job[json.RawMessage]) (struct{}, error) {
		return struct{}{}, orbit.CodeInvalid.Errorf("orbit-seal has no task of type %q", job.Task.Type)
	})
	return worker
}

// handle is orbit.Handle with a strict payload. An error that no retry would cure fails the task
// with the text "code: detail", and any other is retried.
func handle[P, R any](worker *orbit.Worker, taskType string, handler func(context.Context, *orbit.Job[P]) (R, error)) {
	orbit.Handle(worker, taskType, func(ctx context.Context, raw *orbit.Job[json.RawMessage]) (result R, err error) {
		job := &orbit.Job[P]{Attempt: raw.Attempt}
		if err = jsonx.DecodeStrict(jsonx.OrNull(raw.Payload), &job.Payload); err != nil {
			return result, orbit.Permanent(orbit.CodeInvalid.Errorf("payload: %v", err))
		}
		if result, err = handler(ctx, job); err == nil || ctx.Err() != nil {
			return result, err
		}
		if refusal := refusalIn(err); refusal != nil {
			return result, orbit.Permanent(refusal)
		}
		return result, orbit.RetryAfter(min(time.Second/4<<min(job.Task.Attempt, 10), longestBackoff), err)
	})
}

// runAside runs a worker until stop is called.
func runAside(ctx context.Context, worker *orbit.Worker) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		_ = worker.Run(ctx) // Whoever waits for its task hears that it did not end.
	}()
	return func() { cancel(); <-stopped }
}

// requireManager says why a task's submitter may not delete, recover or set identities. A node
// submits such tasks in its own name, since a caller with manage need not have submit.
func (p *space) requireManager(ctx context.Context, task *orbit.Task) error {
	if task.SubmittedBy == p.node.self.Name || task.SubmittedBy == adminName {
		return nil
	}
	list, err := p.client.Credentials(ctx, p.app)
	if err != nil && !errors.Is(err, orbit.ErrForbidden) {
		return err
	}
	if err == nil && slices.ContainsFunc(list.Credentials, func(credential orbit.Credential) bool {
		return credential.Name == task.SubmittedBy && holds(&credential, orbit.ScopeManage, p.queue.Name()) == nil
	}) {
		return nil
	}
	return orbit.CodeForbidden.Errorf("a task of type %q needs the scope manage, which credential %q is not known to have", task.Type, task.SubmittedBy)
}
