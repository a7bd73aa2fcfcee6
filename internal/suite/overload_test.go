package suite_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/orbittest"
	"github.com/orbit-tasks/orbit/server"
)

// largeTask is far above what a request may hold uncounted, and above the budget of these tests.
var largeTask = fmt.Sprintf(`{"type":"t","payload":%q}`, strings.Repeat("x", 500<<10))

func withSmallBudget(t *testing.T) rawAPI {
	return overHTTP(t, orbittest.StartWith(t, server.Config{RequestMemory: 100 << 10}))
}

func (a rawAPI) dialTCP() net.Conn {
	conn := must(new(net.Dialer).DialContext(a.t.Context(), "tcp", strings.TrimPrefix(a.url, "http://")))(a.t)
	a.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func (a rawAPI) awaitMemoryInUse(want func(bytes float64) bool) {
	a.t.Helper()
	eventually(a.t, "the memory in use to change", func() bool { return want(a.scrape()["orbit_request_memory_bytes"]) })
}

// expectNoRoom checks that large calls are refused while small ones pass, until relieve is called.
func (a rawAPI) expectNoRoom(relieve func()) {
	a.t.Helper()
	a.awaitMemoryInUse(func(bytes float64) bool { return bytes >= 100<<10 })
	expect(a.t, "Retry-After", a.post("/v1/queues/q/tasks", largeTask).refused(503, "unavailable", "nothing was stored").header.Get("Retry-After"), "1")
	a.get("/v1/tasks").has("tasks", "[]")
	a.submit(`{"type":"small"}`)
	expect(a.t, "the refusals", a.scrape()[`orbit_overload_refusals_total{limit="memory"}`], 1)
	relieve()
	a.awaitMemoryInUse(func(bytes float64) bool { return bytes == 0 })
	a.submit(largeTask)
}

func TestLargeRequestsAreRefusedWhileOthersHoldTheMemory(t *testing.T) {
	t.Parallel()
	api := withSmallBudget(t)
	slow := api.dialTCP()
	fmt.Fprintf(slow, "POST /v1/queues/q/tasks HTTP/1.1\r\nHost: orbit\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n{", api.token, len(largeTask))
	api.expectNoRoom(func() { _ = slow.Close() })
}

func TestPartOfAWebSocketMessageCountsAsMemoryInUse(t *testing.T) {
	t.Parallel()
	api := withSmallBudget(t)
	//nolint:bodyclose // The library closes it.
	socket, _, err := websocket.Dial(t.Context(), api.url+"/v1/queues/q/work", &websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"Bearer " + api.token}}})
	message := must(must(socket, err)(t).Writer(t.Context(), websocket.MessageText))(t)
	ctx, stop := context.WithCancel(t.Context())
	go func() {
		// It keeps sending, since a silent link would be closed.
		for size := 200 << 10; ctx.Err() == nil; size = 8 << 10 {
			_, _ = io.WriteString(message, strings.Repeat(" ", size))
			_, _, _ = socket.Read(context.WithoutCancel(ctx))
		}
		_ = socket.CloseNow()
	}()
	api.expectNoRoom(stop)
}

func TestOneBodyAboveTheBudgetStillArrivesWithNoLengthGiven(t *testing.T) {
	t.Parallel()
	api := withSmallBudget(t)
	request := must(http.NewRequestWithContext(t.Context(), http.MethodPost, api.url+"/v1/queues/q/tasks", io.MultiReader(strings.NewReader(largeTask))))(t)
	request.Header.Set("Authorization", "Bearer "+api.token)
	response, err := rawClient.Do(request)
	expect(t, "the error", err, nil)
	_ = response.Body.Close()
	expect(t, "the status", response.StatusCode, 201)
}

func TestWorkersGetLargeResultsThroughASmallBudget(t *testing.T) {
	t.Parallel()
	api := withSmallBudget(t)
	client := api.sdk()
	for range 3 {
		orbittest.Run(t, workerOf(api.sdk(), func(context.Context, *anyJob) (string, error) { return strings.Repeat("x", 300<<10), nil }, orbit.Concurrency(2)))
	}
	for _, task := range submitCopies(t, client.Queue("q"), 6, orbit.TaskRequest{Type: "t"}) {
		expect(t, "the state", must(client.Wait(t.Context(), task.ID))(t).State, orbit.StateSucceeded)
	}
	api.awaitMemoryInUse(func(bytes float64) bool { return bytes == 0 })
}

func TestConnectionsAboveTheLimitAreToldToComeBack(t *testing.T) {
	t.Parallel()
	node := must(server.Start(t.Context(), server.Config{DataDir: t.TempDir(), Listen: "127.0.0.1:0", MaxConnections: 2}))(t)
	t.Cleanup(node.Close)
	api := rawAPI{t: t, url: node.URL(), token: node.AdminToken()}
	held := []net.Conn{api.dialTCP(), api.dialTCP()}
	for _, conn := range held {
		fmt.Fprint(conn, "GET /healthz HTTP/1.1\r\nHost: orbit\r\n\r\n")
		expect(t, "the reply", must(bufio.NewReader(conn).ReadString('\n'))(t), "HTTP/1.1 200 OK\r\n")
	}
	expect(t, "Retry-After", api.post("/v1/queues/q/tasks", largeTask).refused(503, "unavailable", "--max-connections").header.Get("Retry-After"), "1")
	api.get("/healthz").is(200)

	_ = held[0].Close()
	var listed rawReply
	eventually(t, "room for a connection", func() bool { listed = api.get("/v1/tasks"); return listed.status == 200 })
	listed.has("tasks", "[]")
}

func TestRequestThatWouldGrowInMemoryOrRepeatsAFieldIsRefusedWhole(t *testing.T) {
	t.Parallel()
	api := overHTTP(t, orbittest.Start(t))
	api.post("/v1/queues/q/tasks/batch", `{"tasks":[{}`+strings.Repeat(",{}", 200_000)+`]}`).refused(413, "too_large", "too many items")
	// The bad item makes the node read the batch loosely.
	api.post("/v1/queues/q/tasks/batch", `{"atomic":true,"tasks":[{"type":"t"},{"typo":1}],"atomic":false}`).refused(400, "invalid", "atomic", "twice")
	api.get("/v1/tasks").has("tasks", "[]")
	api.submit(`{"type":"t","payload":[0` + strings.Repeat(",0", 200_000) + `]}`)
}
