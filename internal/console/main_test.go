package console_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/testdb"
	"github.com/orbit-tasks/orbit/internal/web/webtest"
	"github.com/orbit-tasks/orbit/orbittest"
)

func TestMain(m *testing.M) { testdb.Main(m) }

func TestTranslations(t *testing.T) { webtest.CheckTranslations(t) }

// scene is a node, and ways to bring its tasks into any state.
type scene struct {
	*orbittest.Node
	t *testing.T
}

func newScene(t *testing.T) *scene { return &scene{orbittest.Start(t), t} }

func (s *scene) browser(token string) *webtest.Browser {
	b := webtest.Start(s.t, s.URL)
	b.SignIn(token)
	return b
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (s *scene) submit(queue string, request orbit.TaskRequest) *orbit.Task {
	return must(s.Client.Queue(queue).SubmitTask(s.t.Context(), request))
}

func (s *scene) submitMany(queue string, count int, request orbit.TaskRequest) (tasks []*orbit.Task) {
	requests := make([]orbit.TaskRequest, count)
	for i := range requests {
		requests[i] = request
		requests[i].BusinessKey = fmt.Sprint("order-", 1000+i)
	}
	for _, result := range must(s.Client.Queue(queue).SubmitBatch(s.t.Context(), requests)) {
		tasks = append(tasks, result.Task)
	}
	return tasks
}

// claim starts the queue's next task.
func (s *scene) claim(queue string) orbit.Lease {
	return must(s.Client.Queue(queue).Claim(s.t.Context(), orbit.Claim{Worker: "worker-1", Wait: orbit.Duration(time.Minute)}))[0]
}

// connectWorker keeps a worker on a queue with no task ready. One that only claims is soon forgotten.
func (s *scene) connectWorker(queue, name string) {
	worker := s.Client.Queue(queue).Worker(orbit.Name(name))
	orbit.Handle(worker, "unused", func(context.Context, *orbit.Job[struct{}]) (bool, error) { return true, nil })
	orbittest.Run(s.t, worker)
	streams := func(w orbit.WorkerInfo) bool { return w.Transport == "websocket" }
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if slices.ContainsFunc(must(s.Client.Workers(s.t.Context(), orbit.WorkerQuery{Queue: queue})).Workers, streams) {
			return
		}
	}
	s.t.Fatal("the worker never connected")
}

// failed submits a task to a queue with none ready, and fails it for good.
func (s *scene) failed(queue string, request orbit.TaskRequest, text string) *orbit.Task {
	s.submit(queue, request)
	return must(s.Client.Fail(s.t.Context(), orbit.Failure{Receipt: s.claim(queue).Receipt, Error: text, Permanent: true}))
}

// inReview submits a task to a queue with none ready, and loses its outcome.
func (s *scene) inReview(queue string, request orbit.TaskRequest, text string) *orbit.Task {
	request.OnLost = orbit.LostReview
	s.submit(queue, request)
	return must(s.Client.Fail(s.t.Context(), orbit.Failure{Receipt: s.claim(queue).Receipt, Error: text, Unknown: true}))
}

// killDeliveries makes a subscription, and refuses its first deliveries for good.
func (s *scene) killDeliveries(queue, name string, count int, text string) *orbit.Subscription {
	ctx, subscription := s.t.Context(), s.Client.Queue(queue).Subscription(name)
	must(subscription.Configure(ctx, orbit.SubscriptionUpdate{Ordered: new(false)}))
	for range count {
		receipt := must(subscription.Receive(ctx, orbit.Claim{Worker: "consumer-1", Wait: orbit.Duration(time.Minute)}))[0].Receipt
		must(s.Client.ReportDeliveries(ctx, orbit.DeliveryNack, orbit.Receipts{Receipts: []string{receipt}, Error: text, Permanent: true}))
	}
	return subscription
}

func (s *scene) credential(name string, queues []string, scopes ...orbit.Scope) string {
	return must(s.Client.CreateCredential(s.t.Context(), orbit.DefaultApp, orbit.CredentialRequest{Name: name, Scopes: scopes, Queues: queues})).Token
}

func (s *scene) task(id string) *orbit.Task { return must(s.Client.Task(s.t.Context(), id)) }

func (s *scene) count(filter orbit.TaskFilter) int64 {
	return must(s.Client.CountTasks(s.t.Context(), filter)).Count
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func lacks(t *testing.T, text string, unwanted ...string) {
	t.Helper()
	for _, word := range unwanted {
		if strings.Contains(text, word) {
			t.Errorf("%q is in:\n%s", word, text)
		}
	}
}
