package main

import (
	"context"
	"database/sql"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"
	_ "modernc.org/sqlite"

	"github.com/orbit-tasks/orbit/internal/testdb"
)

// Kind names River's job.
func (payload) Kind() string { return "job" }

type riverSystem[Tx any] struct {
	cleanup
	db      *sql.DB
	client  *river.Client[Tx]
	started func(payload)
}

func riverOn(kind testdb.Kind, tasks int) side {
	return side{"River, " + string(kind), tasks, func(ctx context.Context, lab *lab, _ float64) (system, error) {
		var after cleanup
		db, err := lab.database(kind, &after)
		if err != nil {
			return nil, err
		}
		if kind == sqlite {
			pool, err := sql.Open("sqlite", "file:"+filepath.Join(db.Dir, "river.db")+"?_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=busy_timeout(5000)&_txlock=immediate")
			if err != nil {
				return nil, err
			}
			// River's documentation asks for one connection.
			pool.SetMaxOpenConns(1)
			return openRiver(ctx, after, pool, riversqlite.New(pool))
		}
		pool, err := pgxpool.New(ctx, db.URL+"&pool_max_conns=70")
		if err != nil {
			return nil, err
		}
		after.add(pool.Close)
		return openRiver(ctx, after, stdlib.OpenDBFromPool(pool), riverpgxv5.New(pool))
	}}
}

func openRiver[Tx any](ctx context.Context, after cleanup, db *sql.DB, driver riverdriver.Driver[Tx]) (system, error) {
	r, quiet := &riverSystem[Tx]{cleanup: after, db: db}, slog.New(slog.DiscardHandler)
	r.add(func() { _ = db.Close() })
	migrator, err := rivermigrate.New(driver, &rivermigrate.Config{Logger: quiet})
	if err == nil {
		_, err = migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)
	}
	if err != nil {
		return nil, err
	}
	handlers := river.NewWorkers()
	river.AddWorker(handlers, river.WorkFunc(func(_ context.Context, job *river.Job[payload]) error { r.started(job.Args); return nil }))
	r.client, err = river.NewClient(driver, &river.Config{
		Workers: handlers, Logger: quiet, FetchCooldown: 2 * time.Millisecond, FetchPollInterval: 20 * time.Millisecond,
		Queues: map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: workers}},
	})
	return r, err
}

func (r *riverSystem[Tx]) submit(ctx context.Context, _ string) error {
	_, err := r.client.Insert(ctx, newPayload(), nil)
	return err
}

func (r *riverSystem[Tx]) submitBatch(ctx context.Context, count int) error {
	jobs := make([]river.InsertManyParams, count)
	for i := range jobs {
		jobs[i].Args = newPayload()
	}
	_, err := r.client.InsertManyFast(ctx, jobs)
	return err
}

func (r *riverSystem[Tx]) work(ctx context.Context, started func(payload)) error {
	r.started = started
	r.add(func() { _ = r.client.Stop(context.Background()) })
	return r.client.Start(ctx)
}

func (r *riverSystem[Tx]) busy(ctx context.Context) (busy bool, err error) {
	err = r.db.QueryRowContext(ctx, "SELECT EXISTS (SELECT 1 FROM river_job WHERE state = 'running')").Scan(&busy)
	return busy, err
}

func (r *riverSystem[Tx]) succeeded(ctx context.Context) (count int, err error) {
	err = r.db.QueryRowContext(ctx, "SELECT COUNT(*) FROM river_job WHERE state = 'completed'").Scan(&count)
	return count, err
}
