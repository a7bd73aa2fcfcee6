package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"regexp"

	"github.com/orbit-tasks/orbit/examples/demo"
	"github.com/orbit-tasks/orbit/seal"
)

var servingAt = regexp.MustCompile(`is serving.*?(http://[0-9.:]+)`)

// startSealers builds orbit-seal, runs nodes of it on one shared directory, and returns a client of each.
func startSealers(ctx context.Context, node *demo.Node, count int) (sealers []*seal.Client, err error) {
	build := exec.CommandContext(ctx, "go", "build", "-ldflags=-s -w", "-o", node.Dir, "github.com/orbit-tasks/orbit/cmd/orbit-seal")
	if said, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("building orbit-seal: %w\n%s", err, said)
	}
	for range count {
		url, err := startSealer(node)
		if err != nil {
			return nil, err
		}
		sealer, err := seal.NewClient(url, node.Token)
		if err != nil {
			return nil, err
		}
		sealers = append(sealers, sealer)
	}
	return sealers, nil
}

func startSealer(node *demo.Node) (url string, err error) {
	log, logWriter := io.Pipe()
	node.Go(func(ctx context.Context) error {
		defer func() { _ = logWriter.Close() }()
		serve := exec.CommandContext(ctx, filepath.Join(node.Dir, "orbit-seal"), "serve",
			"--url", node.URL, "--store", filepath.Join(node.Dir, "documents"), "--listen", "127.0.0.1:0")
		serve.Dir, serve.Env, serve.Stderr = node.Dir, []string{"ORBIT_TOKEN=" + node.Token}, logWriter
		return serve.Run()
	})
	defer func() { go func() { _, _ = io.Copy(io.Discard, log) }() }()
	var said string
	for lines := bufio.NewScanner(log); lines.Scan(); said = lines.Text() {
		if match := servingAt.FindStringSubmatch(lines.Text()); match != nil {
			return match[1], nil
		}
	}
	return "", fmt.Errorf("orbit-seal did not start: %s", said)
}
