package service

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/auth"
	"github.com/orbit-tasks/orbit/internal/queue"
)

const (
	// pollerLingers is how long a worker over HTTP counts as connected after its last claim.
	pollerLingers = 30 * time.Second
	// maxVisitors bounds a node's list, which workers with a new name for each claim would fill.
	maxVisitors = 10_000
)

// roster is the workers and consumers on this node.
type roster struct {
	mu       sync.Mutex
	visitors map[visitorKey]*visitor
	streams  int64
	// changed says that someone has come or gone since the last announcement.
	changed atomic.Bool
}

// visitorKey makes all claims of one name one visitor, and each stream its own.
type visitorKey struct {
	app, queue, subscription, name, credential string
	stream                                     int64
}

type visitor struct {
	address string
	since   time.Time
	granted atomic.Int64
	// These are guarded by the roster's lock.
	calls int
	left  time.Time
}

// enter lists a claim or a stream until leave is called.
func (r *roster) enter(who *auth.Caller, ref queue.Ref, claim queue.Claim, stream bool) (v *visitor, leave func()) {
	key := visitorKey{ref.App, ref.Name, claim.Subscription, claim.Worker, who.Name, 0}
	r.mu.Lock()
	defer r.mu.Unlock()
	if stream {
		r.streams++
		key.stream = r.streams
	}
	if r.visitors == nil {
		r.visitors = map[visitorKey]*visitor{}
	}
	if v = r.visitors[key]; v == nil {
		if v = (&visitor{address: who.Address, since: time.Now().UTC()}); stream || len(r.visitors) < maxVisitors {
			r.visitors[key] = v
			r.changed.Store(true)
		}
	}
	v.calls++
	return v, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if v.calls, v.left = v.calls-1, time.Now(); stream {
			delete(r.visitors, key)
			r.changed.Store(true)
		}
	}
}

// byApp lists the visitors, and forgets those that have stopped claiming.
func (r *roster) byApp(node string) map[string][]orbit.WorkerInfo {
	r.mu.Lock()
	defer r.mu.Unlock()
	workers := map[string][]orbit.WorkerInfo{}
	for key, v := range r.visitors {
		if v.calls == 0 && time.Since(v.left) > pollerLingers {
			delete(r.visitors, key)
			r.changed.Store(true)
			continue
		}
		transport := "websocket"
		if key.stream == 0 {
			transport = "http"
		}
		workers[key.app] = append(workers[key.app], orbit.WorkerInfo{
			Name: key.name, Queue: key.queue, Subscription: key.subscription, Credential: key.credential,
			Transport: transport, Address: v.address, Node: node, ConnectedAt: v.since, Granted: v.granted.Load(),
		})
	}
	return workers
}

// Workers lists the workers and consumers, on all nodes, of the queues that the caller may read.
func (s *Service) Workers(ctx context.Context, who *auth.Caller, query orbit.WorkerQuery) (*orbit.WorkerList, error) {
	if err := who.MayList(orbit.ScopeRead, query.Queue); err != nil {
		return nil, err
	}
	workers, err := s.Store.WorkersElsewhere(ctx, who.App, s.Node.ID)
	workers = slices.DeleteFunc(append(workers, s.roster.byApp(s.Node.Name)[who.App]...), func(worker orbit.WorkerInfo) bool {
		return !who.Reaches(worker.Queue) || query.Queue != "" && worker.Queue != query.Queue
	})
	slices.SortFunc(workers, func(a, b orbit.WorkerInfo) int {
		return cmp.Or(cmp.Compare(a.Queue, b.Queue), cmp.Compare(a.Subscription, b.Subscription), cmp.Compare(a.Name, b.Name), a.ConnectedAt.Compare(b.ConnectedAt))
	})
	return &orbit.WorkerList{Workers: workers}, err
}

// Attendance counts who is connected to each queue and subscription.
type Attendance map[Post]int

// Post is a queue's tasks or, with a subscription, its events.
type Post struct{ Queue, Subscription string }

// Workers counts those who run a queue's tasks.
func (a Attendance) Workers(queueName string) int { return a[Post{Queue: queueName}] }

// Consumers counts those who receive a subscription's events.
func (a Attendance) Consumers(queueName, name string) int { return a[Post{queueName, name}] }

// Attendance covers one queue or, with no name, every queue that the caller may read.
func (s *Service) Attendance(ctx context.Context, who *auth.Caller, queueName string) (Attendance, error) {
	list, err := s.Workers(ctx, who, orbit.WorkerQuery{Queue: queueName})
	if err != nil {
		return nil, err
	}
	counts := Attendance{}
	for _, worker := range list.Workers {
		counts[Post{worker.Queue, worker.Subscription}]++
	}
	return counts, nil
}
