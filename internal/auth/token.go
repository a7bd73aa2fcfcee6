package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"maps"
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

// lookupLimit bounds the wait for the database.
const lookupLimit = 7 * time.Second

// useEvery is how far a credential's stored last use may fall behind.
const useEvery = time.Minute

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
		ExpiresAt: queue.Time(stored.ExpiresAt), LastUsedAt: queue.Time(stored.LastUsedAt),
		RotatedAt: queue.Time(stored.RotatedAt), OverlapEndsAt: queue.Time(stored.OverlapEndsAt),
	}
}

// Issued describes a credential together with its new token, which is shown this once.
func Issued(stored *store.Credential, token string) *orbit.Credential {
	credential := Describe(stored)
	credential.Token = token
	return &credential
}

// Authenticator finds the callers behind tokens.
type Authenticator struct {
	Store *store.Store

	mu sync.Mutex
	// known holds lookups that are under way or were accepted, so strangers cannot fill it.
	known map[presented]*lookup
	// uses holds the uses that are not stored yet. storing is held while they are written.
	uses    map[credentialName]int64
	storing sync.Mutex
}

type presented struct{ tokenHash, app string }

type credentialName struct{ app, name string }

// lookup is one question to the database, which all calls with its token share.
type lookup struct {
	since  time.Time
	done   chan struct{}
	caller *Caller
	err    error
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
		a.known = map[presented]*lookup{}
	}
	l := a.known[p]
	if l == nil || time.Since(l.since) > trustFor {
		l = &lookup{since: time.Now(), done: make(chan struct{})}
		a.known[p] = l
		go a.look(p, l)
	}
	a.mu.Unlock()
	select {
	case <-l.done:
		return l.caller, l.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (a *Authenticator) look(p presented, l *lookup) {
	defer close(l.done)
	ctx, cancel := context.WithTimeout(context.Background(), lookupLimit)
	defer cancel()
	l.caller, l.err = a.load(ctx, p)
	a.mu.Lock()
	defer a.mu.Unlock()
	if l.err != nil && a.known[p] == l {
		delete(a.known, p)
	}
}

// StoreUses writes down the last use of credentials. Calls do not wait for that themselves.
func (a *Authenticator) StoreUses(ctx context.Context) error {
	a.storing.Lock()
	defer a.storing.Unlock()
	a.mu.Lock()
	uses := a.uses
	a.uses = nil
	maps.DeleteFunc(a.known, func(_ presented, l *lookup) bool { return time.Since(l.since) > trustFor })
	a.mu.Unlock()
	for credential, at := range uses {
		if err := a.Store.NoteUse(ctx, credential.app, credential.name, at); err != nil {
			return err
		}
	}
	return nil
}

func (a *Authenticator) noteUse(token *store.Token) {
	if token.Now-token.LastUsedAt < useEvery.Microseconds() {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.uses == nil {
		a.uses = map[credentialName]int64{}
	}
	a.uses[credentialName{token.App, token.Name}] = token.Now
}

func (a *Authenticator) load(ctx context.Context, p presented) (*Caller, error) {
	token, err := a.Store.Token(ctx, p.tokenHash)
	switch {
	case err != nil:
		return nil, err
	case token == nil:
		return nil, orbit.CodeUnauthenticated.Errorf("the token is not known here; check it, and that it has not been revoked")
	case token.EndsAt != 0 && token.EndsAt <= token.Now:
		return nil, orbit.CodeUnauthenticated.Errorf("the token was replaced, and the overlap has ended; use the new token of credential %q", token.Name)
	case token.ExpiresAt != 0 && token.ExpiresAt <= token.Now:
		return nil, orbit.CodeUnauthenticated.Errorf("credential %q expired at %s; have it rotated with a new expiry", token.Name, queue.Time(token.ExpiresAt).Format(time.RFC3339))
	}
	a.noteUse(token)
	caller := &Caller{Credential: Describe(token.Credential), tokenHash: p.tokenHash}
	if !caller.Admin {
		if p.app != "" && p.app != caller.App {
			return nil, orbit.CodeForbidden.Errorf("Orbit-App is %.140q, but the token belongs to app %q", p.app, caller.App)
		}
		return caller, nil
	}
	caller.App = cmp.Or(p.app, orbit.DefaultApp)
	_, err = RequireApp(ctx, a.Store, caller.App)
	return caller, err
}

// RequireApp returns the app of this name, or says why there is none.
func RequireApp(ctx context.Context, s *store.Store, name string) (*store.App, error) {
	if err := queue.CheckName("app", name); err != nil {
		return nil, err
	}
	app, err := s.App(ctx, name)
	if app == nil && err == nil {
		return nil, orbit.CodeNotFound.Errorf("there is no app %q; make it with PUT /v1/apps/%s", name, name)
	}
	return app, err
}
