// An order commits with its Outbox row, three parties seal its contract at the same moment on three
// sealing nodes, and the Inbox marks the order signed once.
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/examples/demo"
	"github.com/orbit-tasks/orbit/pades"
	"github.com/orbit-tasks/orbit/pades/sample"
	"github.com/orbit-tasks/orbit/seal"
)

const order = "order-42"

var parties = []string{"buyer", "seller", "bank"}

func main() { demo.Main(run) }

func run(ctx context.Context, node *demo.Node) error {
	sealers, err := startSealers(ctx, node, len(parties))
	if err != nil {
		return err
	}
	shop, err := openShop(ctx, filepath.Join(node.Dir, "shop.db"))
	if err != nil {
		return err
	}
	defer func() { _ = shop.db.Close() }()

	if err := shop.placeOrder(ctx, order); err != nil {
		return err
	}
	fmt.Println("the order and its Outbox row are committed")
	if _, err := shop.outbox.Relay(node.Client).Flush(ctx); err != nil {
		return err
	}
	if err := drawUpContract(ctx, node.Queue("orders"), sealers[0]); err != nil {
		return err
	}

	sealing, sealingCtx := errgroup.WithContext(ctx)
	for i, party := range parties {
		// All use the identity "demo" here. Real parties each have their own.
		sealing.Go(func() error {
			_, err := sealers[i].Document(order).Seal(sealingCtx, seal.Request{
				RequestID: party, BusinessKey: order, Reason: "agreed by the " + party,
				Placements: []seal.Placement{{Page: -1, X: new(50 + 55*float64(i)), Y: new(240.0)}},
			})
			return err
		})
	}
	if err := sealing.Wait(); err != nil {
		return err
	}
	if err := checkContract(ctx, sealers[1].Document(order)); err != nil {
		return err
	}
	return recordSeals(ctx, node.Queue("seals").Subscription("shop"), shop)
}

// drawUpContract runs a worker for the task that the order brought with it.
func drawUpContract(ctx context.Context, orders *orbit.Queue, sealer *seal.Client) error {
	worker := orders.Worker()
	orbit.Handle(worker, "draw-up-contract", func(ctx context.Context, job *orbit.Job[string]) (*seal.Info, error) {
		// Uploading the same bytes again changes nothing, so this is safe to retry.
		pdf := sample.Contract(2)
		info, err := sealer.Document(job.Payload).Upload(ctx, "contract.pdf", bytes.NewReader(pdf), int64(len(pdf)))
		if err == nil {
			fmt.Println("a worker has uploaded the contract")
			worker.Drain() // A real worker runs on.
		}
		return info, err
	})
	return worker.Run(ctx)
}

func checkContract(ctx context.Context, contract *seal.Document) error {
	download, err := contract.Download(ctx, seal.Newest)
	if err != nil {
		return err
	}
	defer func() { _ = download.Close() }()
	pdf, err := io.ReadAll(download)
	if err != nil {
		return err
	}
	report, err := pades.Verify(ctx, bytes.NewReader(pdf), int64(len(pdf)), pades.VerifyOptions{})
	if err != nil {
		return err
	}
	fmt.Printf("the download has %d seals; all valid: %t\n", len(report.Signatures), report.Valid)
	return nil
}

// recordSeals gives the shop every event twice, as a crash before an acknowledgement would.
func recordSeals(ctx context.Context, seals *orbit.Subscription, shop *shop) error {
	if _, err := seals.Configure(ctx, orbit.SubscriptionUpdate{
		States: &[]orbit.State{orbit.StateSucceeded}, Types: &[]string{seal.TaskSeal},
	}); err != nil {
		return err
	}
	apply := shop.inbox.Handler(shop.recordSeal)
	for _, round := range []string{"after the events", "after the same events again"} {
		var consumer *orbit.Consumer
		consumer = seals.Consumer(func(ctx context.Context, event orbit.Event) error {
			var made seal.Revision
			err := errors.Join(apply(ctx, event), event.DecodeResult(&made))
			if err == nil && made.Revision == len(parties) {
				consumer.Drain() // A document's events come in order, so this is the last.
			}
			return err
		})
		if err := consumer.Run(ctx); err != nil {
			return err
		}
		status, err := shop.status(ctx, order)
		if err != nil {
			return err
		}
		fmt.Printf("%s: %s\n", round, status)
		if _, err := seals.Replay(ctx, time.Time{}); err != nil {
			return err
		}
	}
	return nil
}
