package service

import (
	"cmp"
	"context"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/auth"
	"github.com/orbit-tasks/orbit/internal/engine"
	"github.com/orbit-tasks/orbit/internal/queue"
	"github.com/orbit-tasks/orbit/internal/store"
)

// Receive leases a subscription's deliveries.
func (s *Service) Receive(ctx context.Context, who *auth.Caller, queueName, name string, wanted orbit.Claim) (*orbit.Deliveries, error) {
	ref, err := who.Queue(orbit.ScopeConsume, queueName)
	if err != nil {
		return nil, err
	}
	deliveries, err := s.claim(ctx, who, ref, queue.Claim{Subscription: name, Worker: cmp.Or(wanted.Worker, who.Name), Max: wanted.Max}, wanted.Wait, (*queue.Grant).Delivery)
	return &orbit.Deliveries{Deliveries: deliveries}, err
}

// Consume opens a consumer's stream.
func (s *Service) Consume(ctx context.Context, who *auth.Caller, queueName, name, consumer string) (*Stream[orbit.Delivery, orbit.DeliveryReport], error) {
	ref, err := who.Queue(orbit.ScopeConsume, queueName)
	if err != nil {
		return nil, err
	}
	if _, err := s.Subscription(ctx, who, queueName, name); err != nil {
		return nil, err
	}
	return s.openStream(who, ref, queue.Claim{Subscription: name, Worker: cmp.Or(consumer, who.Name)}, (*queue.Grant).Delivery, preparer[queue.DeliveryReports](
		func(given orbit.DeliveryReport) (*queue.DeliveryReport, *orbit.Answer, *orbit.Error) {
			report, err := queue.NewDeliveryReport(given)
			if err != nil || report.Receipt.Queue != ref.ID {
				return nil, nil, cmp.Or(err, foreignReceipt())
			}
			return report, &report.Answer, nil
		}))
}

// ReportDeliveries applies one action to deliveries of any of the caller's queues.
func (s *Service) ReportDeliveries(ctx context.Context, who *auth.Caller, action orbit.DeliveryAction, given orbit.Receipts) (*orbit.ReceiptResults, error) {
	if err := who.Holds(orbit.ScopeConsume); err != nil {
		return nil, err
	}
	if err := queue.CheckCount("receipts", len(given.Receipts)); err != nil {
		return nil, err
	}
	answers := make([]*orbit.Answer, len(given.Receipts))
	byQueue := map[queue.Ref]queue.DeliveryReports{}
	for i, receipt := range given.Receipts {
		report, refusal := queue.NewDeliveryReport(orbit.DeliveryReport{Action: action, Receipt: receipt, Refusal: given.Refusal})
		if answers[i] = (&orbit.Answer{Error: refusal}); refusal != nil {
			continue
		}
		if ref, err := s.queueByID(ctx, who, orbit.ScopeConsume, report.Receipt.Queue, foreignReceipt); err != nil {
			answers[i].Error = engine.Explain(err)
		} else {
			byQueue[ref], answers[i] = append(byQueue[ref], report), &report.Answer
		}
	}
	for ref, reports := range byQueue {
		if err := s.Engine.Do(ctx, ref, reports); err != nil {
			return nil, err
		}
	}
	results := make([]orbit.ReceiptResult, len(answers))
	for i, answer := range answers {
		if results[i] = (orbit.ReceiptResult{OK: answer.Error == nil, Error: answer.Error}); answer.Renewal != nil {
			results[i].ExpiresAt = answer.Renewal.ExpiresAt
		}
	}
	return &orbit.ReceiptResults{Results: results}, nil
}

func (s *Service) deliveryByID(ctx context.Context, who *auth.Caller, scope orbit.Scope, text string) (queue.Ref, queue.DeliveryID, error) {
	if err := who.Holds(scope); err != nil {
		return queue.Ref{}, queue.DeliveryID{}, err
	}
	id, refusal := queue.ParseDeliveryID(text)
	if refusal != nil {
		return queue.Ref{}, id, refusal
	}
	ref, err := s.queueByID(ctx, who, scope, id.Queue, func() *orbit.Error { return queue.NoDelivery(text) })
	return ref, id, err
}

// Delivery returns the state of a delivery.
func (s *Service) Delivery(ctx context.Context, who *auth.Caller, deliveryID string) (*orbit.DeliveryInfo, error) {
	ref, id, err := s.deliveryByID(ctx, who, inspecting(who), deliveryID)
	if err != nil {
		return nil, err
	}
	info, err := s.readQueue(ctx, ref, func(view store.View) (*orbit.DeliveryInfo, error) { return view.Delivery(id) })
	if info == nil && err == nil {
		return nil, queue.NoDelivery(deliveryID)
	}
	return info, err
}

// Dead returns a page of a subscription's dead deliveries.
func (s *Service) Dead(ctx context.Context, who *auth.Caller, queueName, name string, wanted orbit.Page) (*orbit.DeliveryPage, error) {
	ref, err := who.Queue(inspecting(who), queueName)
	if err != nil {
		return nil, err
	}
	limit, after, err := pageAfter(wanted)
	if err != nil {
		return nil, err
	}
	page, err := s.readQueue(ctx, ref, func(view store.View) (*orbit.DeliveryPage, error) { return view.Dead(name, after, limit) })
	if page == nil && err == nil {
		return nil, queue.NoSubscription(queueName, name)
	}
	return page, err
}

// Revisit redelivers a dead delivery, or skips it.
func (s *Service) Revisit(ctx context.Context, who *auth.Caller, deliveryID string, skip bool) (*orbit.DeliveryInfo, error) {
	ref, id, err := s.deliveryByID(ctx, who, orbit.ScopeManage, deliveryID)
	if err != nil {
		return nil, err
	}
	revisit := &queue.Revisit{ID: id, Skip: skip}
	c := change{action: "delivery.redeliver", queue: ref.Name, target: deliveryID}
	if skip {
		c.action = "delivery.skip"
	}
	if err := s.manage(ctx, who, c, revisit, nil, func() *orbit.Error { return revisit.Err }); err != nil {
		return nil, err
	}
	return revisit.Info, nil
}
