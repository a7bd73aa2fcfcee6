// Package demo lets each example run with one command: it starts a node that lasts as long as the
// example. Your own program calls orbit.Connect with the address and token of a real one.
package demo

import (
	"context"
	"errors"
	"log"
	"log/slog"
	"os"
	"os/signal"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/server"
)

// Node is a running node, and a client of it with the admin token.
type Node struct {
	*orbit.Client
	URL, Token string
	// Dir is for files, and is removed at the end.
	Dir string

	ctx     context.Context
	fail    context.CancelCauseFunc
	stopped []chan struct{}
}

// Main runs an example, and exits with status 1 if it fails.
func Main(example func(context.Context, *Node) error) { MainWith(server.Config{}, example) }

// MainWith is [Main] with settings for the node.
func MainWith(config server.Config, example func(context.Context, *Node) error) {
	if err := run(config, example); err != nil {
		log.Fatal(err)
	}
}

func run(config server.Config, example func(context.Context, *Node) error) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	node := &Node{}
	if node.Dir, err = os.MkdirTemp("", "orbit-example-*"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(node.Dir)) }()
	slog.SetLogLoggerLevel(slog.LevelWarn)
	config.DataDir, config.Listen = node.Dir, "127.0.0.1:0"
	running, err := server.Start(ctx, config)
	if err != nil {
		return err
	}
	defer running.Close()
	node.URL, node.Token = running.URL(), running.AdminToken()
	if node.Client, err = orbit.Connect(ctx, node.URL, node.Token); err != nil {
		return err
	}
	defer node.Close()

	node.ctx, node.fail = context.WithCancelCause(ctx)
	if err = example(node.ctx, node); errors.Is(err, context.Canceled) {
		err = context.Cause(node.ctx)
	}
	node.fail(nil)
	for _, stopped := range node.stopped {
		<-stopped
	}
	return err
}

// Go runs a worker, a consumer or a relay beside the example. If that fails, so does the example.
func (n *Node) Go(run func(context.Context) error) {
	stopped := make(chan struct{})
	n.stopped = append(n.stopped, stopped)
	go func() {
		defer close(stopped)
		if err := run(n.ctx); err != nil {
			n.fail(err)
		}
	}()
}
