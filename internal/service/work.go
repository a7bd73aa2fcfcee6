package service

import (
	"cmp"
	"context"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/auth"
	"github.com/orbit-tasks/orbit/internal/engine"
	"github.com/orbit-tasks/orbit/internal/queue"
)

// claim waits for grants and returns them as view shows them.
func (s *Service) claim[G any](ctx context.Context, who *auth.Caller, ref queue.Ref, wanted queue.Claim, wait orbit.Duration, view func(*queue.Grant) G) ([]G, error) {
	wanted.Max = cmp.Or(wanted.Max, 1)
	if err := cmp.Or(queue.CheckRange("max", &wanted.Max, 1, orbit.MaxBatchItems, 10), queue.CheckKey("worker", wanted.Worker)); err != nil {
		return nil, err
	}
	over, release, err := s.patience(who, wait)
	if err != nil {
		return nil, err
	}
	defer release()
	if wanted.Subscription != "" && queue.CheckName("", wanted.Subscription) != nil {
		return nil, queue.NoSubscription(ref.Name, wanted.Subscription)
	}
	visitor, leave := s.roster.enter(who, ref, wanted, false)
	defer leave()
	grants, err := s.Engine.Claim(ctx, ref, wanted, over)
	visitor.granted.Add(int64(len(grants)))
	views := make([]G, len(grants))
	for i := range grants {
		views[i] = view(&grants[i])
	}
	return views, err
}

// Claim leases ready tasks.
func (s *Service) Claim(ctx context.Context, who *auth.Caller, queueName string, wanted orbit.Claim) (*orbit.Leases, error) {
	ref, err := who.Queue(orbit.ScopeWork, queueName)
	if err != nil {
		return nil, err
	}
	leases, err := s.claim(ctx, who, ref, queue.Claim{Worker: cmp.Or(wanted.Worker, who.Name), Max: wanted.Max}, wanted.Wait, (*queue.Grant).Lease)
	return &orbit.Leases{Leases: leases}, err
}

func newReport(who *auth.Caller, given orbit.Report) (*queue.Report, *orbit.Error) {
	if given.Complete != nil {
		if err := mayFollowUp(who, &given.Complete.Success); err != nil {
			return nil, engine.Explain(err).Within("follow_ups")
		}
	}
	return queue.NewReport(given, queue.Author{App: who.App, Name: who.Name})
}

func foreignReceipt() *orbit.Error {
	return orbit.CodeNotFound.Errorf("the receipt belongs to none of the queues in reach; check the token and the app")
}

// Report applies one report on a lease. The reply has the task unless the report was a heartbeat.
func (s *Service) Report(ctx context.Context, who *auth.Caller, given orbit.Report) (*queue.Report, error) {
	if err := who.Holds(orbit.ScopeWork); err != nil {
		return nil, err
	}
	report, refusal := newReport(who, given)
	if refusal != nil {
		return nil, refusal
	}
	ref, err := s.queueByID(ctx, who, orbit.ScopeWork, report.Receipt.Queue, foreignReceipt)
	if err != nil {
		return nil, err
	}
	report.WantTask = given.Heartbeat == nil
	if err := s.Engine.Do(ctx, ref, queue.Reports{report}); err != nil {
		return nil, err
	}
	if report.Answer.Error != nil {
		return nil, report.Answer.Error
	}
	return report, nil
}

// Work opens a worker's stream.
func (s *Service) Work(who *auth.Caller, queueName, worker string) (*Stream[orbit.Lease, orbit.Report], error) {
	ref, err := who.Queue(orbit.ScopeWork, queueName)
	if err != nil {
		return nil, err
	}
	return s.openStream(who, ref, queue.Claim{Worker: cmp.Or(worker, who.Name)}, (*queue.Grant).Lease, preparer[queue.Reports](
		func(given orbit.Report) (*queue.Report, *orbit.Answer, *orbit.Error) {
			report, err := newReport(who, given)
			if err != nil || report.Receipt.Queue != ref.ID {
				return nil, nil, cmp.Or(err, foreignReceipt())
			}
			return report, &report.Answer, nil
		}))
}
