package webhook

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/queue"
)

// newClient uses no proxy, which would hide the address from the guard, and follows no redirect.
func newClient(guard Guard) *http.Client {
	return &http.Client{
		Transport:     &http.Transport{DialContext: guard.dialer().DialContext, MaxIdleConnsPerHost: concurrency, IdleConnTimeout: time.Minute, MaxResponseHeaderBytes: 64 << 10},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// call posts one event, and returns the report on it.
func call(ctx context.Context, client *http.Client, push *queue.Push, delivery *orbit.Delivery) orbit.DeliveryReport {
	report := orbit.DeliveryReport{Action: orbit.DeliveryAck, Receipt: delivery.Receipt}
	retryAfter, err := post(ctx, client, push, &delivery.Event)
	switch {
	case err == nil:
	case ctx.Err() != nil:
		report.Action = orbit.DeliveryRelease
	default:
		// The URL may hold a token, so errors leave it out.
		if failure, ok := errors.AsType[*url.Error](err); ok {
			err = failure.Err
		}
		report.Action, report.Error, report.RetryAfter = orbit.DeliveryNack, strings.ToValidUTF8(err.Error(), "\uFFFD"), retryAfter
	}
	return report
}

func post(ctx context.Context, client *http.Client, push *queue.Push, event *orbit.Event) (retryAfter *orbit.Duration, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, push.Timeout, fmt.Errorf("no reply within the timeout of %s", push.Timeout))
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, push.URL, bytes.NewReader(event.Raw))
	if err != nil {
		return nil, err
	}
	now := time.Now()
	signatures := make([]string, len(push.Secrets))
	for i, secret := range push.Secrets {
		signer, err := standardwebhooks.NewWebhook(secret)
		if err == nil {
			signatures[i], err = signer.Sign(event.ID, now, event.Raw)
		}
		if err != nil {
			return nil, err
		}
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set(standardwebhooks.HeaderWebhookID, event.ID)
	request.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(standardwebhooks.HeaderWebhookSignature, strings.Join(signatures, " "))
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	_, _ = io.CopyN(io.Discard, response.Body, 64<<10)
	if response.StatusCode/100 == 2 {
		return nil, nil
	}
	if seconds, err := strconv.Atoi(response.Header.Get("Retry-After")); err == nil && seconds > 0 {
		retryAfter = new(orbit.Duration(time.Duration(min(seconds, 3600)) * time.Second))
	}
	return retryAfter, fmt.Errorf("the receiver answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
}
