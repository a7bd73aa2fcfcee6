package faults

import (
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/testdb"
)

// AdminToken is the admin token of every [Node]. It is also that of orbittest, so both kinds of
// node can share a database.
const AdminToken = "orbittest-admin-token"

// Node is a serving process. It keeps its address when it is restarted.
type Node struct {
	*Process
	URL string
}

// StartNode runs orbit serve, built with the edits, and waits until it is ready.
func StartNode(t testing.TB, db testdb.DB, edits ...Edit) *Node {
	t.Helper()
	node := LaunchNode(t, db, edits...)
	node.AwaitReady()
	return node
}

// LaunchNode is StartNode without the wait.
func LaunchNode(t testing.TB, db testdb.DB, edits ...Edit) *Node {
	t.Helper()
	return Serve(t, Build(t, Module+"/cmd/orbit", edits...), []string{"--db", db.URL, "--data", db.Dir}, nil)
}

// Serve runs the serve command of orbit or orbit-seal on a free port.
func Serve(t testing.TB, program string, args, env []string) *Node {
	t.Helper()
	port, err := testdb.FreePort()
	if err != nil {
		t.Fatal(err)
	}
	address := fmt.Sprint("127.0.0.1:", port)
	args = append([]string{"serve", "--listen", address}, args...)
	return &Node{Start(t, program, args, append([]string{"ORBIT_ADMIN_TOKEN=" + AdminToken}, env...)), "http://" + address}
}

// Ready reports whether /readyz answers 200.
func (n *Node) Ready() bool {
	client := http.Client{Timeout: 2 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Get(n.URL + "/readyz")
	if err != nil {
		return false
	}
	_ = response.Body.Close()
	return response.StatusCode == http.StatusOK
}

// AwaitReady waits until the node is ready.
func (n *Node) AwaitReady() {
	n.t.Helper()
	Eventually(n.t, n.URL+" to be ready", func() bool {
		if !n.Running() {
			n.t.Fatalf("%s exited with status %d", n.URL, n.Wait())
		}
		return n.Ready()
	})
}

// Client returns an admin's client of the nodes at these URLs, tried in this order.
func Client(t testing.TB, urls ...string) *orbit.Client {
	t.Helper()
	log := slog.New(slog.NewTextHandler(t.Output(), nil))
	client, err := orbit.NewClient(strings.Join(urls, ","), AdminToken, orbit.Logger(log), orbit.GiveUpAfter(patience))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}
