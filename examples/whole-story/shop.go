package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	_ "modernc.org/sqlite"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/inbox"
	"github.com/orbit-tasks/orbit/outbox"
)

// shop is the business, with a database of its own.
type shop struct {
	db     *sql.DB
	inbox  *inbox.Inbox
	outbox *outbox.Outbox
}

func openShop(ctx context.Context, path string) (s *shop, err error) {
	s = &shop{}
	if s.db, err = sql.Open("sqlite", path); err != nil {
		return nil, err
	}
	_, err = s.db.ExecContext(ctx, `CREATE TABLE orders (id TEXT PRIMARY KEY, seals INTEGER DEFAULT 0, times_signed INTEGER DEFAULT 0)`)
	if err := errors.Join(err, inbox.CreateTables(ctx, s.db), outbox.CreateTable(ctx, s.db)); err != nil {
		return nil, err
	}
	if s.inbox, err = inbox.New(ctx, s.db, "contracts", "seals"); err != nil {
		return nil, err
	}
	s.outbox, err = outbox.New(ctx, s.db)
	return s, err
}

// placeOrder stores the order and its task, or neither.
func (s *shop) placeOrder(ctx context.Context, id string) error {
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if _, err := tx.ExecContext(ctx, `INSERT INTO orders (id) VALUES (?)`, id); err != nil {
		return err
	}
	if err := s.outbox.Add(ctx, tx, "orders", "draw-up-contract", id); err != nil {
		return err
	}
	return tx.Commit()
}

// recordSeal is not safe to repeat, and need not be: the Inbox commits it once for each event.
func (s *shop) recordSeal(ctx context.Context, tx *sql.Tx, event orbit.Event) error {
	_, err := tx.ExecContext(ctx, `UPDATE orders SET seals = seals + 1, times_signed = times_signed + (seals + 1 >= ?) WHERE id = ?`,
		len(parties), event.Data.BusinessKey)
	return err
}

func (s *shop) status(ctx context.Context, id string) (string, error) {
	var seals, timesSigned int
	err := s.db.QueryRowContext(ctx, `SELECT seals, times_signed FROM orders WHERE id = ?`, id).Scan(&seals, &timesSigned)
	return fmt.Sprintf("%d seals recorded; times marked signed: %d", seals, timesSigned), err
}
