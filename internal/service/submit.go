package service

import (
	"cmp"
	"context"
	"fmt"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/auth"
	"github.com/orbit-tasks/orbit/internal/engine"
	"github.com/orbit-tasks/orbit/internal/queue"
)

// Submit stores one task.
func (s *Service) Submit(ctx context.Context, who *auth.Caller, queueName string, request orbit.TaskRequest) (*orbit.Task, error) {
	results, err := s.SubmitBatch(ctx, who, queueName, orbit.Batch{Tasks: []orbit.TaskRequest{request}}, nil)
	if err != nil {
		refusal := *engine.Explain(err)
		if len(refusal.IdempotencyKeys) == 1 {
			refusal.IdempotencyKey, refusal.IdempotencyKeys = refusal.IdempotencyKeys[0], nil
		}
		return nil, &refusal
	}
	if results[0].Error != nil {
		return nil, results[0].Error
	}
	return results[0].Task, nil
}

// SubmitBatch stores tasks and answers for each. unreadable holds the items that could not be decoded, by position.
func (s *Service) SubmitBatch(ctx context.Context, who *auth.Caller, queueName string, batch orbit.Batch, unreadable map[int]*orbit.Error) ([]orbit.SubmitResult, error) {
	ref, err := who.Queue(orbit.ScopeSubmit, queueName)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(queue.CheckCount("tasks", len(batch.Tasks)), queue.CheckLinks(batch.Tasks)); err != nil {
		return nil, err
	}
	results, keys := make([]orbit.SubmitResult, len(batch.Tasks)), make([]string, len(batch.Tasks))
	submit := &queue.Submit{Atomic: batch.Atomic}
	for i := range batch.Tasks {
		var draft *queue.Draft
		if other := batch.Tasks[i].Queue; other != "" && other != queueName {
			results[i].Error = orbit.CodeInvalid.Errorf("queue is %.140q, but the task was sent to %q; only a follow-up can name another", other, queueName)
		} else if results[i].Error = unreadable[i]; results[i].Error == nil {
			draft, results[i].Error = queue.NewDraft(&batch.Tasks[i], who.Name)
		}
		if draft != nil {
			submit.Drafts, keys[i] = append(submit.Drafts, draft), draft.IdempotencyKey
		} else if batch.Atomic {
			return nil, results[i].Error.Within(fmt.Sprintf("tasks[%d]", i))
		}
	}
	if len(submit.Drafts) == 0 {
		return results, nil
	}
	if err := s.Engine.Do(ctx, ref, submit); err != nil {
		refusal := *engine.Explain(err)
		if refusal.Code == orbit.CodeOutcomeUnknown {
			refusal.IdempotencyKeys = keys
		}
		return nil, &refusal
	}
	if submit.Err != nil {
		return nil, submit.Err
	}
	stored := submit.Results
	for i := range results {
		if results[i].Error != nil {
			continue
		}
		if results[i].Error = stored[0].Err; stored[0].Err == nil {
			results[i].Task = new(stored[0].Task.View())
			results[i].Task.Duplicate = stored[0].Duplicate
		}
		stored = stored[1:]
	}
	return results, nil
}
