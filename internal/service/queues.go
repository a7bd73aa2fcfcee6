package service

import (
	"cmp"
	"context"
	"encoding/base64"
	"slices"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/auth"
	"github.com/orbit-tasks/orbit/internal/queue"
	"github.com/orbit-tasks/orbit/internal/store"
)

// queuesToRead returns the named queue if it exists or, with no name, every queue that the caller may read.
func (s *Service) queuesToRead(ctx context.Context, who *auth.Caller, name string) ([]*queue.Header, error) {
	if name == "" {
		if err := who.Holds(orbit.ScopeRead); err != nil {
			return nil, err
		}
		headers, err := s.Store.Queues(ctx, who.App)
		return slices.DeleteFunc(headers, func(header *queue.Header) bool { return !who.Reaches(header.Name) }), err
	}
	ref, err := who.Queue(orbit.ScopeRead, name)
	if err != nil {
		return nil, err
	}
	header, err := s.Store.Queue(ctx, ref.ID)
	if header == nil || header.Ref != ref {
		return nil, err
	}
	return []*queue.Header{header}, nil
}

// readQueue calls read with a view of a queue. It returns the zero T if the queue does not exist.
func (s *Service) readQueue[T any](ctx context.Context, ref queue.Ref, read func(store.View) (T, error)) (T, error) {
	return store.ReadQueue(ctx, s.Store, ref.ID, func(view store.View) (none T, err error) {
		if view.Ref != ref {
			return none, nil
		}
		return read(view)
	})
}

// Queues lists the queues that the caller may read.
func (s *Service) Queues(ctx context.Context, who *auth.Caller) (*orbit.QueueList, error) {
	headers, err := s.queuesToRead(ctx, who, "")
	list := &orbit.QueueList{}
	for _, header := range headers {
		list.Queues = append(list.Queues, header.Info())
	}
	return list, err
}

// Queue returns a queue's settings and counts.
func (s *Service) Queue(ctx context.Context, who *auth.Caller, name string) (*orbit.QueueInfo, error) {
	headers, err := s.queuesToRead(ctx, who, name)
	if err != nil {
		return nil, err
	}
	if len(headers) == 0 {
		return nil, orbit.CodeNotFound.Errorf("there is no queue %q yet; it comes into being with its first task, worker or setting", name)
	}
	return new(headers[0].Info()), nil
}

// Configure changes a queue's settings.
func (s *Service) Configure(ctx context.Context, who *auth.Caller, name string, update orbit.QueueUpdate) (*orbit.QueueInfo, error) {
	configure, refusal := queue.NewConfigure(update)
	if err := s.manage(ctx, who, change{action: "queue.configure", queue: name, detail: update}, configure, refusal, nil); err != nil {
		return nil, err
	}
	return &configure.Info, nil
}

// Group returns the limits in force for a group.
func (s *Service) Group(ctx context.Context, who *auth.Caller, queueName, name string) (*orbit.GroupInfo, error) {
	ref, err := who.Queue(orbit.ScopeRead, queueName)
	if err != nil {
		return nil, err
	}
	info, err := s.readQueue(ctx, ref, func(view store.View) (*orbit.GroupInfo, error) { return view.DescribeGroup(name) })
	return cmp.Or(info, &orbit.GroupInfo{Name: name}), err
}

// ConfigureGroup gives a group limits of its own. A nil update takes them away.
func (s *Service) ConfigureGroup(ctx context.Context, who *auth.Caller, queueName, name string, update *orbit.LimitsUpdate) (*orbit.GroupInfo, error) {
	configure, refusal := queue.NewConfigureGroup(name, update)
	c := change{action: "group.reset", queue: queueName, target: name}
	if update != nil {
		c.action, c.detail = "group.configure", update
	}
	if err := s.manage(ctx, who, c, configure, refusal, nil); err != nil {
		return nil, err
	}
	return &configure.Info, nil
}

// KeyState returns the state of a serial key.
func (s *Service) KeyState(ctx context.Context, who *auth.Caller, name, key string) (*orbit.KeyState, error) {
	ref, err := who.Queue(orbit.ScopeRead, name)
	if err != nil {
		return nil, err
	}
	if key == "" {
		return nil, orbit.CodeInvalid.Errorf("key is required: the serial key whose state to read")
	}
	states, err := s.readQueue(ctx, ref, func(view store.View) ([]*queue.KeyState, error) { return view.KeyStates([]string{key}) })
	if err != nil {
		return nil, err
	}
	if len(states) == 0 {
		return nil, orbit.CodeNotFound.Errorf("key %.255q has no state in queue %q; a task that succeeds with key_state sets it", key, name)
	}
	return new(states[0].View()), nil
}

// KeyStates returns a page of the states of the keys with a prefix.
func (s *Service) KeyStates(ctx context.Context, who *auth.Caller, name string, query orbit.KeyStateQuery) (*orbit.KeyStatePage, error) {
	ref, err := who.Queue(orbit.ScopeRead, name)
	if err != nil {
		return nil, err
	}
	limit, err := pageLimit(query.Page)
	if err != nil {
		return nil, err
	}
	from, err := base64.RawURLEncoding.DecodeString(query.Cursor)
	if err != nil {
		return nil, queue.BadCursor(query.Cursor)
	}
	states, err := s.readQueue(ctx, ref, func(view store.View) ([]*queue.KeyState, error) {
		limit = min(limit, view.SafeCount())
		// No UTF-8 holds the byte FF.
		return view.KeyStatesBetween(max(query.Prefix, string(from)), query.Prefix+"\xff", limit+1)
	})
	page := &orbit.KeyStatePage{}
	if len(states) > limit {
		states, page.NextCursor = states[:limit], base64.RawURLEncoding.EncodeToString([]byte(states[limit].Key))
	}
	for _, state := range states {
		page.KeyStates = append(page.KeyStates, state.View())
	}
	return page, err
}
