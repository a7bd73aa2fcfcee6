package compat

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/blob"
	"github.com/orbit-tasks/orbit/internal/sealing"
	"github.com/orbit-tasks/orbit/internal/testdb"
	"github.com/orbit-tasks/orbit/orbittest"
	"github.com/orbit-tasks/orbit/seal"
	"github.com/orbit-tasks/orbit/server"
)

const (
	century    = 100 * 365 * 24 * time.Hour
	sealSecret = "the secret of the recorded identity"
	documentID = "合同/42"
	// awkward is JSON that a database would rewrite if it could.
	awkward = `{"n":9007199254740993,"f":1.50,"s":"\u0000 合同 <&>"}`
)

// recording is what the tests need to know of the stored data.
type recording struct {
	Token, ReplacedToken string
	// Tasks holds ids by type.
	Tasks                 map[string]string
	Receipt, DeadDelivery string
	DocumentSHA256        string
	// Replies holds the reply to a GET of each path.
	Replies map[string]json.RawMessage
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is %v, want %v", what, got, want)
	}
}

// cluster is a node that lasts until its test ends.
type cluster struct {
	*orbittest.Node
	t *testing.T
}

func start(t *testing.T, db testdb.DB) cluster {
	return cluster{orbittest.StartWith(t, server.Config{DB: db.URL, DataDir: db.Dir, AuditRetention: century, WebhookAllow: []string{"127.0.0.1"}}), t}
}

// call sends a request that must succeed. Its body is a format.
func (c cluster) call(method, path, body string, args ...any) json.RawMessage {
	c.t.Helper()
	request := must(http.NewRequestWithContext(c.t.Context(), method, c.URL+path, strings.NewReader(fmt.Sprintf(body, args...))))
	request.Header.Set("Authorization", "Bearer "+c.Token)
	response, err := http.DefaultClient.Do(request)
	check(err)
	defer func() { _ = response.Body.Close() }()
	reply := must(io.ReadAll(response.Body))
	if response.StatusCode >= http.StatusMultipleChoices {
		c.t.Fatalf("%s %s: %s", method, path, reply)
	}
	return reply
}

// claim waits for the next task of a queue, which must be of this type.
func (c cluster) claim(queue, taskType string) orbit.Lease {
	c.t.Helper()
	leases := must(c.Client.Queue(queue).Claim(c.t.Context(), orbit.Claim{Worker: "worker-1", Wait: orbit.Duration(2 * time.Minute)}))
	if len(leases) == 0 || leases[0].Task.Type != taskType {
		c.t.Fatalf("want a lease on a task of type %s, and got %+v", taskType, leases)
	}
	return leases[0]
}

// sealing starts a sealing node on a store.
func (c cluster) sealing(storeDir string) (*sealing.Service, *seal.Client) {
	node := must(sealing.Connect(c.t.Context(), sealing.Config{OrbitURL: c.URL, Token: c.Token, Store: must(blob.Open(storeDir)), Secret: sealSecret}))
	c.t.Cleanup(node.Close)
	check(node.Start(c.t.Context()))
	front := httptest.NewServer(node.Handler(nil))
	c.t.Cleanup(front.Close)
	client := must(seal.NewClient(front.URL, c.Token))
	c.t.Cleanup(client.Close)
	return node, client
}

func sealRequest(id string) seal.Request {
	return seal.Request{RequestID: id, Metadata: []byte(awkward), Identity: "acme"}
}
