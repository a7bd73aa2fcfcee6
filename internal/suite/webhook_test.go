package suite_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/testdb"
	"github.com/orbit-tasks/orbit/orbittest"
	"github.com/orbit-tasks/orbit/server"
)

type webhookCall struct {
	path   string
	header http.Header
	body   []byte
	answer chan int
}

func (c webhookCall) signedBy(t *testing.T, secret string) bool {
	return must(standardwebhooks.NewWebhook(secret))(t).Verify(c.body, c.header) == nil
}

func TestWebhookIsSignedRetriedAndNotRedirected(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		calls := make(chan webhookCall, 10)
		receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			call := webhookCall{r.URL.Path, r.Header, body, make(chan int, 1)}
			calls <- call
			select {
			case status := <-call.answer:
				w.Header().Set("Location", "/elsewhere")
				w.WriteHeader(status)
			case <-r.Context().Done():
			}
		}))
		t.Cleanup(receiver.Close)
		node := orbittest.StartWith(t, server.Config{DB: db.URL, DataDir: db.Dir, WebhookAllow: []string{"127.0.0.1"}})
		ctx, sub := t.Context(), node.Client.Queue("q").Subscription("hook")
		secret := must(sub.Configure(ctx, orbit.SubscriptionUpdate{Webhook: &orbit.Webhook{URL: receiver.URL + "/in"}}))(t).Webhook.Secret
		expect(t, "the secret as it is read later", must(sub.Info(ctx))(t).Webhook.Secret, "")
		_, err := sub.Receive(ctx, orbit.Claim{})
		expect(t, "receiving from a webhook being refused", errors.Is(err, orbit.ErrWrongState), true)

		id := succeedNow(t, node, "q", "charge")
		first := <-calls
		expect(t, "the signature", first.signedBy(t, secret), true)
		expect(t, "the event", must(orbit.ParseEvent(first.body))(t).Subject, id)
		rotated := must(sub.RotateSecret(ctx, time.Hour))(t).Webhook.Secret
		first.answer <- http.StatusTemporaryRedirect
		second := <-calls
		expect(t, "the retry", second.path+second.header.Get("Webhook-Id")+string(second.body), "/in"+first.header.Get("Webhook-Id")+string(first.body))
		expect(t, "both signatures", rotated != secret && second.signedBy(t, secret) && second.signedBy(t, rotated), true)
		second.answer <- http.StatusNoContent
		eventually(t, "the ack", func() bool { return must(sub.Info(ctx))(t).Acked == 1 })

		must(sub.Configure(ctx, orbit.SubscriptionUpdate{MaxAttempts: new(1), Webhook: &orbit.Webhook{URL: receiver.URL, Timeout: orbit.Duration(time.Second)}}))(t)
		succeedNow(t, node, "q", "charge")
		eventually(t, "a silent receiver's delivery to die", func() bool { return must(sub.Info(ctx))(t).Dead == 1 })
		expect(t, "the cause being named", strings.Contains(must(sub.Dead(ctx, orbit.Page{}))(t).Deliveries[0].Error, "timeout"), true)
	})
}

func TestWebhookOnLoopbackIsRefusedByDefault(t *testing.T) {
	receiver := httptest.NewServer(http.NotFoundHandler())
	defer receiver.Close()
	_, err := orbittest.Start(t).Client.Queue("q").Subscription("hook").Configure(t.Context(), orbit.SubscriptionUpdate{Webhook: &orbit.Webhook{URL: receiver.URL}})
	expect(t, "a refusal that names the setting", errors.Is(err, orbit.ErrInvalid) && strings.Contains(err.Error(), "--webhook-allow"), true)
}
