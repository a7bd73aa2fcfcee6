package store

import (
	"cmp"
	"context"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/queue"
)

// Credential is a row of orbit_credentials.
type Credential struct {
	// App is empty for the admin token.
	App, Name                        string
	TokenHash                        string
	Scopes                           []orbit.Scope
	Queues                           []string
	CreatedAt, ExpiresAt, LastUsedAt int64
	RotatedAt, OverlapEndsAt         int64
}

var credentials = declare(shape{
	name: "orbit_credentials", keyLength: 2, indexes: []index{{"by_token", []string{"token_hash"}}},
	comment: "Who may call Orbit. Tokens themselves are never stored.",
},
	text("app", nameKind, "The app; empty for the admin token.", func(r *Credential) *string { return &r.App }),
	text("name", nameKind, "The credential's name within its app.", func(r *Credential) *string { return &r.Name }),
	text("token_hash", nameKind, "The SHA-256 of the token, in hex.", func(r *Credential) *string { return &r.TokenHash }),
	document("scopes", "What it may do, as a JSON array.", func(r *Credential) *[]orbit.Scope { return &r.Scopes }, nil),
	document("queues", "The queues that it reaches, as a JSON array; empty for all.", func(r *Credential) *[]string { return &r.Queues }, nil),
	number("created_at", "When it was made, in microseconds since 1970.", func(r *Credential) *int64 { return &r.CreatedAt }),
	number("expires_at", "When it stops working, or 0.", func(r *Credential) *int64 { return &r.ExpiresAt }),
	number("last_used_at", "When it was last used, to within a minute.", func(r *Credential) *int64 { return &r.LastUsedAt }),
	number("rotated_at", "When it last got a new token, or 0.", func(r *Credential) *int64 { return &r.RotatedAt }),
	number("overlap_ends_at", "When the last of its rows in orbit_old_tokens stops working.", func(r *Credential) *int64 { return &r.OverlapEndsAt }),
)

// oldToken is a row of its own, so that repeating a rotation whose reply was lost does not end the token in use.
type oldToken struct {
	Hash, App, Name string
	EndsAt          int64
}

var oldTokens = declare(shape{
	name: "orbit_old_tokens", keyLength: 1, indexes: []index{{"by_credential", []string{"app", "name"}}},
	comment: "Tokens that a rotation replaced, and that work until its overlap ends.",
},
	text("token_hash", nameKind, "The SHA-256 of the token, in hex.", func(r *oldToken) *string { return &r.Hash }),
	text("app", nameKind, "The credential's app.", func(r *oldToken) *string { return &r.App }),
	text("name", nameKind, "The credential's name.", func(r *oldToken) *string { return &r.Name }),
	number("ends_at", "When it stops working, in microseconds since 1970.", func(r *oldToken) *int64 { return &r.EndsAt }),
)

func named(app, name string) []condition { return []condition{equal("app", app), equal("name", name)} }

// AddCredential stores a credential unless its name is taken, and returns the one that has the name.
func (s *Store) AddCredential(ctx context.Context, credential Credential) (stored *Credential, err error) {
	err = s.transact(ctx, func(tx *Tx) (err error) {
		if credential.CreatedAt, err = tx.Now(); err != nil {
			return err
		}
		credentials.insert(tx, skipOnConflict, &credential)
		stored, err = tx.credential(credential.App, credential.Name)
		return err
	})
	return stored, err
}

func (tx *Tx) credential(app, name string) (*Credential, error) {
	return credentials.first(tx, walk{where: named(app, name), lock: true})
}

func (tx *Tx) oldTokens(of *Credential) ([]*oldToken, error) {
	return oldTokens.read(tx, walk{index: "by_credential", where: named(of.App, of.Name)})
}

// RotateCredential lets renew give a credential a new token hash and expiry. Its earlier tokens
// work for the overlap, but no longer than they would have. It returns nil if there is no such credential.
func (s *Store) RotateCredential(ctx context.Context, app, name string, overlap time.Duration, renew func(c *Credential, now int64) error) (found *Credential, err error) {
	err = s.transact(ctx, func(tx *Tx) (err error) {
		if found, err = tx.credential(app, name); found == nil {
			return err
		}
		now, err := tx.Now()
		if err != nil {
			return err
		}
		earlier, err := tx.oldTokens(found)
		if err != nil {
			return err
		}
		earlier = append(earlier, &oldToken{found.TokenHash, app, name, cmp.Or(found.ExpiresAt, queue.Never)})
		if err := renew(found, now); err != nil {
			return err
		}
		found.RotatedAt, found.OverlapEndsAt = now, now
		for _, token := range earlier {
			if token.EndsAt = min(token.EndsAt, now+overlap.Microseconds()); token.EndsAt <= now {
				oldTokens.remove(tx, token)
			} else {
				oldTokens.insert(tx, replaceOnConflict, token)
				found.OverlapEndsAt = max(found.OverlapEndsAt, token.EndsAt)
			}
		}
		credentials.insert(tx, replaceOnConflict, found)
		return nil
	})
	return found, err
}

// NoteUse records that a credential was in use at a time.
func (s *Store) NoteUse(ctx context.Context, app, name string, at int64) error {
	return s.transact(ctx, func(tx *Tx) error {
		found, err := tx.credential(app, name)
		if found != nil && at > max(found.LastUsedAt, found.CreatedAt-1) {
			found.LastUsedAt = at
			credentials.insert(tx, replaceOnConflict, found)
		}
		return err
	})
}

// DeleteCredential removes a credential, if it exists and allow does not object.
func (s *Store) DeleteCredential(ctx context.Context, app, name string, allow func(*Credential) error) error {
	return s.transact(ctx, func(tx *Tx) error {
		found, err := tx.credential(app, name)
		if found == nil {
			return err
		}
		if err := allow(found); err != nil {
			return err
		}
		earlier, err := tx.oldTokens(found)
		oldTokens.remove(tx, earlier...)
		credentials.remove(tx, found)
		return err
	})
}

// Credentials returns an app's credentials, by name.
func (s *Store) Credentials(ctx context.Context, app string) ([]*Credential, error) {
	return s.glance(ctx, func(tx *Tx) ([]*Credential, error) {
		return credentials.read(tx, walk{where: []condition{equal("app", app)}})
	})
}

// Token is what the database knows of a token.
type Token struct {
	*Credential
	// EndsAt is set for one that a rotation replaced. Now is the database's time.
	EndsAt, Now int64
}

// Token looks up a token by its hash. It returns nil for one that is not known.
func (s *Store) Token(ctx context.Context, hash string) (*Token, error) {
	byHash := []condition{equal("token_hash", hash)}
	return s.snapshot(ctx, func(tx *Tx) (_ *Token, err error) {
		var token Token
		if token.Credential, err = credentials.first(tx, walk{index: "by_token", where: byHash}); err != nil {
			return nil, err
		}
		if token.Credential == nil {
			old, err := oldTokens.first(tx, walk{where: byHash})
			if old == nil {
				return nil, err
			}
			token.EndsAt = old.EndsAt
			if token.Credential, err = credentials.first(tx, walk{where: named(old.App, old.Name)}); token.Credential == nil {
				return nil, err
			}
		}
		token.Now, err = tx.Now()
		return &token, err
	})
}
