package service

import (
	"cmp"
	"context"
	"slices"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/auth"
	"github.com/orbit-tasks/orbit/internal/engine"
	"github.com/orbit-tasks/orbit/internal/queue"
)

// bulkStep is how many actions share a commit. Each may read its task's history, so more would hold the queue up.
const bulkStep = 200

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
	page := &orbit.BulkPage{}
	if bulk.Filter != nil {
		filters, err := bulkFilters(&bulk)
		if err != nil {
			return nil, err
		}
		if bulk.DryRun {
			return s.countBulk(ctx, who, filters)
		}
		if bulk.Tasks, page.NextCursor, err = s.listBulk(ctx, who, filters, bulk.Cursor); err != nil {
			return nil, err
		}
	}
	page.Results = make([]orbit.BulkResult, len(bulk.Tasks))
	manuals, byQueue := make([]*queue.Manual, len(bulk.Tasks)), map[queue.Ref]queue.Commands{}
	for i, item := range bulk.Tasks {
		ref, manual, err := s.newManual(ctx, who, queue.Kind(bulk.Action), item.ID, bulkResolution(&bulk, item))
		if page.Results[i].ID = item.ID; err != nil {
			page.Results[i].Error = engine.Explain(err)
			continue
		}
		manual.Brief, manual.DryRun = true, bulk.DryRun
		manuals[i], byQueue[ref] = manual, append(byQueue[ref], manual)
	}
	for ref, commands := range byQueue {
		// Oldest first, so that retried tasks rejoin their keys' lines in order, and parents come before their dependants.
		if bulk.Filter != nil && bulk.Action != orbit.VerbCancel {
			slices.Reverse(commands)
		}
		if err := s.applyBulk(ctx, who, &bulk, ref, commands); err != nil {
			return nil, err
		}
	}
	for i, manual := range manuals {
		if result := &page.Results[i]; manual != nil && manual.Task.Spec != nil {
			result.State, result.Version = manual.Task.State(), manual.Task.Item.Version
		}
		if manual == nil {
			continue
		}
		if page.Results[i].Error = manual.Err; manual.Err == nil {
			page.Count++
		}
	}
	return page, nil
}

// bulkDetail is what the audit log keeps of a bulk action. Each task's history has the rest.
type bulkDetail struct {
	Tasks     int               `json:"tasks"`
	Filter    *orbit.TaskFilter `json:"filter,omitzero"`
	Outcome   orbit.Outcome     `json:"outcome,omitzero"`
	RequestID string            `json:"request_id,omitzero"`
}

// applyBulk applies and audits the part of a bulk action that falls in one queue.
func (s *Service) applyBulk(ctx context.Context, who *auth.Caller, bulk *orbit.BulkRequest, ref queue.Ref, commands queue.Commands) (err error) {
	detail := bulkDetail{Filter: bulk.Filter, Outcome: bulk.Outcome, RequestID: bulk.RequestID}
	for step := range slices.Chunk(commands, bulkStep) {
		if failure := s.Engine.Do(ctx, ref, step); failure != nil {
			detail.Tasks += len(step)
			err = orbit.CodeOutcomeUnknown.Errorf("some tasks may have been acted on; repeat the call with the same request_id (%v)", failure)
			break
		}
		for _, command := range step {
			if command.(*queue.Manual).Err == nil {
				detail.Tasks++
			}
		}
	}
	if bulk.DryRun || detail.Tasks == 0 {
		return err
	}
	return s.audited(ctx, who, change{action: "bulk." + string(bulk.Action), queue: ref.Name, reason: bulk.Reason, detail: detail}, err)
}
