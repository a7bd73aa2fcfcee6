package orbit

import (
	"context"
	"net/url"
	"time"
)

// Scope is one kind of thing that a credential may do. No scope implies another.
type Scope string

// The scopes.
const (
	ScopeSubmit  Scope = "submit"
	ScopeRead    Scope = "read"
	ScopeWork    Scope = "work"
	ScopeConsume Scope = "consume"
	ScopeManage  Scope = "manage"
)

// Scopes lists every scope.
func Scopes() []Scope { return []Scope{ScopeSubmit, ScopeRead, ScopeWork, ScopeConsume, ScopeManage} }

// CredentialRequest asks for a new credential.
type CredentialRequest struct {
	Name   string   `json:"name"`
	Scopes []Scope  `json:"scopes" doc:"Any of submit, read, work, consume and manage."`
	Queues []string `json:"queues,omitempty" doc:"The queues that it reaches; all if empty."`
	Expiry
}

// Expiry says when a credential stops working. Give at most one field.
type Expiry struct {
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	ExpiresIn Duration  `json:"expires_in,omitzero" doc:"In place of expires_at, like 2160h."`
}

// CredentialRotation asks for a new token. With no expiry, the credential keeps the one that it has.
type CredentialRotation struct {
	Rotation
	Expiry
}

// Credential is who a token stands for, and what it may do.
type Credential struct {
	App           string    `json:"app"`
	Name          string    `json:"name"`
	Admin         bool      `json:"admin,omitzero"`
	Scopes        []Scope   `json:"scopes"`
	Queues        []string  `json:"queues" doc:"Empty for all."`
	CreatedAt     time.Time `json:"created_at"`
	ExpiresAt     time.Time `json:"expires_at,omitzero"`
	LastUsedAt    time.Time `json:"last_used_at,omitzero" doc:"To within a minute."`
	RotatedAt     time.Time `json:"rotated_at,omitzero"`
	OverlapEndsAt time.Time `json:"overlap_ends_at,omitzero" doc:"When the last token from before the rotation stops, or stopped, working."`
	Cluster       string    `json:"cluster,omitzero" doc:"From whoami: the id of the cluster, which a restore keeps."`
	Token         string    `json:"token,omitzero" doc:"Shown once, when it is made."`
}

// CredentialList is an app's credentials, by name.
type CredentialList struct {
	Credentials []Credential `json:"credentials"`
}

// Whoami returns the credential of the client's token.
func (c *Client) Whoami(ctx context.Context) (*Credential, error) {
	return c.send[Credential](ctx, get("/v1/whoami", nil))
}

// CreateCredential makes a credential, and returns it with its token.
func (c *Client) CreateCredential(ctx context.Context, app string, wanted CredentialRequest) (*Credential, error) {
	return c.send[Credential](ctx, post(appPath(app, "/credentials"), wanted))
}

// Credentials lists an app's credentials.
func (c *Client) Credentials(ctx context.Context, app string) (*CredentialList, error) {
	return c.send[CredentialList](ctx, get(appPath(app, "/credentials"), nil))
}

// RotateCredential gives a credential a new token, and returns it. Earlier tokens work until the
// overlap ends. The admin token rotates itself under the name "admin".
func (c *Client) RotateCredential(ctx context.Context, app, name string, rotation CredentialRotation) (*Credential, error) {
	return c.send[Credential](ctx, post(appPath(app, "/credentials/"+url.PathEscape(name)+"/rotate"), rotation))
}

// DeleteCredential revokes a credential. It is not an error if there is none.
func (c *Client) DeleteCredential(ctx context.Context, app, name string) error {
	return c.remove(ctx, appPath(app, "/credentials/"+url.PathEscape(name)))
}
