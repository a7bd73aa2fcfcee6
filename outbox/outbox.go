// Package outbox submits a task if and only if your own transaction commits. [Outbox.Add] writes a
// row in that transaction, and a [Relay] turns each committed row into one task.
//
//	box, err := outbox.New(ctx, db)
//	err = box.Add(ctx, tx, "mail", "receipt", receipt, orbit.SerialKey("account-7"))
//	err = box.Relay(client).Run(ctx)
//
// It works on MySQL, MariaDB, PostgreSQL and SQLite, and imports no driver.
package outbox

import (
	"context"
	"database/sql"
	"embed"
	"fmt"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/userdb"
)

// Outbox is the table orbit_outbox in one database. It is safe for concurrent use.
type Outbox struct {
	db     *userdb.DB
	tracer orbit.Tracer
}

// Option changes a default of [New].
type Option func(*Outbox)

// Tracing makes a task carry the trace of the call that added it, as [orbit.Tracing] does for a submit.
func Tracing(tracer orbit.Tracer) Option { return func(o *Outbox) { o.tracer = tracer } }

//go:embed schema
var schema embed.FS

// CreateTable creates the outbox's table unless it exists.
func CreateTable(ctx context.Context, db *sql.DB) error {
	if err := userdb.CreateTables(ctx, db, schema); err != nil {
		return fmt.Errorf("creating the outbox's table: %w", err)
	}
	return nil
}

// Schema returns the SQL of [CreateTable] for "mysql", "postgres" or "sqlite", for your own migration tool.
func Schema(dialect string) (string, error) { return userdb.Dialect(dialect).Schema(schema) }

// New opens the outbox of a database.
func New(ctx context.Context, db *sql.DB, options ...Option) (*Outbox, error) {
	detected, err := userdb.Detect(ctx, db)
	if err != nil {
		return nil, err
	}
	box := &Outbox{db: detected}
	for _, option := range options {
		option(box)
	}
	if _, err := box.load(ctx, []int64{0}); err != nil {
		return nil, fmt.Errorf(`opening the outbox, whose table "orbit outbox init" or outbox.CreateTable makes: %w`, err)
	}
	return box, nil
}

// Add writes a task in your transaction. Its arguments are those of [orbit.Queue.Submit].
// A task that Orbit would find invalid is refused here, and leaves the transaction usable.
func (o *Outbox) Add(ctx context.Context, tx *sql.Tx, queue, taskType string, payload any, options ...orbit.TaskOption) error {
	request, err := orbit.NewTask(taskType, payload, options...)
	if err != nil {
		return err
	}
	return o.AddTasks(ctx, tx, queue, request)
}

// AddTasks is [Outbox.Add] for any number of requests that are already built. If one is invalid, it writes none.
func (o *Outbox) AddTasks(ctx context.Context, tx *sql.Tx, queue string, requests ...orbit.TaskRequest) error {
	rows := make([]*row, len(requests))
	for i, request := range requests {
		if o.tracer != nil && request.Trace == "" {
			request.Trace = o.tracer.Parent(ctx)
		}
		var refusal *orbit.Error
		if rows[i], refusal = newRow(queue, request); refusal != nil && len(requests) > 1 {
			return refusal.Within(fmt.Sprintf("tasks[%d]", i))
		} else if refusal != nil {
			return refusal
		}
	}
	for len(rows) > 0 {
		count := fitting(rows, insertBytes)
		if err := o.insert(ctx, tx, rows[:count]); err != nil {
			return fmt.Errorf("adding to the outbox: %w", err)
		}
		rows = rows[count:]
	}
	return nil
}
