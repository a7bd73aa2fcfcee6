package service

import (
	"context"
	"slices"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/auth"
	"github.com/orbit-tasks/orbit/internal/queue"
	"github.com/orbit-tasks/orbit/internal/store"
)

func (s *Service) manageApp(ctx context.Context, who *auth.Caller, app string) error {
	if err := who.MayInApp(orbit.ScopeManage, app); err != nil {
		return err
	}
	return auth.RequireApp(ctx, s.Store, app)
}

func checkCredential(wanted *orbit.CredentialRequest) *orbit.Error {
	if wanted.Name == auth.AdminName {
		return orbit.CodeInvalid.Errorf("name %q is kept for the admin token; choose another", wanted.Name)
	}
	if len(wanted.Scopes) == 0 || slices.ContainsFunc(wanted.Scopes, func(scope orbit.Scope) bool { return !slices.Contains(orbit.Scopes(), scope) }) {
		return orbit.CodeInvalid.Errorf("scopes is %.40q; it must hold one or more of %q", wanted.Scopes[:min(len(wanted.Scopes), 10)], orbit.Scopes())
	}
	if err := queue.CheckCount("queues", len(wanted.Queues)); err != nil {
		return err
	}
	for _, name := range wanted.Queues {
		if err := queue.CheckName("queues: queue", name); err != nil {
			return err
		}
	}
	return queue.CheckName("name", wanted.Name)
}

// CreateCredential makes a credential with no more rights than the caller's.
func (s *Service) CreateCredential(ctx context.Context, who *auth.Caller, app string, wanted orbit.CredentialRequest) (*orbit.Credential, error) {
	if err := s.manageApp(ctx, who, app); err != nil {
		return nil, err
	}
	if err := checkCredential(&wanted); err != nil {
		return nil, err
	}
	if err := who.Covers(wanted.Scopes, wanted.Queues); err != nil {
		return nil, err
	}
	token := auth.NewToken()
	stored, err := s.Store.AddCredential(ctx, store.Credential{
		App: app, Name: wanted.Name, TokenHash: auth.Hash(token), Scopes: slices.Compact(slices.Sorted(slices.Values(wanted.Scopes))), Queues: wanted.Queues,
	})
	if err != nil {
		return nil, err
	}
	if stored.TokenHash != auth.Hash(token) {
		return nil, orbit.CodeWrongState.Errorf("app %q already has a credential named %q; rotate it for a new token, or choose another name", app, wanted.Name)
	}
	credential := auth.Describe(stored)
	credential.Token = token
	return &credential, nil
}

// Credentials lists an app's credentials.
func (s *Service) Credentials(ctx context.Context, who *auth.Caller, app string) (*orbit.CredentialList, error) {
	if err := s.manageApp(ctx, who, app); err != nil {
		return nil, err
	}
	stored, err := s.Store.Credentials(ctx, app)
	list := &orbit.CredentialList{}
	for _, credential := range stored {
		list.Credentials = append(list.Credentials, auth.Describe(credential))
	}
	return list, err
}

// DeleteCredential revokes a credential with no more rights than the caller's.
func (s *Service) DeleteCredential(ctx context.Context, who *auth.Caller, app, name string) error {
	if err := s.manageApp(ctx, who, app); err != nil {
		return err
	}
	if err := queue.CheckName("name", name); err != nil {
		return err
	}
	defer s.Auth.Forget()
	return s.Store.DeleteCredential(ctx, app, name, func(found *store.Credential) error { return who.Covers(found.Scopes, found.Queues) })
}
