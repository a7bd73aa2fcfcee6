package service

import (
	"context"
	"slices"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/auth"
	"github.com/orbit-tasks/orbit/internal/queue"
	"github.com/orbit-tasks/orbit/internal/store"
)

// inspecting is the scope with which a caller looks at subscriptions: consumers may, as readers may.
func inspecting(who *auth.Caller) orbit.Scope {
	if who.Holds(orbit.ScopeConsume) == nil {
		return orbit.ScopeConsume
	}
	return orbit.ScopeRead
}

func (s *Service) describeSubscriptions(ctx context.Context, who *auth.Caller, queueName, name string) ([]orbit.SubscriptionInfo, error) {
	ref, err := who.Queue(inspecting(who), queueName)
	if err != nil {
		return nil, err
	}
	return s.readQueue(ctx, ref, func(view store.View) ([]orbit.SubscriptionInfo, error) {
		now, err := view.Now()
		if err != nil {
			return nil, err
		}
		return view.DescribeSubscriptions(name, now)
	})
}

// Subscriptions lists a queue's subscriptions.
func (s *Service) Subscriptions(ctx context.Context, who *auth.Caller, queueName string) (*orbit.SubscriptionList, error) {
	list, err := s.describeSubscriptions(ctx, who, queueName, "")
	return &orbit.SubscriptionList{Subscriptions: list}, err
}

// AllSubscriptions lists the subscriptions of every queue that the caller may read.
func (s *Service) AllSubscriptions(ctx context.Context, who *auth.Caller) ([]orbit.SubscriptionInfo, error) {
	headers, err := s.queuesToRead(ctx, who, "")
	if err != nil {
		return nil, err
	}
	return s.subscriptionsOf(ctx, who, headers)
}

// subscriptionsOf reads only the queues whose headers say that they have any.
func (s *Service) subscriptionsOf(ctx context.Context, who *auth.Caller, headers []*queue.Header) (all []orbit.SubscriptionInfo, _ error) {
	for _, header := range headers {
		if header.SubscriptionCount == 0 {
			continue
		}
		list, err := s.describeSubscriptions(ctx, who, header.Name, "")
		if err != nil {
			return nil, err
		}
		all = append(all, list...)
	}
	return all, nil
}

// Subscription returns a subscription's settings and backlog.
func (s *Service) Subscription(ctx context.Context, who *auth.Caller, queueName, name string) (*orbit.SubscriptionInfo, error) {
	list, err := s.describeSubscriptions(ctx, who, queueName, name)
	if err != nil {
		return nil, err
	}
	if len(list) == 0 {
		return nil, queue.NoSubscription(queueName, name)
	}
	return &list[0], nil
}

// checkOwner says why the caller cannot bind something in a queue to a credential, which needs a scope there.
func (s *Service) checkOwner(ctx context.Context, who *auth.Caller, owner *string, scope orbit.Scope, queueName string) error {
	switch {
	case owner == nil:
		return nil
	case *owner == who.Name:
		return who.May(scope, queueName)
	case !who.Admin:
		return orbit.CodeForbidden.Errorf("only the admin token can name another credential as owner")
	}
	stored, err := s.Store.Credentials(ctx, who.App)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(stored, func(credential *store.Credential) bool { return credential.Name == *owner })
	if i < 0 {
		return orbit.CodeInvalid.Errorf("owner is %.140q, but app %q has no such credential", *owner, who.App)
	}
	if (&auth.Caller{Credential: auth.Describe(stored[i])}).May(scope, queueName) != nil {
		return orbit.CodeInvalid.Errorf("owner %q needs the scope %q on queue %q", *owner, scope, queueName)
	}
	return nil
}

// PutSubscription makes a subscription, or changes its settings.
func (s *Service) PutSubscription(ctx context.Context, who *auth.Caller, queueName, name string, update orbit.SubscriptionUpdate) (*orbit.SubscriptionInfo, error) {
	if err := who.May(orbit.ScopeManage, queueName); err != nil {
		return nil, err
	}
	if err := s.checkOwner(ctx, who, update.Owner, orbit.ScopeConsume, queueName); err != nil {
		return nil, err
	}
	subscribe, refusal := queue.NewSubscribe(name, update, who.Name)
	if refusal != nil {
		return nil, refusal
	}
	if update.Webhook != nil && update.Webhook.URL != "" {
		// A webhook hands the events to whoever set it.
		if err := who.Holds(orbit.ScopeConsume); err != nil {
			return nil, err
		}
		if err := s.Webhooks.Check(update.Webhook.URL); err != nil {
			return nil, err
		}
		defer s.Webhooks.Refresh()
	}
	return s.subscribe(ctx, who, change{action: "subscription.configure", queue: queueName, target: name, detail: withoutSecrets(update)}, subscribe)
}

// PauseSubscription pauses or resumes a subscription.
func (s *Service) PauseSubscription(ctx context.Context, who *auth.Caller, queueName, name string, paused bool) (*orbit.SubscriptionInfo, error) {
	c := change{action: "subscription.resume", queue: queueName, target: name}
	if paused {
		c.action = "subscription.pause"
	}
	return s.subscribe(ctx, who, c, queue.PauseSubscription(name, paused))
}

// Replay starts a subscription over from a time.
func (s *Service) Replay(ctx context.Context, who *auth.Caller, queueName, name string, from time.Time) (*orbit.SubscriptionInfo, error) {
	c := change{action: "subscription.replay", queue: queueName, target: name, detail: orbit.Replay{From: from}}
	return s.subscribe(ctx, who, c, queue.ReplaySubscription(name, from))
}

// RotateSecret gives a webhook a new secret.
func (s *Service) RotateSecret(ctx context.Context, who *auth.Caller, queueName, name string, rotation orbit.Rotation) (*orbit.SubscriptionInfo, error) {
	rotate, refusal := queue.RotateSecret(name, rotation)
	if refusal != nil {
		return nil, refusal
	}
	return s.subscribe(ctx, who, change{action: "subscription.rotate_secret", queue: queueName, target: name, detail: rotation}, rotate)
}

func (s *Service) subscribe(ctx context.Context, who *auth.Caller, c change, command *queue.Subscribe) (*orbit.SubscriptionInfo, error) {
	if err := s.manage(ctx, who, c, command, nil, func() *orbit.Error { return command.Err }); err != nil {
		return nil, err
	}
	return &command.Info, nil
}

// DeleteSubscription removes a subscription, if there is one.
func (s *Service) DeleteSubscription(ctx context.Context, who *auth.Caller, queueName, name string) error {
	return s.manage(ctx, who, change{action: "subscription.delete", queue: queueName, target: name}, queue.Unsubscribe(name), nil, nil)
}

// Events returns the events of a queue after a cursor, and waits for some if there are none yet.
func (s *Service) Events(ctx context.Context, who *auth.Caller, queueName string, query orbit.EventQuery) (*orbit.EventPage, error) {
	ref, err := who.Queue(orbit.ScopeRead, queueName)
	if err != nil {
		return nil, err
	}
	limit, after, err := pageAfter(query.Page)
	if err != nil {
		return nil, err
	}
	switch {
	case query.Cursor != "" || query.From == "" || query.From == orbit.FromStart:
	case query.From == orbit.FromNow:
		if after, err = s.readQueue(ctx, ref, func(view store.View) (int64, error) { return view.LastEvent, nil }); err != nil {
			return nil, err
		}
	default:
		from, err := time.Parse(time.RFC3339, query.From)
		if err != nil {
			return nil, orbit.CodeInvalid.Errorf(`from is %.40q; it must be "start", "now" or a time like "2030-01-31T09:00:00Z"`, query.From)
		}
		after = from.UnixMicro() - 1
	}
	return s.await(ctx, who, queue.TaskID{Queue: ref.ID}, query.Wait, func() (*orbit.EventPage, bool, error) {
		events, err := s.readQueue(ctx, ref, func(view store.View) ([]*queue.Event, error) {
			return view.EventsAfter(after, min(limit, view.SafeCount()))
		})
		page := &orbit.EventPage{NextCursor: queue.Cursor(max(after, 1))}
		for _, event := range events {
			page.Events, page.NextCursor = append(page.Events, orbit.Event{Raw: event.Body}), queue.Cursor(event.Seq)
		}
		return page, len(events) > 0, err
	})
}
