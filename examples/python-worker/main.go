// Any language can work a queue over HTTP. This starts a node, and worker.py beside it.
package main

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/exec"

	"github.com/orbit-tasks/orbit/examples/demo"
)

//go:embed worker.py
var script string

func main() { demo.Main(run) }

func run(ctx context.Context, node *demo.Node) error {
	node.Go(func(ctx context.Context) error {
		python := exec.CommandContext(ctx, "python3", "-c", script, "texts")
		python.Env = append(os.Environ(), "ORBIT_URL="+node.URL, "ORBIT_TOKEN="+node.Token)
		python.Stderr = os.Stderr
		return python.Run()
	})

	for _, payload := range []map[string]string{{"text": "to be or not to be"}, {"txet": "a typo"}} {
		task, err := node.Queue("texts").Submit(ctx, "count-words", payload)
		if err != nil {
			return err
		}
		if task, err = node.Wait(ctx, task.ID); err != nil {
			return err
		}
		fmt.Printf("%s: %s\n", task.State, cmp.Or(task.Error, string(task.Result)))
	}
	return nil
}
