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
}

// Credential is who a token stands for, and what it may do.
type Credential struct {
	App       string    `json:"app"`
	Name      string    `json:"name"`
	Admin     bool      `json:"admin,omitzero"`
	Scopes    []Scope   `json:"scopes"`
	Queues    []string  `json:"queues" doc:"Empty for all."`
	CreatedAt time.Time `json:"created_at"`
	Cluster   string    `json:"cluster,omitzero" doc:"From whoami: the id of the cluster, which a restore keeps."`
	Token     string    `json:"token,omitzero" doc:"Shown once, when it is made."`
}

// CredentialList is an app's credentials, by name.
type CredentialList struct {
	Credentials []Credential `json:"credentials"`
}

// Whoami returns the credential of the client's token.
func (c *Client) Whoami(ctx context.Context) (*Credential, error) {
	return send[Credential](ctx, c, get("/v1/whoami", nil))
}

// CreateCredential makes a credential, and returns it with its token.
func (c *Client) CreateCredential(ctx context.Context, app string, wanted CredentialRequest) (*Credential, error) {
	return send[Credential](ctx, c, post(appPath(app, "/credentials"), wanted))
}

// Credentials lists an app's credentials.
func (c *Client) Credentials(ctx context.Context, app string) (*CredentialList, error) {
	return send[CredentialList](ctx, c, get(appPath(app, "/credentials"), nil))
}

// DeleteCredential revokes a credential. It is not an error if there is none.
func (c *Client) DeleteCredential(ctx context.Context, app, name string) error {
	return c.remove(ctx, appPath(app, "/credentials/"+url.PathEscape(name)))
}
