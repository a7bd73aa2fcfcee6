package main

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/inbox"
	"github.com/orbit-tasks/orbit/internal/testdb"
)

// fill stores tasks, as many as the run's scale makes of count.
func (o *orbitSystem) fill(ctx context.Context, count int, options func(i int) []orbit.TaskOption) error {
	const step = orbit.MaxBatchItems
	count = max(int(float64(count)*o.scale), 1)
	return inParallel(ctx, 2, (count+step-1)/step, func(call int) error {
		return submitAll(ctx, o.queue(), min(step, count-call*step), func(i int) []orbit.TaskOption { return options(call*step + i) })
	})
}

func alike(options ...orbit.TaskOption) func(int) []orbit.TaskOption {
	return func(int) []orbit.TaskOption { return options }
}

// runAll works until no task is pending or running.
func (o *orbitSystem) runAll(ctx context.Context) error {
	defer o.start(ctx, newWorker(o.queue(), workers, func(payload) {}).Run)()
	return until(ctx, func() (bool, error) {
		info, err := o.queue().Info(ctx)
		return err == nil && info.Counts[orbit.StatePending]+info.Counts[orbit.StateRunning] == 0, err
	})
}

func delayedBacklog(ctx context.Context, o *orbitSystem) error {
	return o.fill(ctx, 1_000_000, alike(orbit.Delay(24*time.Hour)))
}

// longKeyLine puts 100,000 tasks behind one that holds their key.
func longKeyLine(ctx context.Context, o *orbitSystem) error {
	_, err := o.queue().Configure(ctx, orbit.QueueUpdate{Lease: new(orbit.Duration(time.Hour))})
	if err = errors.Join(err, o.fill(ctx, 100_000, alike(orbit.SerialKey("long")))); err == nil {
		_, err = o.queue().Claim(ctx, orbit.Claim{})
	}
	return err
}

func (o *orbitSystem) consume(ctx context.Context, handler orbit.EventHandler) error {
	o.subscription = o.queue().Subscription("ledger")
	_, err := o.subscription.Configure(ctx, orbit.SubscriptionUpdate{})
	o.start(ctx, o.subscription.Consumer(handler, orbit.Concurrency(workers)).Run)
	return err
}

func acknowledged(ctx context.Context, o *orbitSystem) error {
	return o.consume(ctx, func(context.Context, orbit.Event) error { return nil })
}

// businessDatabase opens another database of the same server.
func (o *orbitSystem) businessDatabase() (*sql.DB, error) {
	business, err := o.lab.database(o.db.Kind, &o.cleanup)
	if err != nil {
		return nil, err
	}
	db, err := testdb.Open(business.URL)
	if err == nil {
		db.SetMaxIdleConns(64)
		o.add(func() { _ = db.Close() })
	}
	return db, err
}

// throughInbox records each event in an Inbox.
func throughInbox(ctx context.Context, o *orbitSystem) error {
	db, err := o.businessDatabase()
	if err != nil {
		return err
	}
	if err := inbox.CreateTables(ctx, db); err != nil {
		return err
	}
	box, err := inbox.New(ctx, db, "ledger", "bench")
	if err != nil {
		return err
	}
	return o.consume(ctx, box.Handler(func(context.Context, *sql.Tx, orbit.Event) error { return nil }))
}

func pausedFarBehind(ctx context.Context, o *orbitSystem) error {
	_, err := o.queue().Subscription("ledger").Configure(ctx, orbit.SubscriptionUpdate{Paused: new(true)})
	return errors.Join(err, o.fill(ctx, 1_000_000, alike()), o.runAll(ctx))
}

var farRate = orbit.Rate{Count: 1_000_000, Per: orbit.Duration(time.Second)}

func unreachedLimits(ctx context.Context, o *orbitSystem) error {
	_, err := o.queue().Configure(ctx, orbit.QueueUpdate{MaxRunning: new(1_000_000), Rate: &farRate})
	return err
}

func unreachedQuota(ctx context.Context, o *orbitSystem) error {
	far := new(int64(1) << 40)
	_, err := o.admin.PutApp(ctx, orbit.DefaultApp, orbit.AppUpdate{Quota: orbit.QuotaUpdate{MaxUnfinished: far, MaxRunning: far, MaxBytes: far, SubmitRate: &farRate}})
	return err
}

func shortRetention(ctx context.Context, o *orbitSystem) error {
	_, err := o.queue().Configure(ctx, orbit.QueueUpdate{Retention: new(orbit.Duration(time.Second))})
	return err
}

func threeNodes(ctx context.Context, o *orbitSystem) error {
	return errors.Join(o.addNode(ctx), o.addNode(ctx))
}
