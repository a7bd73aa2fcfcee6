package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/outbox"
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
			o := started(b, lab, postgres)
			b.ReportMetric(must(timeLoad(b.Context(), withSubmit{o, func(ctx context.Context) error {
				var options []orbit.TaskOption
				if kind.options != nil {
					options = kind.options()
				}
				_, err := o.next().Submit(ctx, "job", payload{Filler: filler(kind.bytes)}, options...)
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
	b.Run("orbit_work", func(b *testing.B) {
		o, tasks := started(b, lab, postgres), scaled(3000)
		check(b, submitAll(b.Context(), o.queue(), tasks, alike()))
		b.ReportMetric(float64(tasks)/timed(func() {
			o.start(b.Context(), func(ctx context.Context) error {
				_ = exec.CommandContext(ctx, lab.orbit, "work", "bench", "--concurrency", "16", "--url", o.url, "--token", o.token, "--", "cat").Run()
				return nil
			})
			check(b, until(b.Context(), func() (bool, error) { done, err := o.succeeded(b.Context()); return done == tasks, err }))
		}), "tasks/s")
	})
	b.Run("outbox", func(b *testing.B) {
		o := started(b, lab, postgres)
		db := must(o.businessDatabase())(b)
		check(b, outbox.CreateTable(b.Context(), db))
		box := must(outbox.New(b.Context(), db))(b)
		o.start(b.Context(), box.Relay(o.admin).Run)
		b.ReportMetric(must(timeLoad(b.Context(), withSubmit{o, func(ctx context.Context) error {
			tx, err := db.BeginTx(ctx, nil)
			if err != nil {
				return err
			}
			return errors.Join(box.Add(ctx, tx, "bench", "job", newPayload()), tx.Commit())
		}}, single, scaled(20_000)))(b).rate, "tasks/s")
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

func BenchmarkOperating(b *testing.B) {
	lab, ctx := testLab(b), b.Context()
	for _, tasks := range []int{30_000, 300_000} {
		b.Run(fmt.Sprint(tasks), func(b *testing.B) {
			o := started(b, lab, postgres)
			check(b, errors.Join(o.fill(ctx, tasks, alike()), o.runAll(ctx)))
			browser := &http.Client{Jar: must(cookiejar.New(nil))(b)}
			check(b, must(browser.PostForm(o.url+"/sign-in", url.Values{"token": {adminToken}}))(b).Body.Close()) //nolint:bodyclose // It is closed.
			for name, path := range map[string]string{"overview": "/", "search": "/tasks?state=succeeded", "review": "/review", "metrics": "/metrics"} {
				request := must(http.NewRequestWithContext(ctx, http.MethodGet, o.url+path, nil))(b)
				request.Header.Set("Authorization", "Bearer "+adminToken)
				times := make([]float64, 9)
				for i := range times {
					times[i] = timed(func() { check(b, readPage(browser, request)) })
				}
				b.ReportMetric(1000*percentile(times, 0.5), "ms/"+name)
			}
			archive := filepath.Join(b.TempDir(), "backup")
			for _, step := range [][2]string{{"backup", o.db.URL}, {"restore", must(lab.database(mysql, &o.cleanup))(b).URL}} {
				command := exec.CommandContext(ctx, lab.orbit, "db", step[0], archive, "--db", step[1])
				b.ReportMetric(float64(scaled(tasks))/timed(func() { check(b, command.Run()) }), "tasks/s/"+step[0])
			}
		})
	}
}

func readPage(browser *http.Client, request *http.Request) error {
	response, err := browser.Do(request)
	if err != nil {
		return err
	}
	if _, err = io.Copy(io.Discard, response.Body); response.StatusCode != http.StatusOK || response.Request.URL.Path != request.URL.Path {
		err = fmt.Errorf("%s gave %s at %s", request.URL, response.Status, response.Request.URL)
	}
	return errors.Join(err, response.Body.Close())
}
