// Submit many tasks in one call: with an answer for each, or all or nothing.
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
	mail := node.Queue("mail")
	var invoices []orbit.TaskRequest
	for customer := range 2000 {
		// With keys of your own, the whole job is safe to run again.
		invoice, err := orbit.NewTask("invoice", customer, orbit.IdempotencyKey(fmt.Sprint("invoice-2030-01-", customer)))
		if err != nil {
			return err
		}
		invoices = append(invoices, invoice)
	}
	invoices[7].Type = "" // One bad item does not stop the others.

	for _, run := range []string{"first run", "second run"} {
		results, err := mail.SubmitBatch(ctx, invoices)
		if err != nil {
			return err
		}
		var stored, duplicates int
		for i, result := range results {
			switch {
			case result.Error != nil:
				fmt.Printf("item %d is refused as %s\n", i, result.Error.Code)
			case result.Task.Duplicate:
				duplicates++
			default:
				stored++
			}
		}
		fmt.Printf("%s: %d stored, %d already there\n", run, stored, duplicates)
	}

	_, err := mail.SubmitAtomic(ctx, []orbit.TaskRequest{{Type: "welcome"}, {Type: ""}})
	fmt.Println("an atomic batch with a bad item is refused:", errors.Is(err, orbit.ErrInvalid))
	info, err := mail.Info(ctx)
	if err != nil {
		return err
	}
	fmt.Println("pending:", info.Counts[orbit.StatePending])
	return nil
}
