// Package service is what a caller can do with Orbit, whatever the transport. Each operation
// checks the caller's rights, then the input, and then reads the store or commands the engine.
package service

import (
	"context"
	"log/slog"
	"sync"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/auth"
	"github.com/orbit-tasks/orbit/internal/engine"
	"github.com/orbit-tasks/orbit/internal/queue"
	"github.com/orbit-tasks/orbit/internal/store"
	"github.com/orbit-tasks/orbit/internal/webhook"
)

// Service is one node's operations.
type Service struct {
	Store    *store.Store
	Engine   *engine.Engine
	Auth     *auth.Authenticator
	Webhooks *webhook.Pusher
	Log      *slog.Logger
	Node     Node
	// Cluster is the id of the cluster.
	Cluster string
	// Serving ends when the node starts to drain. Calls that wait then return what they have.
	Serving context.Context

	// refs maps a queue's id to its queue.Ref, which never changes.
	refs   sync.Map
	roster roster
}

// queueByID returns the queue that an id or receipt points to, if the caller may use it with this
// scope. Another app's queue gets the same answer as one that does not exist: missing.
func (s *Service) queueByID(ctx context.Context, who *auth.Caller, scope orbit.Scope, id int64, missing func() *orbit.Error) (queue.Ref, error) {
	known, _ := s.refs.Load(id)
	ref, ok := known.(queue.Ref)
	if !ok {
		header, err := s.Store.Queue(ctx, id)
		if err != nil {
			return ref, err
		}
		if header != nil {
			ref = header.Ref
			s.refs.Store(id, ref)
		}
	}
	if ref.App != who.App {
		return queue.Ref{}, missing()
	}
	return ref, who.May(scope, ref.Name)
}

// taskByID is queueByID for a task's id.
func (s *Service) taskByID(ctx context.Context, who *auth.Caller, scope orbit.Scope, text string) (queue.Ref, queue.TaskID, error) {
	if err := who.Holds(scope); err != nil {
		return queue.Ref{}, queue.TaskID{}, err
	}
	id, refusal := queue.ParseTaskID(text)
	if refusal != nil {
		return queue.Ref{}, id, refusal
	}
	ref, err := s.queueByID(ctx, who, scope, id.Queue, func() *orbit.Error { return queue.NoTask(text) })
	return ref, id, err
}

// manage applies and audits a command that needs the manage scope, unless checking its input gave a
// refusal. verdict, if the command can be refused, returns that refusal once it has been applied.
func (s *Service) manage(ctx context.Context, who *auth.Caller, c change, command queue.Command, refusal *orbit.Error, verdict func() *orbit.Error) error {
	ref, err := who.Queue(orbit.ScopeManage, c.queue)
	if err != nil {
		return err
	}
	if refusal != nil {
		return refusal
	}
	if err = s.Engine.Do(ctx, ref, command); err == nil && verdict != nil && verdict() != nil {
		return verdict()
	}
	return s.audited(ctx, who, c, err)
}
