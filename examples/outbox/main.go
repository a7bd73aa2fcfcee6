// One order goes from a shop's database to a charge, back, and on to a receipt.
// Every step commits together with the one that causes it.
package main

import (
	"context"
	"database/sql"
	"fmt"
	"path/filepath"

	"golang.org/x/sync/errgroup"
	_ "modernc.org/sqlite" // Registers "sqlite".

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/examples/demo"
)

func main() { demo.Main(run) }

func run(ctx context.Context, node *demo.Node) error {
	db, err := sql.Open("sqlite", filepath.Join(node.Dir, "shop.db")+"?_pragma=busy_timeout(30000)&_pragma=journal_mode(WAL)")
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }()
	s, err := openShop(ctx, db)
	if err != nil {
		return err
	}
	if err := s.placeOrder(ctx, order{ID: "order-7", Cents: 1200}); err != nil {
		return err
	}
	fmt.Println("placed order-7")
	return runUntilReceipt(ctx, node.Client, s)
}

// runUntilReceipt runs what would be four processes: the relay, two workers and the consumer.
func runUntilReceipt(ctx context.Context, client *orbit.Client, s *shop) error {
	charges := client.Queue("billing").Subscription("orders")
	if _, err := charges.Configure(ctx, orbit.SubscriptionUpdate{}); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()

	biller, mailer := client.Queue("billing").Worker(), client.Queue("mail").Worker()
	orbit.Handle(biller, "charge", func(_ context.Context, job *orbit.Job[order]) (string, error) {
		fmt.Println("charged", job.Payload.Cents, "cents for", job.Payload.ID)
		return "ch_1", nil
	})
	orbit.Handle(mailer, "receipt", func(_ context.Context, job *orbit.Job[receipt]) (bool, error) {
		fmt.Println("sent the receipt for", job.Payload.Order, "with charge", job.Payload.Charge)
		stop()
		return true, nil
	})

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.outbox.Relay(client).Run(ctx) })
	group.Go(func() error { return biller.Run(ctx) })
	group.Go(func() error { return mailer.Run(ctx) })
	group.Go(func() error { return charges.Consume(ctx, s.inbox.Handler(s.recordCharge)) })
	return group.Wait()
}
