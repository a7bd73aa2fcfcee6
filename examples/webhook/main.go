// A subscription pushes events to an HTTP endpoint, which checks their Standard Webhooks signature.
package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/examples/demo"
	"github.com/orbit-tasks/orbit/server"
)

// receiver answers 2xx only once it has taken the event. After any other answer it comes again.
func receiver(signatures *standardwebhooks.Webhook, events chan<- orbit.Event) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, orbit.MaxRequestBytes))
		if err != nil || signatures.Verify(body, r.Header) != nil {
			http.Error(w, "this is not from Orbit", http.StatusUnauthorized)
			return
		}
		event, err := orbit.ParseEvent(body)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		select {
		case events <- event:
		case <-r.Context().Done():
		}
	}
}

// A node calls loopback and private addresses only if its operator allows them.
func main() { demo.MainWith(server.Config{WebhookAllow: []string{"127.0.0.1"}}, run) }

func run(ctx context.Context, node *demo.Node) error {
	routes := http.NewServeMux()
	shop := httptest.NewServer(routes)
	defer shop.Close()

	shipping := node.Queue("shipping")
	subscription, err := shipping.Subscription("shop").Configure(ctx, orbit.SubscriptionUpdate{
		Webhook: &orbit.Webhook{URL: shop.URL + "/orbit"},
	})
	if err != nil {
		return err
	}
	signatures, err := standardwebhooks.NewWebhook(subscription.Webhook.Secret)
	if err != nil {
		return err
	}
	events := make(chan orbit.Event, 1)
	routes.Handle("POST /orbit", receiver(signatures, events))

	worker := shipping.Worker()
	orbit.Handle(worker, "ship", func(context.Context, *orbit.Job[struct{}]) (string, error) { return "parcel-1", nil })
	node.Go(worker.Run)
	if _, err := shipping.Submit(ctx, "ship", nil, orbit.BusinessKey("order-42")); err != nil {
		return err
	}
	select {
	case event := <-events:
		fmt.Printf("%s for %s: %s\n", event.Type, event.Data.BusinessKey, event.Data.Result)
	case <-ctx.Done():
		return ctx.Err()
	}

	unsigned, err := http.Post(shop.URL+"/orbit", "application/json", strings.NewReader("{}"))
	if err != nil {
		return err
	}
	fmt.Println("an unsigned call gets", unsigned.Status)
	return unsigned.Body.Close()
}
