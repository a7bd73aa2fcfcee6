// Limits hold tasks back, for a queue and for each group in it. A quota refuses an app's submits.
package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/examples/demo"
)

func main() { demo.Main(run) }

func run(ctx context.Context, node *demo.Node) error {
	if _, err := node.PutApp(ctx, orbit.DefaultApp, orbit.AppUpdate{Quota: orbit.QuotaUpdate{MaxUnfinished: new(int64(10))}}); err != nil {
		return err
	}
	exports := node.Queue("exports")
	if _, err := exports.Configure(ctx, orbit.QueueUpdate{MaxRunning: new(4), GroupMaxRunning: new(2)}); err != nil {
		return err
	}

	// A big customer comes first, and two small ones after it.
	for _, customer := range []string{"big", "big", "big", "big", "big", "big", "big", "big", "small", "tiny", "late"} {
		_, err := exports.Submit(ctx, "export", nil, orbit.Group(customer))
		if errors.Is(err, orbit.ErrQuotaExceeded) {
			fmt.Printf("%s is refused: the quota is used up\n", customer)
		} else if err != nil {
			return err
		}
	}

	// However many workers ask, and on however many nodes, they get no more than the limits allow.
	leases, err := exports.Claim(ctx, orbit.Claim{Max: 100})
	if err != nil {
		return err
	}
	running := map[string]int{}
	for _, lease := range leases {
		running[lease.Task.Group]++
	}
	fmt.Println("running:", running)

	app, err := node.App(ctx, orbit.DefaultApp)
	if err != nil {
		return err
	}
	fmt.Printf("unfinished: %d of %d\n", app.Usage.Unfinished, app.Quota.MaxUnfinished)
	return nil
}
