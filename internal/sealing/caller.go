package sealing

import (
	"context"

	"github.com/orbit-tasks/orbit"
)

// caller is whoever an Orbit token stands for.
type caller struct {
	orbit.Credential
	// queue acts with the caller's token, so that Orbit records who submitted a task.
	queue *orbit.Queue
	// space is set only for a caller that reaches the seal queue.
	space *space
}

// Holds implements rest.Caller.
func (c *caller) Holds(scope orbit.Scope) error { return holds(&c.Credential, scope, c.queue.Name()) }

// holdsAny is Holds for a call that either of two scopes allows.
func (c *caller) holdsAny(usual, other orbit.Scope) error {
	if c.Holds(other) == nil {
		return nil
	}
	return c.Holds(usual)
}

// authenticate asks Orbit on every call, so a revoked token stops working here when it does there.
func (s *Service) authenticate(ctx context.Context, token, app string) (*caller, error) {
	if token == "" {
		return nil, orbit.CodeUnauthenticated.Errorf("send an Orbit token as Authorization: Bearer TOKEN")
	}
	client, err := s.newClient(token, app)
	if err != nil {
		return nil, err
	}
	credential, err := client.Whoami(ctx)
	if err != nil {
		return nil, err
	}
	c := &caller{Credential: *credential, queue: client.Queue(s.config.Queue)}
	if c.holdsAny(orbit.ScopeRead, orbit.ScopeSubmit) == nil || c.Holds(orbit.ScopeManage) == nil {
		c.space, err = s.space(credential.App)
	}
	return c, err
}
