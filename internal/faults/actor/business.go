package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/inbox"
	"github.com/orbit-tasks/orbit/internal/faults/history"
	"github.com/orbit-tasks/orbit/outbox"
)

// insert adds rows to one of the business's tables. Ids and names need no escaping.
func insert(ctx context.Context, tx *sql.Tx, table string, values ...string) error {
	_, err := tx.ExecContext(ctx, fmt.Sprintf("INSERT INTO %s VALUES ('%s')", table, strings.Join(values, "'), ('")))
	return err
}

// withBusiness opens an inbox or an outbox, and keeps trying while the database is away.
func withBusiness[B any](ctx context.Context, a *actor, open func(*sql.DB) (B, error), use func(*sql.DB, B) error) error {
	db, err := a.Business.Connect()
	if err != nil {
		return err
	}
	for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		box, err := open(db)
		if err == nil {
			return use(db, box)
		}
		log.Print(err)
	}
	return nil
}

func (a *actor) consume(ctx context.Context) error {
	open := func(db *sql.DB) (*inbox.Inbox, error) { return inbox.New(ctx, db, history.Ledger, history.Main) }
	return withBusiness(ctx, a, open, func(_ *sql.DB, box *inbox.Inbox) error {
		apply := box.BatchHandler(func(ctx context.Context, tx *sql.Tx, events []orbit.Event) error {
			var ids []string
			for _, event := range events {
				ids = append(ids, event.ID)
			}
			return insert(ctx, tx, history.Ledger, ids...)
		})
		return a.client.Queue(history.Main).Subscription(history.Ledger).Consume(ctx, func(ctx context.Context, event orbit.Event) error {
			a.Add(history.Record{Kind: history.Received, Name: event.Data.BusinessKey, ID: event.ID, Key: orbit.DeliveryOf(ctx).ID, Digest: history.Digest(event.Raw)})
			return apply(ctx, event)
		}, orbit.Name(a.Name), orbit.Concurrency(a.Concurrency))
	})
}

func (a *actor) withOutbox(ctx context.Context, use func(*sql.DB, *outbox.Outbox) error) error {
	return withBusiness(ctx, a, func(db *sql.DB) (*outbox.Outbox, error) { return outbox.New(ctx, db) }, use)
}

func (a *actor) relay(ctx context.Context) error {
	return a.withOutbox(ctx, func(_ *sql.DB, box *outbox.Outbox) error { return box.Relay(a.client).Run(ctx) })
}

func (a *actor) takeOrders(ctx context.Context) error {
	return a.withOutbox(ctx, func(db *sql.DB, box *outbox.Outbox) error {
		return repeat(ctx, a.aside(60*time.Millisecond), func(ctx context.Context) {
			if err := a.takeOrder(ctx, db, box); err != nil {
				log.Print(err)
			}
		})
	})
}

// takeOrder writes an order and its task in one transaction, and rolls some of those back.
func (a *actor) takeOrder(ctx context.Context, db *sql.DB, box *outbox.Outbox) error {
	request := a.randomTask()
	request.IdempotencyKey = ""
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	a.Add(history.Record{Kind: history.Written, Name: request.BusinessKey, Key: request.SerialKey, Digest: history.Digest(request.Payload)})
	if err = insert(ctx, tx, "orders", request.BusinessKey); err == nil {
		err = box.AddTasks(ctx, tx, history.Main, request)
	}
	if err != nil || a.random.IntN(4) == 0 {
		return errors.Join(err, tx.Rollback())
	}
	if err = tx.Commit(); err == nil {
		a.Add(history.Record{Kind: history.Committed, Name: request.BusinessKey})
	}
	return err
}
