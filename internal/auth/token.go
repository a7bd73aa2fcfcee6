package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"sync"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/queue"
	"github.com/orbit-tasks/orbit/internal/store"
)

// AdminName is the name under which the admin token acts. No credential can take it.
const AdminName = "admin"

// trustFor is how long a node believes a token without asking the database, and so how long a revocation takes.
const trustFor = 2 * time.Second

// NewToken returns a random token.
func NewToken() string { return "orb_" + rand.Text() }

// Hash is what is stored of a token.
func Hash(token string) string {
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:])
}

// Describe returns a stored credential as users see it.
func Describe(stored *store.Credential) orbit.Credential {
	return orbit.Credential{
		App: stored.App, Name: stored.Name, Admin: stored.App == "",
		Scopes: stored.Scopes, Queues: stored.Queues, CreatedAt: queue.Time(stored.CreatedAt),
	}
}

// Authenticator finds the callers behind tokens.
type Authenticator struct {
	Store *store.Store

	mu sync.Mutex
	// known holds only callers that were accepted, so strangers cannot fill it.
	known map[presented]trusted
}

type presented struct{ tokenHash, app string }

type trusted struct {
	caller *Caller
	since  time.Time
}

// Authenticate returns the caller with this token. app is the one that it asked to act on, or empty.
func (a *Authenticator) Authenticate(ctx context.Context, token, app string) (*Caller, error) {
	if token == "" {
		return nil, orbit.CodeUnauthenticated.Errorf(`no token was sent; add the header "Authorization: Bearer TOKEN"`)
	}
	return a.find(ctx, presented{Hash(token), app})
}

// Confirm says why a caller's token is no longer good.
func (a *Authenticator) Confirm(ctx context.Context, caller *Caller) error {
	_, err := a.find(ctx, presented{caller.tokenHash, caller.App})
	return err
}

// Forget makes a change of credentials count at once on this node.
func (a *Authenticator) Forget() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.known = nil
}

func (a *Authenticator) find(ctx context.Context, p presented) (*Caller, error) {
	a.mu.Lock()
	if a.known == nil {
		a.known = map[presented]trusted{}
	}
	// Holding on to this map keeps a lookup that began before Forget from being remembered after it.
	known, now := a.known, time.Now()
	found := known[p]
	a.mu.Unlock()
	if now.Sub(found.since) < trustFor {
		return found.caller, nil
	}
	caller, err := a.load(ctx, p)
	a.mu.Lock()
	defer a.mu.Unlock()
	if delete(known, p); err == nil {
		known[p] = trusted{caller, now}
	}
	return caller, err
}

func (a *Authenticator) load(ctx context.Context, p presented) (*Caller, error) {
	stored, err := a.Store.CredentialByToken(ctx, p.tokenHash)
	if err != nil {
		return nil, err
	}
	if stored == nil {
		return nil, orbit.CodeUnauthenticated.Errorf("the token is not known here; check it, and that it has not been revoked")
	}
	caller := &Caller{Describe(stored), p.tokenHash}
	if !caller.Admin {
		if p.app != "" && p.app != caller.App {
			return nil, orbit.CodeForbidden.Errorf("Orbit-App is %.140q, but the token belongs to app %q", p.app, caller.App)
		}
		return caller, nil
	}
	caller.App = cmp.Or(p.app, orbit.DefaultApp)
	return caller, RequireApp(ctx, a.Store, caller.App)
}

// RequireApp says why there is no app of this name.
func RequireApp(ctx context.Context, s *store.Store, name string) error {
	if err := queue.CheckName("app", name); err != nil {
		return err
	}
	app, err := s.App(ctx, name)
	if app == nil && err == nil {
		return orbit.CodeNotFound.Errorf("there is no app %q; make it with PUT /v1/apps/%s", name, name)
	}
	return err
}
