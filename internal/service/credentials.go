package service

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/auth"
	"github.com/orbit-tasks/orbit/internal/queue"
	"github.com/orbit-tasks/orbit/internal/store"
)

func (s *Service) manageApp(ctx context.Context, who *auth.Caller, app string) error {
	if err := who.MayInApp(orbit.ScopeManage, app); err != nil {
		return err
	}
	_, err := auth.RequireApp(ctx, s.Store, app)
	return err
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
	now, err := s.Store.Now(ctx)
	if err != nil {
		return nil, err
	}
	expiresAt, err := expiry(who, wanted.Expiry, now, micros(who.ExpiresAt))
	if err != nil {
		return nil, err
	}
	token := auth.NewToken()
	stored, err := s.Store.AddCredential(ctx, store.Credential{
		App: app, Name: wanted.Name, TokenHash: auth.Hash(token), Scopes: slices.Compact(slices.Sorted(slices.Values(wanted.Scopes))), Queues: wanted.Queues,
		ExpiresAt: expiresAt,
	})
	if err == nil && stored.TokenHash != auth.Hash(token) {
		return nil, orbit.CodeWrongState.Errorf("app %q already has a credential named %q; rotate it for a new token, or choose another name", app, wanted.Name)
	}
	if err := s.audited(ctx, who, change{action: "credential.create", app: app, target: wanted.Name, detail: wanted}, err); err != nil {
		return nil, err
	}
	return auth.Issued(stored, token), nil
}

func micros(at time.Time) int64 {
	if at.IsZero() {
		return 0
	}
	return at.UnixMicro()
}

// expiry returns when a token that the caller asks for stops working, or 0 for never. It cannot outlast the caller.
func expiry(who *auth.Caller, given orbit.Expiry, now, otherwise int64) (int64, error) {
	at := cmp.Or(micros(given.ExpiresAt), otherwise)
	if given.ExpiresIn != 0 {
		at = now + time.Duration(given.ExpiresIn).Microseconds()
	}
	if err := cmp.Or(queue.CheckTime("expires_at", given.ExpiresAt), queue.CheckTime("the expiry", queue.Time(at))); err != nil {
		return 0, err
	}
	switch {
	case given.ExpiresIn != 0 && !given.ExpiresAt.IsZero():
		return 0, orbit.CodeInvalid.Errorf("expires_at and expires_in are both given; keep one")
	case at != 0 && at <= now || given.ExpiresAt.Unix() == 0:
		return 0, orbit.CodeInvalid.Errorf(`the expiry has passed; give a later expires_at, or an expires_in like "2160h"`)
	case !who.ExpiresAt.IsZero() && (at == 0 || at > micros(who.ExpiresAt)):
		return 0, orbit.CodeForbidden.Errorf("credential %q expires at %s, so it cannot get a token that lasts longer", who.Name, who.ExpiresAt.Format(time.RFC3339))
	}
	return at, nil
}

// RotateCredential gives a new token to a credential with no more rights than the caller's.
func (s *Service) RotateCredential(ctx context.Context, who *auth.Caller, app, name string, rotation orbit.CredentialRotation) (*orbit.Credential, error) {
	if err := s.manageApp(ctx, who, app); err != nil {
		return nil, err
	}
	overlap, refusal := queue.CheckOverlap(rotation.Rotation)
	if err := cmp.Or(queue.CheckName("name", name), refusal); err != nil {
		return nil, err
	}
	owner := app
	if name == auth.AdminName {
		if !who.Admin {
			return nil, orbit.CodeForbidden.Errorf("only the admin token can rotate itself")
		}
		if owner = ""; rotation.Expiry != (orbit.Expiry{}) {
			return nil, orbit.CodeInvalid.Errorf("the admin token cannot expire; leave out the expiry")
		}
	}
	token := auth.NewToken()
	stored, err := s.Store.RotateCredential(ctx, owner, name, time.Duration(overlap), func(found *store.Credential, now int64) (err error) {
		if err := who.Covers(found.Scopes, found.Queues); err != nil {
			return err
		}
		found.TokenHash = auth.Hash(token)
		found.ExpiresAt, err = expiry(who, rotation.Expiry, now, found.ExpiresAt)
		return err
	})
	s.Auth.Forget()
	if stored == nil && err == nil {
		return nil, orbit.CodeNotFound.Errorf("app %q has no credential named %q", app, name)
	}
	rotation.Overlap = &overlap
	if err := s.audited(ctx, who, change{action: "credential.rotate", app: app, target: name, detail: rotation}, err); err != nil {
		return nil, err
	}
	return auth.Issued(stored, token), nil
}

// Credentials lists an app's credentials.
func (s *Service) Credentials(ctx context.Context, who *auth.Caller, app string) (*orbit.CredentialList, error) {
	if err := s.manageApp(ctx, who, app); err != nil {
		return nil, err
	}
	_ = s.Auth.StoreUses(ctx) // The list is worth having without the latest uses.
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
	if name == auth.AdminName {
		return orbit.CodeInvalid.Errorf("the admin token cannot be revoked; rotate it with an overlap of 0s")
	}
	existed := false
	err := s.Store.DeleteCredential(ctx, app, name, func(found *store.Credential) error {
		existed = true
		return who.Covers(found.Scopes, found.Queues)
	})
	if s.Auth.Forget(); !existed {
		return err
	}
	return s.audited(ctx, who, change{action: "credential.revoke", app: app, target: name}, err)
}
