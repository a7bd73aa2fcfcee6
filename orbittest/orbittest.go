// Package orbittest starts an Orbit node inside a test.
//
//	node := orbittest.Start(t)
//	queue := node.Client.Queue("billing")
//	orbittest.Run(t, newWorker(queue))
//	task, err := queue.Submit(t.Context(), "charge", charge)
package orbittest

import (
	"cmp"
	"context"
	"log/slog"
	"testing"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/server"
)

// Node is a real node on a free loopback port. It stops when its test ends.
type Node struct {
	URL string
	// Token is the admin token, and Client uses it.
	Token  string
	Client *orbit.Client
}

// Start starts a node on a new SQLite database.
func Start(t testing.TB) *Node {
	t.Helper()
	return StartWith(t, server.Config{})
}

// StartWith starts a node with the given settings, such as a database of the test's own.
// Nodes started on one database are a cluster.
func StartWith(t testing.TB, config server.Config) *Node {
	t.Helper()
	log := slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	if config.DataDir == "" {
		config.DataDir = t.TempDir()
	}
	config.Listen = cmp.Or(config.Listen, "127.0.0.1:0")
	config.AdminToken = cmp.Or(config.AdminToken, "orbittest-admin-token")
	config.Logger = cmp.Or(config.Logger, log)
	running, err := server.Start(t.Context(), config)
	if err != nil {
		t.Fatalf("starting Orbit: %v", err)
	}
	t.Cleanup(running.Close)
	client, err := orbit.Connect(t.Context(), running.URL(), config.AdminToken, orbit.Logger(log))
	if err != nil {
		t.Fatalf("connecting to Orbit: %v", err)
	}
	t.Cleanup(client.Close)
	return &Node{URL: running.URL(), Token: config.AdminToken, Client: client}
}

// Runner is a worker or a consumer.
type Runner interface {
	Run(ctx context.Context) error
}

// Run runs a worker or consumer until the test ends. The test fails if it returns an error.
func Run(t testing.TB, runner Runner) {
	t.Helper()
	stopped := make(chan error, 1)
	go func() { stopped <- runner.Run(t.Context()) }()
	t.Cleanup(func() {
		if err := <-stopped; err != nil {
			t.Errorf("running %T: %v", runner, err)
		}
	})
}
