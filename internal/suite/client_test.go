package suite_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/faults"
	"github.com/orbit-tasks/orbit/internal/testdb"
	"github.com/orbit-tasks/orbit/orbittest"
)

// throughProxy returns a client whose link to the node can be broken.
func throughProxy(t *testing.T, node *orbittest.Node) (*orbit.Client, *faults.Proxy) {
	proxy := faults.NewProxy(t, node.URL)
	return faults.Client(t, proxy.URL), proxy
}

func expectError(t *testing.T, err, target error) {
	t.Helper()
	if !errors.Is(err, target) {
		t.Fatalf("the error is %v, want one that matches %v", err, target)
	}
}

func pendingCount(t *testing.T, queue *orbit.Queue) int64 {
	t.Helper()
	return must(queue.Info(t.Context()))(t).Counts[orbit.StatePending]
}

func TestConcurrentSubmitsShareRequestsAndKeepTheirOwnAnswers(t *testing.T) {
	onEveryDatabase(t, func(t *testing.T, node *orbittest.Node) {
		client, proxy := throughProxy(t, node)
		ctx, queue := t.Context(), client.Queue("q")
		var requests atomic.Int64
		proxy.Arm(faults.DropRequest, func(*faults.Request) bool { requests.Add(1); return false })
		proxy.Delay(100 * time.Millisecond)
		var submitters sync.WaitGroup
		for i := range 200 {
			submitters.Go(func() {
				key, bad := fmt.Sprint(i), i%50 == 7
				if bad {
					key = strings.Repeat("k", 256)
				}
				task, err := queue.Submit(ctx, "t", i, orbit.BusinessKey(key))
				if bad != errors.Is(err, orbit.ErrInvalid) || !bad && (err != nil || task.BusinessKey != key || string(task.Payload) != key) {
					t.Errorf("submit %d got %+v, %v", i, task, err)
				}
			})
		}
		submitters.Wait()
		expect(t, fmt.Sprint(requests.Load(), " requests being few"), requests.Load() <= 20, true)
		expect(t, "the tasks stored", pendingCount(t, queue), 196)
	})
}

func TestCallsAreRepeatedWithoutActingTwice(t *testing.T) {
	onEveryDatabase(t, func(t *testing.T, node *orbittest.Node) {
		client, proxy := throughProxy(t, node)
		ctx, queue := t.Context(), client.Queue("q")
		for round, effect := range []faults.Effect{faults.DropRequest, faults.DropReply} {
			trap := proxy.Arm(effect, faults.Mentioning("POST", "/tasks", "idempotency_key"))
			task := must(queue.Submit(ctx, "t", nil))(t)
			trap.Await()
			expect(t, "the tasks stored", pendingCount(t, queue), int64(round+1))

			must(client.Cancel(ctx, task.ID, orbit.Action{}))(t)
			trap = proxy.Arm(effect, faults.Mentioning("/retry"))
			expect(t, "the state", must(client.Retry(ctx, task.ID, orbit.Action{}))(t).State, orbit.StatePending)
			trap.Await()
			expect(t, "the actions recorded", len(must(client.History(ctx, task.ID))(t).Entries), 2)
		}
	})
}

func TestInterruptedSubmitSaysHowToRepeatIt(t *testing.T) {
	t.Parallel()
	node := orbittest.Start(t)
	client, proxy := throughProxy(t, node)
	ctx, giveUp := context.WithCancel(t.Context())
	trap := proxy.Arm(faults.StallReply, faults.Mentioning("POST"))
	go func() { <-trap.Fired(); giveUp() }()
	_, err := client.Queue("q").Submit(ctx, "t", nil)
	expectError(t, err, orbit.ErrOutcomeUnknown)
	expectError(t, err, context.Canceled)

	unknown, _ := errors.AsType[*orbit.Error](err)
	must(client.Queue("q").Submit(t.Context(), "t", nil, orbit.IdempotencyKey(unknown.IdempotencyKey)))(t)
	expect(t, "the tasks stored", pendingCount(t, client.Queue("q")), 1)
}

func TestClientMovesPastNodesThatAreDownOrBehindAFailingGateway(t *testing.T) {
	t.Parallel()
	node := orbittest.Start(t)
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "<h1>Bad Gateway</h1>", http.StatusBadGateway)
	}))
	defer gateway.Close()
	down := fmt.Sprint("http://127.0.0.1:", must(testdb.FreePort())(t))
	urls := down + ", " + gateway.URL + "," + node.URL + "/"

	worker := must(orbit.NewClient(urls, node.Token))(t).Queue("q").Worker()
	orbit.Handle(worker, "add", addOne)
	orbittest.Run(t, worker)
	client := must(orbit.NewClient(urls, node.Token))(t)
	task := must(client.Queue("q").Submit(t.Context(), "add", nil, orbit.SerialKey("k")))(t)
	expect(t, "the state", must(client.Wait(t.Context(), task.ID))(t).State, orbit.StateSucceeded)

	_, err := orbit.Connect(t.Context(), down, node.Token)
	expectError(t, err, orbit.ErrUnavailable)
	_, err = orbit.Connect(t.Context(), node.URL, "not-the-right-token")
	expectError(t, err, orbit.ErrUnauthenticated)
	_, err = orbit.Connect(t.Context(), "127.0.0.1:7420", node.Token)
	expectError(t, err, orbit.ErrInvalid)
}

func TestBatchOfAnyLengthAnswersForEachTask(t *testing.T) {
	t.Parallel()
	queue := orbittest.Start(t).Client.Queue("q")
	requests := slices.Repeat([]orbit.TaskRequest{{Type: "t"}}, 2100)
	requests[3].Payload, requests[1500].Type = []byte("{malformed"), ""
	for i, result := range must(queue.SubmitBatch(t.Context(), requests))(t) {
		expect(t, fmt.Sprint("task ", i, " being refused"), result.Error != nil, i == 3 || i == 1500)
	}
	_, err := queue.SubmitAtomic(t.Context(), requests[1000:2000])
	expectError(t, err, orbit.ErrInvalid)
	_, err = queue.SubmitAtomic(t.Context(), requests[4:1400])
	expectError(t, err, orbit.ErrTooLarge)
	_, err = queue.Submit(t.Context(), "t", "caf\xe9")
	expectError(t, err, orbit.ErrInvalid)
	expect(t, "the tasks stored", pendingCount(t, queue), 2098)
}
