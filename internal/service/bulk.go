package service

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/auth"
	"github.com/orbit-tasks/orbit/internal/engine"
	"github.com/orbit-tasks/orbit/internal/queue"
)

// bulkStep is how many actions share a commit. Each may read its task's history, so more would hold the queue up.
const bulkStep = 200

// bulkPatience is how long a call with a filter goes on starting steps. It must answer well before a client
// gives up on it, since the repeat would match and count only the tasks that are left.
const bulkPatience = 3 * time.Second

func checkBulk(bulk *orbit.BulkRequest) error {
	switch {
	case bulk.Action != orbit.VerbCancel && bulk.Action != orbit.VerbRetry && bulk.Action != orbit.VerbResolve:
		return orbit.CodeInvalid.Errorf(`action is %.40q; it must be "cancel", "retry" or "resolve"`, bulk.Action)
	case bulk.Filter != nil && len(bulk.Tasks) > 0:
		return orbit.CodeInvalid.Errorf("filter and tasks are both given; keep one")
	case bulk.Filter != nil:
		if matchesAll(*bulk.Filter) {
			return orbit.CodeInvalid.Errorf("the filter is empty, so it would match every task; give at least a queue or a state")
		}
		if _, err := queue.NewManual(queue.Kind(bulk.Action), 0, bulkResolution(bulk, orbit.BulkItem{}), queue.Author{}); err != nil {
			return err
		}
	case len(bulk.Tasks) == 0:
		return orbit.CodeInvalid.Errorf("give filter or tasks")
	}
	if err := queue.CheckCount("tasks", len(bulk.Tasks)); err != nil {
		return err
	}
	return nil
}

func bulkResolution(bulk *orbit.BulkRequest, item orbit.BulkItem) orbit.Resolution {
	return orbit.Resolution{
		Outcome: cmp.Or(item.Outcome, bulk.Outcome), Success: item.Success,
		Reason: cmp.Or(item.Reason, bulk.Reason), Version: item.Version, RequestID: bulk.RequestID,
	}
}

// Bulk cancels, retries or resolves a list of tasks, or one page of those that match a filter.
func (s *Service) Bulk(ctx context.Context, who *auth.Caller, bulk orbit.BulkRequest) (*orbit.BulkPage, error) {
	if err := cmp.Or(who.Holds(orbit.ScopeManage), checkBulk(&bulk)); err != nil {
		return nil, err
	}
	if bulk.Filter == nil {
		return s.applyBulk(ctx, who, &bulk, bulk.Tasks, func() bool { return false })
	}
	deadline := time.Now().Add(bulkPatience)
	return s.bulkByFilter(ctx, who, &bulk, func() bool { return time.Now().After(deadline) })
}

// applyBulk acts on items in their order, and has a result for each that it reached: it stops after
// a step once late says so. Each queue that it may have changed gets one audit entry.
func (s *Service) applyBulk(ctx context.Context, who *auth.Caller, bulk *orbit.BulkRequest, items []orbit.BulkItem, late func() bool) (*orbit.BulkPage, error) {
	run := bulkRun{service: s, who: who, request: bulk, acted: map[queue.Ref]int{}}
	defer run.audit(ctx)
	for step := range slices.Chunk(items, bulkStep) {
		if err := run.step(ctx, step); err != nil {
			return nil, err
		}
		if late() {
			break
		}
	}
	return &run.page, nil
}

// bulkRun is what one call of a bulk action has done so far.
type bulkRun struct {
	service *Service
	who     *auth.Caller
	request *orbit.BulkRequest
	page    orbit.BulkPage
	// acted counts the tasks of each queue that were acted on, or may have been.
	acted map[queue.Ref]int
	// unconfirmed is the queue whose commit failed, if one did.
	unconfirmed queue.Ref
}

// step acts on some items, in one commit for each of their queues.
func (r *bulkRun) step(ctx context.Context, items []orbit.BulkItem) error {
	results, manuals := make([]orbit.BulkResult, len(items)), make([]*queue.Manual, len(items))
	byQueue := map[queue.Ref]queue.Commands{}
	for i, item := range items {
		ref, manual, err := r.service.newManual(ctx, r.who, queue.Kind(r.request.Action), item.ID, bulkResolution(r.request, item))
		if results[i].ID = item.ID; err != nil {
			results[i].Error = engine.Explain(err)
			continue
		}
		manual.Brief, manual.DryRun = true, r.request.DryRun
		manuals[i], byQueue[ref] = manual, append(byQueue[ref], manual)
	}
	for ref, commands := range byQueue {
		if err := r.service.Engine.Do(ctx, ref, commands); err != nil {
			r.acted[ref], r.unconfirmed = r.acted[ref]+len(commands), ref
			return orbit.CodeOutcomeUnknown.Errorf("some tasks may have been acted on; repeat the call with the same request_id (%v)", err)
		}
		for _, command := range commands {
			if command.(*queue.Manual).Err == nil {
				r.acted[ref]++
				r.page.Count++
			}
		}
	}
	for i, manual := range manuals {
		if manual == nil {
			continue
		}
		if results[i].Error = manual.Err; manual.Task.Spec != nil {
			results[i].State, results[i].Version = manual.Task.State(), manual.Task.Item.Version
		}
	}
	r.page.Results = append(r.page.Results, results...)
	return nil
}

// bulkDetail is what the audit log keeps of a bulk action. Each task's history has the rest.
type bulkDetail struct {
	Tasks     int               `json:"tasks"`
	Filter    *orbit.TaskFilter `json:"filter,omitzero"`
	Outcome   orbit.Outcome     `json:"outcome,omitzero"`
	RequestID string            `json:"request_id,omitzero"`
}

func (r *bulkRun) audit(ctx context.Context) {
	bulk := r.request
	if bulk.DryRun {
		return
	}
	for ref, count := range r.acted {
		var outcome error
		if ref == r.unconfirmed {
			outcome = orbit.ErrOutcomeUnknown
		}
		detail := bulkDetail{Tasks: count, Filter: bulk.Filter, Outcome: bulk.Outcome, RequestID: bulk.RequestID}
		_ = r.service.audited(ctx, r.who, change{action: "bulk." + string(bulk.Action), queue: ref.Name, reason: bulk.Reason, detail: detail}, outcome)
	}
}
