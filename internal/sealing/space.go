package sealing

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/blob"
	"github.com/orbit-tasks/orbit/internal/jsonx"
)

// space is one app's documents and identities: its seal queue, and its folder of the store.
type space struct {
	node  *Service
	app   string
	store blob.Store
	// client and queue act with the node's token.
	client *orbit.Client
	queue  *orbit.Queue
	marker marker
}

func (s *Service) newSpace(app string) (*space, error) {
	actOn := ""
	if s.self.Admin {
		actOn = app
	} else if app != s.self.App {
		return nil, orbit.CodeForbidden.Errorf("this sealing node serves only app %q; use a node of app %q, or give this one the admin token", s.self.App, app)
	}
	client, err := s.newClient(s.config.Token, actOn)
	if err != nil {
		return nil, err
	}
	return &space{node: s, app: app, store: s.config.Store, client: client, queue: client.Queue(s.config.Queue)}, nil
}

func (s *Service) served(app string) *space {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.spaces[app]
}

func (s *Service) allServed() []*space {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.spaces))
}

// space returns an app's space, and starts serving it if this is the first call for it.
func (s *Service) space(app string) (*space, error) {
	if p := s.served(app); p != nil {
		return p, nil
	}
	_, err, _ := s.opening.Do(app, func() (any, error) {
		p, err := s.newSpace(app)
		if err != nil || s.served(app) != nil {
			return nil, err
		}
		if err := s.confirmCluster(s.serving); err != nil {
			return nil, err
		}
		return nil, s.serve(s.serving, p)
	})
	return s.served(app), err
}

// spaceInUse is [Service.space] for an app that some node has already served. For another it returns nil.
func (s *Service) spaceInUse(ctx context.Context, app string) (*space, error) {
	if p := s.served(app); p != nil {
		return p, nil
	}
	p, err := s.newSpace(app)
	if err != nil {
		return nil, err
	}
	if claim, err := p.keyState[storeClaim](ctx, storeKey); claim == nil {
		return nil, err
	}
	return s.space(app)
}

func (s *Service) discover(ctx context.Context) {
	list, err := s.home.client.Apps(ctx)
	if err != nil {
		return // The worker reports outages.
	}
	for _, app := range list.Apps {
		if _, err := s.spaceInUse(ctx, app.Name); err != nil && ctx.Err() == nil {
			s.log.Error("cannot serve an app", "app", app.Name, "error", err)
		}
	}
}

func (s *Service) serve(ctx context.Context, p *space) error {
	if err := p.forbidManualSuccess(ctx); err != nil {
		return err
	}
	if err := p.claimStore(ctx); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.serving.Err() != nil {
		return errShuttingDown
	}
	s.spaces[p.app] = p
	s.running.Go(func() {
		if err := p.worker().Run(s.serving); err != nil && s.serving.Err() == nil {
			select {
			case s.failed <- fmt.Errorf("the worker of app %q stopped: %w", p.app, err):
			default:
			}
		}
	})
	return nil
}

var errShuttingDown = orbit.CodeUnavailable.Errorf("the node is shutting down")

// forbidManualSuccess sees to it that only a worker can say that a seal was made.
func (p *space) forbidManualSuccess(ctx context.Context) error {
	info, err := p.queue.Info(ctx)
	if err == nil && !info.ManualSuccess || err != nil && !errors.Is(err, orbit.ErrNotFound) {
		return err
	}
	if _, err = p.queue.Configure(ctx, orbit.QueueUpdate{ManualSuccess: new(false)}); err != nil {
		return fmt.Errorf("turning off manual_success on queue %q: %w", p.queue.Name(), err)
	}
	return nil
}

// keyState returns the state of a serial key, or nil if it has none.
func (p *space) keyState[T any](ctx context.Context, key string) (*T, error) {
	state, err := p.queue.KeyState(ctx, key)
	if errors.Is(err, orbit.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return decodeState[T](key, state.Value)
}

func decodeState[T any](key string, value []byte) (*T, error) {
	state := new(T)
	if err := jsonx.Decode(value, state); err != nil {
		return nil, fmt.Errorf("the state of key %q was not written by orbit-seal; give it a queue of its own with --queue: %w", key, err)
	}
	return state, nil
}

// keyStates yields the key states under a prefix. It stops after an error.
func (p *space) keyStates(ctx context.Context, prefix string) iter.Seq2[orbit.KeyState, error] {
	return func(yield func(orbit.KeyState, error) bool) {
		for next := (orbit.Page{Limit: orbit.MaxBatchItems}); ; {
			page, err := p.queue.ListKeyStates(ctx, prefix, next)
			if err != nil {
				yield(orbit.KeyState{}, err)
				return
			}
			for _, state := range page.KeyStates {
				if !yield(state, nil) {
					return
				}
			}
			if next.Cursor = page.NextCursor; next.Cursor == "" {
				return
			}
		}
	}
}

func collect[T any](sequence iter.Seq2[T, error]) (all []T, err error) {
	for item, err := range sequence {
		if err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, nil
}
