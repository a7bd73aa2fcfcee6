// Package auth turns tokens into callers, and says what a caller may do.
package auth

import (
	"slices"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/queue"
)

// Caller is an authenticated credential, acting on one app.
type Caller struct {
	orbit.Credential
	// Address and Reason are where a call came from and why, for the audit log.
	Address, Reason string
	tokenHash       string
}

// From returns the caller as it makes one call. Callers are shared, so they are never changed in place.
func (c Caller) From(address, reason string) *Caller {
	c.Address, c.Reason = address, reason
	return &c
}

// Holds says why the caller lacks a scope.
func (c *Caller) Holds(scope orbit.Scope) error {
	if !slices.Contains(c.Scopes, scope) {
		return orbit.CodeForbidden.Errorf("credential %q lacks the scope %q; use a token that has it", c.Name, scope)
	}
	return nil
}

// Reaches reports whether the caller's scopes apply to a queue of its app.
func (c *Caller) Reaches(queueName string) bool {
	return len(c.Queues) == 0 || slices.Contains(c.Queues, queueName)
}

// Queue returns the named queue of the caller's app, if the caller may use it with this scope.
func (c *Caller) Queue(scope orbit.Scope, name string) (queue.Ref, error) {
	if err := c.May(scope, name); err != nil {
		return queue.Ref{}, err
	}
	if err := queue.CheckName("queue", name); err != nil {
		return queue.Ref{}, err
	}
	return queue.RefOf(c.App, name), nil
}

// May says why the caller cannot use a scope on a queue of its app.
func (c *Caller) May(scope orbit.Scope, queueName string) error {
	if err := c.Holds(scope); err != nil {
		return err
	}
	if !c.Reaches(queueName) {
		return orbit.CodeForbidden.Errorf("credential %q does not reach queue %.140q; use a token that does", c.Name, queueName)
	}
	return nil
}

// MayList says why the caller cannot use a scope on a listing that a queue's name, unless empty, narrows.
func (c *Caller) MayList(scope orbit.Scope, queueName string) error {
	if queueName == "" {
		return c.Holds(scope)
	}
	_, err := c.Queue(scope, queueName)
	return err
}

// MayInApp says why the caller cannot use a scope on an app as a whole.
func (c *Caller) MayInApp(scope orbit.Scope, app string) error {
	if !c.Admin && c.App != app {
		return orbit.CodeForbidden.Errorf("credential %q belongs to app %q; only the admin token reaches other apps", c.Name, c.App)
	}
	return c.Holds(scope)
}

// Covers says why the caller cannot grant or take away these rights: it must hold them all itself.
func (c *Caller) Covers(scopes []orbit.Scope, queues []string) error {
	for _, scope := range scopes {
		if err := c.Holds(scope); err != nil {
			return err
		}
	}
	if len(c.Queues) > 0 && (len(queues) == 0 || slices.ContainsFunc(queues, func(name string) bool { return !c.Reaches(name) })) {
		return orbit.CodeForbidden.Errorf("credential %q reaches only the queues %q, so it cannot manage one that reaches more", c.Name, c.Queues)
	}
	return nil
}
