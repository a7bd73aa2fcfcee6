// Command outbox follows one order from a shop's database to a charge, back, and on to a receipt.
// Every step commits together with the one that causes it. It runs its own node, so it needs nothing else:
//
//	go run ./examples/outbox
package main

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"
	_ "modernc.org/sqlite" // Registers "sqlite".

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/server"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "orbit-outbox-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	token := rand.Text()
	node, err := server.Start(ctx, server.Config{DataDir: dir, Listen: "127.0.0.1:0", AdminToken: token})
	if err != nil {
		return err
	}
	defer node.Close()
	client, err := orbit.Connect(ctx, node.URL(), token)
	if err != nil {
		return err
	}
	defer client.Close()
	db, err := sql.Open("sqlite", filepath.Join(dir, "shop.db")+"?_pragma=busy_timeout(30000)&_pragma=journal_mode(WAL)")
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
	return runUntilReceipt(ctx, client, s)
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
