package service

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"strings"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/auth"
	"github.com/orbit-tasks/orbit/internal/engine"
	"github.com/orbit-tasks/orbit/internal/jsonx"
	"github.com/orbit-tasks/orbit/internal/queue"
)

// change describes what a call does, for the audit log.
type change struct {
	action, queue, target, reason string
	// app is set when it is not the one that the caller acts on.
	app string
	// detail is encoded as JSON. It must hold no token, secret, payload or result.
	detail any
}

// audited records a change, unless its call's error says that nothing was stored. It returns that error.
func (s *Service) audited(ctx context.Context, who *auth.Caller, c change, outcome error) error {
	if outcome != nil && !errors.Is(engine.Explain(outcome), orbit.ErrOutcomeUnknown) {
		return outcome
	}
	entry := orbit.AuditEntry{
		Actor: who.Name, Address: clip(who.Address, orbit.MaxKeyBytes), Action: c.action, Queue: c.queue, Target: clip(c.target, orbit.MaxKeyBytes),
		Reason: clip(cmp.Or(c.reason, who.Reason), orbit.MaxTextBytes), Unconfirmed: outcome != nil,
	}
	if c.detail != nil {
		// The detail came in as JSON, so it can be encoded.
		if entry.Detail, _ = jsonx.Encode(c.detail); len(entry.Detail) > orbit.MaxTextBytes {
			entry.Detail = []byte(`{"too_long":true}`)
		}
	}
	app := cmp.Or(c.app, who.App)
	// The change stands whatever becomes of its entry, so the caller is told of the change alone.
	err := s.Engine.Outage()
	if err == nil {
		err = s.Store.AddAuditEntry(context.WithoutCancel(ctx), app, entry)
	}
	if err != nil {
		s.Log.Error("an audit entry may not be stored", "app", app, "actor", entry.Actor, "action", entry.Action, "queue", entry.Queue,
			"target", entry.Target, "reason", entry.Reason, "unconfirmed", entry.Unconfirmed, "error", err)
	}
	return outcome
}

func clip(text string, limit int) string {
	return strings.ToValidUTF8(text[:min(len(text), limit)], "")
}

// withoutSecrets keeps only the host of a webhook, since a path or query often holds a key.
func withoutSecrets(update orbit.SubscriptionUpdate) orbit.SubscriptionUpdate {
	if given := update.Webhook; given != nil {
		update.Webhook = &orbit.Webhook{Timeout: given.Timeout}
		if address, err := url.Parse(given.URL); err == nil && address.Host != "" {
			update.Webhook.URL = address.Scheme + "://" + address.Host
		}
	}
	return update
}

// withoutPayload keeps only the type of a schedule's task.
func withoutPayload(update orbit.ScheduleUpdate) orbit.ScheduleUpdate {
	if update.Task != nil {
		update.Task = &orbit.TaskRequest{Type: update.Task.Type}
	}
	return update
}

// Audit returns a page of the audit log of the caller's app. One that is limited to queues sees only their entries.
func (s *Service) Audit(ctx context.Context, who *auth.Caller, query orbit.AuditQuery) (*orbit.AuditPage, error) {
	if err := who.MayList(orbit.ScopeManage, query.Queue); err != nil {
		return nil, err
	}
	limit, below, err := pageAfter(query.Page)
	if err != nil {
		return nil, err
	}
	query.Limit = limit + 1
	found, err := s.Store.Audit(ctx, who.App, who.Queues, query, cmp.Or(below, queue.Never))
	page := &orbit.AuditPage{}
	if len(found) > limit {
		found, page.NextCursor = found[:limit], queue.Cursor(found[limit-1].ID)
	}
	for _, stored := range found {
		page.Entries = append(page.Entries, stored.AuditEntry)
	}
	return page, err
}
