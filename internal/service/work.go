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
func claim[G any](ctx context.Context, s *Service, who *auth.Caller, ref queue.Ref, wanted queue.Claim, wait orbit.Duration, view func(*queue.Grant) G) ([]G, error) {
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
	leases, err := claim(ctx, s, who, ref, queue.Claim{Worker: cmp.Or(wanted.Worker, who.Name), Max: wanted.Max}, wanted.Wait, (*queue.Grant).Lease)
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

// Stream is a standing claim, with grants shown as G and reports given as R.
type Stream[G, R any] struct {
	*engine.Taker
	View func(*queue.Grant) G
	// Prepare checks reports. It returns their command, and their answers for when it has committed.
	Prepare func([]R) (command queue.Command, answers func() []orbit.Answer)
	leave   func()
}

// Close ends the stream, and hands back the grants that were not collected.
func (s *Stream[G, R]) Close() {
	s.leave()
	s.Taker.Close()
}

// Work opens a worker's stream.
func (s *Service) Work(who *auth.Caller, queueName, worker string) (*Stream[orbit.Lease, orbit.Report], error) {
	ref, err := who.Queue(orbit.ScopeWork, queueName)
	if err != nil {
		return nil, err
	}
	return openStream(s, who, ref, queue.Claim{Worker: cmp.Or(worker, who.Name)}, (*queue.Grant).Lease, preparer[queue.Reports](
		func(given orbit.Report) (*queue.Report, *orbit.Answer, *orbit.Error) {
			report, err := newReport(who, given)
			if err != nil || report.Receipt.Queue != ref.ID {
				return nil, nil, cmp.Or(err, foreignReceipt())
			}
			return report, &report.Answer, nil
		}))
}

func openStream[G, R any](s *Service, who *auth.Caller, ref queue.Ref, claim queue.Claim, view func(*queue.Grant) G, prepare func([]R) (queue.Command, func() []orbit.Answer)) (*Stream[G, R], error) {
	if err := queue.CheckKey("worker", claim.Worker); err != nil {
		return nil, err
	}
	taker, err := s.Engine.Take(ref, claim)
	if err != nil {
		return nil, err
	}
	visitor, leave := s.roster.enter(who, ref, claim, true)
	return &Stream[G, R]{taker, func(grant *queue.Grant) G { visitor.granted.Add(1); return view(grant) }, prepare, leave}, nil
}

// preparer returns a stream's Prepare, given how to check one report and where its answer will be.
func preparer[C interface {
	~[]Checked
	queue.Command
}, R, Checked any](check func(R) (Checked, *orbit.Answer, *orbit.Error)) func([]R) (queue.Command, func() []orbit.Answer) {
	return func(given []R) (queue.Command, func() []orbit.Answer) {
		command, places := make(C, 0, len(given)), make([]*orbit.Answer, len(given))
		for i := range given {
			if checked, place, err := check(given[i]); err != nil {
				places[i] = &orbit.Answer{Error: err}
			} else {
				command, places[i] = append(command, checked), place
			}
		}
		return command, func() []orbit.Answer {
			answers := make([]orbit.Answer, len(places))
			for i, place := range places {
				answers[i] = *place
			}
			return answers
		}
	}
}
