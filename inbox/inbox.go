// Package inbox applies each of Orbit's events to your own database exactly once. It records an
// event in the same transaction as your SQL, and so recognises it when it comes again.
//
//	box, err := inbox.New(ctx, db, "ledger", "billing")
//	err = billing.Subscription("ledger").Consume(ctx, box.Handler(
//		func(ctx context.Context, tx *sql.Tx, event orbit.Event) error { ... }))
//
// It works on MySQL, MariaDB, PostgreSQL and SQLite, and imports no driver.
package inbox

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"slices"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/userdb"
)

// Why an event was not applied. Match them with errors.Is, and acknowledge none of them.
var (
	// ErrCommitUnconfirmed means that COMMIT got no reply. Applying the event again settles it.
	ErrCommitUnconfirmed = userdb.ErrCommitUnconfirmed
	// ErrConflict means that the event contradicts one that is recorded.
	ErrConflict = errors.New("the event conflicts with the inbox")
	// ErrInvalidEvent means that the event is malformed or incomplete.
	ErrInvalidEvent = errors.New("the event is not valid")
	// ErrWrongQueue means that the event is not from the inbox's queue.
	ErrWrongQueue = errors.New("the event is from another queue")
	// ErrPruned means that the event is older than the horizon, so nothing says whether it was applied.
	ErrPruned = errors.New("the event is older than the inbox's horizon")
)

// Outcome is what became of an event that may be acknowledged.
type Outcome string

const (
	// Applied means that your code ran, and its transaction committed.
	Applied Outcome = "applied"
	// Duplicate means that the event was recorded before.
	Duplicate Outcome = "duplicate"
	// Superseded means that a higher version of the task came first. The event was only recorded.
	Superseded Outcome = "superseded"
)

// Result is an event's outcome, or why it has none.
type Result struct {
	Outcome Outcome
	Err     error
}

// Func makes an event's changes through tx. It must return every error of tx, and must not commit
// or roll back. It runs again when a transaction is repeated, so it should do nothing outside tx.
type Func func(ctx context.Context, tx *sql.Tx, event orbit.Event) error

// BatchFunc is a [Func] for several events, in the order in which they arrived.
type BatchFunc func(ctx context.Context, tx *sql.Tx, events []orbit.Event) error

// Inbox is the record of the events of one queue that were used for one purpose.
// It is safe for concurrent use, and any number of processes may open the same one.
type Inbox struct {
	db       *userdb.DB
	queue    string
	maxBatch int
	// id is the inbox's row in orbit_inbox.
	id int64
	// horizonLock ends the query for the horizon.
	horizonLock string
}

// Option changes a default of [New].
type Option func(*Inbox)

// MaxBatch bounds how many events share a transaction. The default is 500, and the most is 1,000.
func MaxBatch(events int) Option { return func(b *Inbox) { b.maxBatch = events } }

//go:embed schema
var schema embed.FS

// CreateTables creates those of the inbox's tables that do not exist. To use your own migration
// tool instead, give it the file for your database from this package's folder "schema".
func CreateTables(ctx context.Context, db *sql.DB) error {
	if err := userdb.CreateTables(ctx, db, schema); err != nil {
		return fmt.Errorf("creating the inbox's tables: %w", err)
	}
	return nil
}

// New opens the inbox for a purpose, such as "ledger", and a queue. Each purpose applies each event
// once, so keep its name for as long as you keep its data.
func New(ctx context.Context, db *sql.DB, purpose, queue string, options ...Option) (*Inbox, error) {
	b := &Inbox{queue: queue, maxBatch: 500}
	for _, option := range options {
		option(b)
	}
	if err := errors.Join(checkIdentifier("the purpose", purpose), checkIdentifier("the queue", queue)); err != nil {
		return nil, err
	}
	if b.maxBatch < 1 || b.maxBatch > orbit.MaxBatchItems {
		return nil, fmt.Errorf("MaxBatch is %d; it must be from 1 to %d", b.maxBatch, orbit.MaxBatchItems)
	}
	var err error
	if b.db, err = userdb.Detect(ctx, db); err != nil {
		return nil, err
	}
	if err := b.db.Transact(ctx, func(tx *sql.Tx) error { return b.register(ctx, tx, purpose) }); err != nil {
		return nil, fmt.Errorf("opening the inbox, whose tables inbox.CreateTables makes: %w", err)
	}
	return b, nil
}

// Apply runs apply for an event, in a transaction of its own, unless the event is a duplicate or
// superseded. After any error but [ErrCommitUnconfirmed], nothing has changed.
//
// The event is read from its Raw bytes, and from its fields only if it has none.
func (b *Inbox) Apply(ctx context.Context, event orbit.Event, apply Func) (Outcome, error) {
	result := b.ApplyAll(ctx, []orbit.Event{event}, apply)[0]
	return result.Outcome, result.Err
}

// ApplyAll is [Inbox.Apply] for many events, in order, in as few transactions as it can.
// It answers for each, and one that fails does not stop the others.
func (b *Inbox) ApplyAll(ctx context.Context, events []orbit.Event, apply Func) []Result {
	results := make([]Result, len(events))
	var entries []*entry
	for i, event := range events {
		next, err := b.admit(ctx, event, &results[i])
		if results[i].Err = err; err == nil {
			entries = append(entries, next)
		}
	}
	for batch := range slices.Chunk(entries, b.maxBatch) {
		b.settle(ctx, batch, oneByOne(apply))
	}
	return results
}
