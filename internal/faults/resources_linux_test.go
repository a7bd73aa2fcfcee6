package faults_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/faults"
	"github.com/orbit-tasks/orbit/internal/faults/cluster"
	"github.com/orbit-tasks/orbit/internal/faults/history"
	"github.com/orbit-tasks/orbit/internal/testdb"
)

var asAdmin = http.Header{"Authorization": {"Bearer " + faults.AdminToken}}

// post sends a body once, where the SDK would repeat it. The status is 0 if there was no reply.
func post(t *testing.T, url string, body []byte) int {
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, url, bytes.NewReader(body))
	request.Header = asAdmin.Clone()
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0
	}
	defer func() { _ = response.Body.Close() }()
	_, _ = io.Copy(io.Discard, response.Body)
	return response.StatusCode
}

func TestFullDiskUnderSQLite(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		c := cluster.Start(t, db, cluster.Options{Nodes: 1})
		c.Load()
		node := c.Nodes[0]
		for _, restart := range []bool{false, true} {
			// The limit falls within a page, so that a write is cut in the middle.
			node.LimitFiles(uint64(min(must(os.Stat(filepath.Join(db.Dir, "orbit.db-wal")))(t).Size(), 8<<20)) + 50_000)
			faults.Eventually(t, "a submit to be refused", func() bool {
				return post(t, node.URL+"/v1/queues/other/tasks", []byte(`{"type":"t"}`)) == http.StatusServiceUnavailable
			})
			expect(t, "reads working meanwhile", c.Counts()[orbit.StateSucceeded] > 0, true)
			if restart {
				node.Restart()
			} else {
				node.LimitFiles(faults.NoLimit)
			}
			c.AwaitSuccesses(30)
		}
		c.Finish()
		var verdict string
		check(t, db.Open(t).QueryRowContext(t.Context(), "PRAGMA integrity_check").Scan(&verdict))
		expect(t, "SQLite's own check", verdict, "ok")
	}, testdb.SQLite)
}

func expectMemoryBelow(t *testing.T, node *faults.Node, megabytes int64) {
	t.Helper()
	peak := node.PeakMemory() >> 20
	if t.Logf("the node's memory peaked at %d MiB", peak); peak > megabytes {
		t.Fatalf("want at most %d MiB", megabytes)
	}
}

func TestConsumerThatNeverReadsHoldsLittleMemory(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		const events, each = 320, 512 << 10
		ctx, node := t.Context(), faults.StartNode(t, db)
		client := faults.Client(t, node.URL)
		queue := client.Queue(history.Main)
		subscription := queue.Subscription("deaf")
		must(subscription.Configure(ctx, orbit.SubscriptionUpdate{Lease: new(orbit.Duration(time.Hour))}))(t)
		//nolint:bodyclose // The library closes it.
		socket, _, err := websocket.Dial(ctx, node.URL+"/v1/queues/main/subscriptions/deaf/consume", &websocket.DialOptions{HTTPHeader: asAdmin})
		check(t, err)
		defer func() { _ = socket.CloseNow() }()

		must(queue.SubmitBatch(ctx, slices.Repeat([]orbit.TaskRequest{{Type: "t"}}, events)))(t)
		result := json.RawMessage(`"` + strings.Repeat("x", each) + `"`)
		for range events {
			// It keeps asking for more, so the node has no cause to think it dead.
			_ = socket.Write(ctx, websocket.MessageText, []byte(`{"credit":100}`))
			lease := must(queue.Claim(ctx, orbit.Claim{}))(t)[0]
			must(client.Complete(ctx, orbit.Completion{Receipt: lease.Receipt, Result: result}))(t)
		}
		info := must(subscription.Info(ctx))(t)
		expect(t, "the events kept", info.Pending, events)
		expect(t, fmt.Sprint(info.Leased, " deliveries sent being few"), info.Leased > 0 && info.Leased < events/4, true)
		limit := int64(events * each >> 20)
		if db.Kind == testdb.SQLite {
			// The database's own caches are in the node too.
			limit += 64
		}
		expectMemoryBelow(t, node, limit)
	}, allKinds...)
}

func TestOverloadIsRefusedInBoundedMemory(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		// A node takes 128 MiB of requests at a time. These callers offer ten times that.
		const callers, tasks = 320, 4
		node := faults.StartNode(t, db)
		body := must(json.Marshal(orbit.Batch{Tasks: largeTasks(tasks)}))(t)
		var accepted, refused atomic.Int64
		var calls sync.WaitGroup
		// The node finds them all at its door together.
		node.Freeze()
		for range callers {
			calls.Go(func() {
				switch status := post(t, node.URL+"/v1/queues/q/tasks/batch", body); status {
				case http.StatusOK:
					accepted.Add(1)
				case http.StatusServiceUnavailable:
					refused.Add(1)
				case 0:
					// On a busy machine a caller can send so slowly that the node hangs up.
				default:
					t.Errorf("a caller got the status %d", status)
				}
			})
		}
		time.Sleep(time.Second)
		node.Thaw()
		calls.Wait()

		queue := faults.Client(t, node.URL).Queue("q")
		must(queue.Submit(t.Context(), "afterwards", nil))(t)
		stored := must(queue.Info(t.Context()))(t).Counts[orbit.StatePending] - 1
		t.Logf("%d batches accepted and %d refused", accepted.Load(), refused.Load())
		expect(t, "some being refused", refused.Load() > 0, true)
		expect(t, "every accepted batch being stored, and each whole", accepted.Load() > 0 && stored >= accepted.Load()*tasks && stored%tasks == 0, true)
		expectMemoryBelow(t, node, 1024)
	}, allKinds...)
}
