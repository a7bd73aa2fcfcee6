package store

import (
	"context"

	"github.com/orbit-tasks/orbit"
)

// Credential is a row of orbit_credentials.
type Credential struct {
	// App is empty for the admin token.
	App, Name string
	TokenHash string
	Scopes    []orbit.Scope
	Queues    []string
	CreatedAt int64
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
)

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
	return credentials.first(tx, walk{where: []condition{equal("app", app), equal("name", name)}, lock: true})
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
		credentials.remove(tx, found)
		return nil
	})
}

// Credentials returns an app's credentials, by name.
func (s *Store) Credentials(ctx context.Context, app string) ([]*Credential, error) {
	return glance(ctx, s, func(tx *Tx) ([]*Credential, error) {
		return credentials.read(tx, walk{where: []condition{equal("app", app)}})
	})
}

// CredentialByToken returns the credential with this token hash, or nil.
func (s *Store) CredentialByToken(ctx context.Context, hash string) (*Credential, error) {
	return glance(ctx, s, func(tx *Tx) (*Credential, error) {
		return credentials.first(tx, walk{index: "by_token", where: []condition{equal("token_hash", hash)}})
	})
}
