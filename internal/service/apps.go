package service

import (
	"context"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/auth"
	"github.com/orbit-tasks/orbit/internal/queue"
	"github.com/orbit-tasks/orbit/internal/store"
)

func (s *Service) describeApp(ctx context.Context, app *store.App) (*orbit.App, error) {
	headers, err := s.Store.Queues(ctx, app.Name)
	if err != nil {
		return nil, err
	}
	now, err := s.Store.Now(ctx)
	view := &orbit.App{Name: app.Name, Quota: app.Quota, CreatedAt: queue.Time(app.CreatedAt)}
	view.Usage.Submits = app.Submits.Used(app.Quota.SubmitRate, now)
	for _, header := range headers {
		header.AddUsage(&view.Usage)
	}
	return view, err
}

// Apps lists the apps that the caller reaches.
func (s *Service) Apps(ctx context.Context, who *auth.Caller) (*orbit.AppList, error) {
	if err := who.Holds(orbit.ScopeRead); err != nil {
		return nil, err
	}
	apps, err := s.Store.Apps(ctx)
	list := &orbit.AppList{}
	for _, app := range apps {
		if !who.Admin && who.App != app.Name {
			continue
		}
		view, err := s.describeApp(ctx, app)
		if err != nil {
			return nil, err
		}
		list.Apps = append(list.Apps, *view)
	}
	return list, err
}

// App returns an app with its quota and current use.
func (s *Service) App(ctx context.Context, who *auth.Caller, name string) (*orbit.App, error) {
	if err := who.MayInApp(orbit.ScopeRead, name); err != nil {
		return nil, err
	}
	app, err := auth.RequireApp(ctx, s.Store, name)
	if err != nil {
		return nil, err
	}
	return s.describeApp(ctx, app)
}

// PutApp makes an app unless it exists, and changes its quota.
func (s *Service) PutApp(ctx context.Context, who *auth.Caller, name string, update orbit.AppUpdate) (*orbit.App, error) {
	if !who.Admin {
		return nil, orbit.CodeForbidden.Errorf("only the admin token makes and changes apps")
	}
	if err := queue.CheckName("app", name); err != nil {
		return nil, err
	}
	app, err := s.Store.PutApp(ctx, name, update.Quota)
	if err := s.audited(ctx, who, change{action: "app.configure", app: name, target: name, detail: update}, err); err != nil {
		return nil, err
	}
	if app.Metered {
		// An empty turn on each queue outlasts any turn that began before the quota was there.
		headers, err := s.Store.Queues(ctx, name)
		for i := 0; i < len(headers) && err == nil; i++ {
			err = s.Engine.Do(ctx, headers[i].Ref, queue.Commands{})
		}
		if err != nil {
			return nil, orbit.CodeOutcomeUnknown.Errorf("the quota is stored, but not every queue has confirmed it; repeat the call")
		}
	}
	return s.describeApp(ctx, app)
}
