package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/sealing"
	"github.com/orbit-tasks/orbit/seal"
	"github.com/orbit-tasks/orbit/server"
)

const demoLease = 2 * time.Second

// demoCluster is an Orbit node in this process, and three sealing nodes in processes of their own.
type demoCluster struct {
	orbit  *server.Server
	client *orbit.Client
	nodes  []*exec.Cmd
	urls   []string
}

func (c *demoCluster) start(ctx context.Context, dir string) (err error) {
	if c.orbit, err = server.Start(ctx, server.Config{DataDir: dir, Listen: "127.0.0.1:0", Logger: slog.New(slog.DiscardHandler)}); err != nil {
		return err
	}
	if c.client, err = orbit.NewClient(c.orbit.URL(), c.orbit.AdminToken()); err != nil {
		return err
	}
	_, err = c.client.Queue(sealing.DefaultQueue).Configure(ctx, orbit.QueueUpdate{Lease: new(orbit.Duration(demoLease))})
	for err == nil && len(c.nodes) < 3 {
		err = c.startNode(ctx, dir)
	}
	return err
}

var servingAt = regexp.MustCompile(`is serving" url=(\S+)`)

func (c *demoCluster) startNode(ctx context.Context, dir string) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	node := exec.CommandContext(ctx, program, "serve", "--url", c.orbit.URL(), "--data", dir, "--listen", "127.0.0.1:0")
	// The user's own settings must not lead the demo to a real store.
	node.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "ORBIT_") })
	log, err := node.StderrPipe()
	if err == nil {
		err = node.Start()
	}
	if err != nil {
		return err
	}
	c.nodes = append(c.nodes, node)
	var last string
	for lines := bufio.NewScanner(log); lines.Scan(); last = lines.Text() {
		if match := servingAt.FindStringSubmatch(lines.Text()); match != nil {
			c.urls = append(c.urls, match[1])
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return nil
		}
	}
	return fmt.Errorf("a node did not start: %s", last)
}

func (c *demoCluster) close() {
	for _, node := range c.nodes {
		_, _ = node.Process.Kill(), node.Wait()
	}
	if c.orbit != nil {
		c.orbit.Close()
	}
}

// disturb freezes one node past its lease, and then kills one, each in the middle of a seal.
func (c *demoCluster) disturb(ctx context.Context) {
	if canFreeze {
		n, task := c.catch(ctx)
		if task == nil {
			fmt.Println("  the seals were done before a node could be frozen")
			return
		}
		fmt.Printf("  node %d is frozen in the middle of a seal\n", n+1)
		c.awaitTakeover(ctx, task)
		thaw(c.nodes[n].Process)
		fmt.Printf("  node %d wakes up, and can change nothing with its old lease\n", n+1)
	}
	n, task := c.catch(ctx)
	if task == nil {
		fmt.Println("  the seals were done before a node could be killed")
		return
	}
	_ = c.nodes[n].Process.Kill()
	fmt.Printf("  node %d is killed in the middle of a seal\n", n+1)
	c.awaitTakeover(ctx, task)
}

func (c *demoCluster) nodeOf(task *orbit.Task) int {
	return slices.IndexFunc(c.nodes, func(node *exec.Cmd) bool { return strings.HasSuffix(task.Worker, fmt.Sprint(":", node.Process.Pid)) })
}

// catch freezes a node while it holds a seal's lease. The task is nil if ctx ended first.
func (c *demoCluster) catch(ctx context.Context) (node int, task *orbit.Task) {
	for ctx.Err() == nil {
		page, err := c.client.ListTasks(ctx, orbit.TaskFilter{Type: seal.TaskSeal, State: orbit.StateRunning}, orbit.Page{})
		if err != nil || len(page.Tasks) == 0 {
			continue
		}
		task, node = &page.Tasks[0], c.nodeOf(&page.Tasks[0])
		freeze(c.nodes[node].Process)
		// Its completion may already be on the way.
		time.Sleep(demoLease / 20)
		if now, err := c.client.Task(ctx, task.ID); err == nil && now.Version == task.Version {
			return node, task
		}
		thaw(c.nodes[node].Process)
	}
	return 0, nil
}

func (c *demoCluster) awaitTakeover(ctx context.Context, task *orbit.Task) {
	if ended, err := c.client.Wait(ctx, task.ID); err == nil && ended.Attempt > task.Attempt {
		fmt.Printf("  its lease runs out, and node %d makes that seal\n", c.nodeOf(ended)+1)
	}
}
