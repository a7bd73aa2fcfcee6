package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"

	"github.com/orbit-tasks/orbit"
)

// withSubmit is Orbit with another way to submit.
type withSubmit struct {
	*orbitSystem
	call func(context.Context) error
}

func (w withSubmit) submit(ctx context.Context, _ string) error { return w.call(ctx) }

func BenchmarkKindsOfTask(b *testing.B) {
	lab := testLab(b)
	var labels []orbit.TaskOption
	for i := range 20 {
		labels = append(labels, orbit.Label(fmt.Sprint("l", i), fmt.Sprint(i)))
	}
	for _, kind := range []struct {
		name         string
		tasks, bytes int
		options      func() []orbit.TaskOption
	}{
		{"25B", 30_000, 0, nil}, {"10KB", 10_000, 10_000, nil}, {"1MB", 300, 1_000_000, nil},
		{"random_keys", 30_000, 210, func() []orbit.TaskOption { return []orbit.TaskOption{orbit.IdempotencyKey(rand.Text())} }},
		{"20_labels", 10_000, 210, func() []orbit.TaskOption { return labels }},
		{"1024_groups", 20_000, 210, func() []orbit.TaskOption { return []orbit.TaskOption{orbit.Group(rand.Text()[:2])} }},
		{"unique_keys", 20_000, 210, func() []orbit.TaskOption { return []orbit.TaskOption{orbit.UniqueKey(rand.Text())} }},
	} {
		b.Run(kind.name, func(b *testing.B) {
			o, body := started(b, lab, postgres), payload{Filler: strings.Repeat("x", kind.bytes)}
			b.ReportMetric(must(timeLoad(b.Context(), withSubmit{o, func(ctx context.Context) error {
				var options []orbit.TaskOption
				if kind.options != nil {
					options = kind.options()
				}
				_, err := o.next().Submit(ctx, "job", body, options...)
				return err
			}}, single, scaled(kind.tasks)))(b).rate, "tasks/s")
			b.ReportMetric(peakMegabytes(b, o.pids[0]), "MB")
		})
	}
}

func BenchmarkInterfaces(b *testing.B) {
	lab := testLab(b)
	line := string(must(json.Marshal(must(orbit.NewTask("job", newPayload()))(b)))(b)) + "\n"
	b.Run("plain_http", func(b *testing.B) {
		o, client := started(b, lab, postgres), &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}
		b.ReportMetric(must(timeLoad(b.Context(), withSubmit{o, func(ctx context.Context) error {
			request, _ := http.NewRequestWithContext(ctx, http.MethodPost, o.url+"/v1/queues/bench/tasks", strings.NewReader(line))
			request.Header.Set("Authorization", "Bearer "+o.token)
			response, err := client.Do(request)
			if err != nil {
				return err
			}
			if _, _ = io.Copy(io.Discard, response.Body); response.Body.Close() != nil || response.StatusCode != http.StatusCreated {
				return fmt.Errorf("the reply was %s", response.Status)
			}
			return nil
		}}, single, scaled(30_000)))(b).rate, "tasks/s")
	})
	b.Run("submit_file", func(b *testing.B) {
		o := started(b, lab, postgres)
		b.ReportMetric(must(timeLoad(b.Context(), o, load{submit: func(ctx context.Context, _ system, tasks int) error {
			command := exec.CommandContext(ctx, lab.orbit, "submit", "bench", "--file", "-", "--url", o.url, "--token", o.token)
			command.Stdin = strings.NewReader(strings.Repeat(line, tasks))
			return command.Run()
		}}, scaled(100_000)))(b).rate, "tasks/s")
	})
	b.Run("webhook", func(b *testing.B) {
		receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
		defer receiver.Close()
		b.Setenv("ORBIT_WEBHOOK_ALLOW", "127.0.0.1")
		o := started(b, lab, postgres)
		o.subscription = o.queue().Subscription("hook")
		must(o.subscription.Configure(b.Context(), orbit.SubscriptionUpdate{Webhook: &orbit.Webhook{URL: receiver.URL}}))(b)
		b.ReportMetric(must(timeLoad(b.Context(), o, single, scaled(20_000)))(b).rate, "tasks/s")
	})
}
