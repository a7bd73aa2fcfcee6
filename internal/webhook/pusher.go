// Package webhook pushes subscriptions' events to their receivers. Every node competes for every
// webhook's deliveries, as any consumer would.
package webhook

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/engine"
	"github.com/orbit-tasks/orbit/internal/queue"
	"github.com/orbit-tasks/orbit/internal/store"
)

const (
	// concurrency bounds one node's calls to one webhook.
	concurrency = 32
	// discoverEvery is how soon a node learns of a webhook that was set on another.
	discoverEvery = 2 * time.Second
)

// Pusher serves the webhooks of a database.
type Pusher struct {
	Guard
	store   *store.Store
	engine  *engine.Engine
	client  *http.Client
	refresh chan struct{}
	// serving holds the store.Webhook of each goroutine in serve.
	serving sync.Map
}

// New returns a pusher that is not running yet.
func New(s *store.Store, e *engine.Engine, guard Guard) *Pusher {
	return &Pusher{Guard: guard, store: s, engine: e, client: newClient(guard), refresh: make(chan struct{}, 1)}
}

// Refresh makes the pusher look for new webhooks now.
func (p *Pusher) Refresh() {
	select {
	case p.refresh <- struct{}{}:
	default:
	}
}

// Run pushes until ctx ends. Calls that are then under way are handed back.
func (p *Pusher) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer p.client.CloseIdleConnections()
	defer running.Wait()
	for tick := time.Tick(discoverEvery); ; {
		webhooks, _ := p.store.Webhooks(ctx) // The engine reports an outage.
		for _, webhook := range webhooks {
			if _, served := p.serving.LoadOrStore(webhook, true); !served {
				running.Go(func() {
					defer p.serving.Delete(webhook)
					p.serve(ctx, webhook)
				})
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-tick:
		case <-p.refresh:
		}
	}
}

// serve pushes one subscription's events until it is no longer a webhook.
func (p *Pusher) serve(ctx context.Context, webhook store.Webhook) {
	taker, err := p.engine.Take(webhook.Queue, queue.Claim{Subscription: webhook.Subscription, Worker: "webhook", Push: true})
	if err != nil {
		return
	}
	var calls sync.WaitGroup
	defer calls.Wait()
	defer taker.Close()
	taker.Add(concurrency)
	for {
		select {
		case <-ctx.Done():
			return
		case <-taker.Ready():
		}
		news := taker.Collect()
		for _, grant := range news.Grants {
			calls.Go(func() {
				report, _ := queue.NewDeliveryReport(call(ctx, p.client, grant.Push, new(grant.Delivery())))
				// If the report is lost, the lease runs out and the event is pushed again.
				taker.Report(queue.DeliveryReports{report}, 1, func(*orbit.Error) {})
			})
		}
		if news.Err != nil && !news.Err.Code.Temporary() {
			return
		}
	}
}
