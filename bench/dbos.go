package main

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"

	"github.com/orbit-tasks/orbit/internal/testdb"
)

// dbosSystem runs each key in order through a partitioned queue. It keeps no state for the key.
type dbosSystem struct {
	cleanup
	db      *sql.DB
	runtime dbos.Context
	queue   dbos.Queue
	started func(payload)
}

func dbosOnPostgres(tasks int) side {
	return side{"DBOS, postgres", tasks, func(ctx context.Context, lab *lab, _ float64) (system, error) {
		d := &dbosSystem{}
		db, err := lab.database(postgres, &d.cleanup)
		if err != nil {
			return nil, err
		}
		if d.db, err = testdb.Open(db.URL); err != nil {
			return nil, err
		}
		d.add(func() { _ = d.db.Close() })
		d.runtime, err = dbos.NewContext(ctx, dbos.Config{AppName: "bench", DatabaseURL: db.URL + "&pool_max_conns=70", Logger: slog.New(slog.DiscardHandler)})
		return d, err
	}}
}

func (d *dbosSystem) job(_ dbos.Context, p payload) (bool, error) {
	d.started(p)
	return true, nil
}

func (d *dbosSystem) work(_ context.Context, started func(payload)) (err error) {
	d.started = started
	dbos.RegisterWorkflow(d.runtime, d.job)
	d.add(func() { _ = dbos.Shutdown(d.runtime, 10*time.Second) })
	if d.queue, err = dbos.RegisterQueue(d.runtime, "bench", dbos.WithPartitionConcurrency(1), dbos.WithQueueBasePollingInterval(10*time.Millisecond)); err != nil {
		return err
	}
	return dbos.Launch(d.runtime)
}

func (d *dbosSystem) submit(_ context.Context, key string) error {
	_, err := dbos.RunWorkflow(d.runtime, d.job, newPayload(), dbos.WithQueue(d.queue), dbos.WithQueuePartitionKey(key))
	return err
}

func (d *dbosSystem) submitBatch(context.Context, int) error { return errors.ErrUnsupported }

func (d *dbosSystem) busy(ctx context.Context) (busy bool, err error) {
	err = d.db.QueryRowContext(ctx, "SELECT EXISTS (SELECT 1 FROM dbos.workflow_status WHERE status IN ('PENDING', 'ENQUEUED'))").Scan(&busy)
	return busy, err
}

func (d *dbosSystem) succeeded(ctx context.Context) (count int, err error) {
	err = d.db.QueryRowContext(ctx, "SELECT COUNT(*) FROM dbos.workflow_status WHERE status = 'SUCCESS'").Scan(&count)
	return count, err
}
