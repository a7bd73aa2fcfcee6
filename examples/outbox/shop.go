package main

import (
	"context"
	"database/sql"
	"errors"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/inbox"
	"github.com/orbit-tasks/orbit/outbox"
)

type order struct {
	ID    string `json:"id"`
	Cents int    `json:"cents"`
}

type receipt struct {
	Order  string `json:"order"`
	Charge string `json:"charge"`
}

// shop is the business: its tables, and its two doors to Orbit.
type shop struct {
	db     *sql.DB
	inbox  *inbox.Inbox
	outbox *outbox.Outbox
}

func openShop(ctx context.Context, db *sql.DB) (*shop, error) {
	_, err := db.ExecContext(ctx, "CREATE TABLE IF NOT EXISTS orders (id TEXT PRIMARY KEY, cents INTEGER NOT NULL, charge TEXT)")
	if err := errors.Join(err, inbox.CreateTables(ctx, db), outbox.CreateTable(ctx, db)); err != nil {
		return nil, err
	}
	s := &shop{db: db}
	if s.inbox, err = inbox.New(ctx, db, "orders", "billing"); err != nil {
		return nil, err
	}
	s.outbox, err = outbox.New(ctx, db)
	return s, err
}

// placeOrder stores an order and its charge, or neither. Orbit need not be running.
func (s *shop) placeOrder(ctx context.Context, o order) error {
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if _, err := tx.ExecContext(ctx, "INSERT INTO orders (id, cents) VALUES (?, ?)", o.ID, o.Cents); err != nil {
		return err
	}
	if err := s.outbox.Add(ctx, tx, "billing", "charge", o, orbit.BusinessKey(o.ID)); err != nil {
		return err
	}
	return tx.Commit()
}

// recordCharge sends no mail itself: a transaction may be repeated, and mail cannot be rolled back.
func (s *shop) recordCharge(ctx context.Context, tx *sql.Tx, event orbit.Event) error {
	if event.Type != orbit.EventSucceeded {
		return nil
	}
	paid := receipt{Order: event.Data.BusinessKey}
	if err := event.DecodeResult(&paid.Charge); err != nil {
		return err
	}
	if _, err := tx.ExecContext(ctx, "UPDATE orders SET charge = ? WHERE id = ?", paid.Charge, paid.Order); err != nil {
		return err
	}
	return s.outbox.Add(ctx, tx, "mail", "receipt", paid)
}
