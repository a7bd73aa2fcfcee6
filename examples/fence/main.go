// A fence keeps a worker that has lost its lease from overwriting its successor's work in a
// database outside Orbit.
package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	_ "modernc.org/sqlite"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/examples/demo"
)

// writeReport is refused by the database once that has seen a higher fence.
func writeReport(ctx context.Context, db *sql.DB, author string, fence int64) (written bool, err error) {
	result, err := db.ExecContext(ctx, `UPDATE report SET author = ?, fence = ? WHERE fence <= ?`, author, fence, fence)
	if err != nil {
		return false, err
	}
	rows, err := result.RowsAffected()
	return rows == 1, err
}

func main() { demo.Main(run) }

func run(ctx context.Context, node *demo.Node) error {
	db, err := sql.Open("sqlite", filepath.Join(node.Dir, "business.db"))
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }()
	if _, err := db.ExecContext(ctx, `CREATE TABLE report (author TEXT, fence INTEGER); INSERT INTO report VALUES ('', 0)`); err != nil {
		return err
	}
	reports := node.Queue("reports")
	if _, err := reports.Configure(ctx, orbit.QueueUpdate{Lease: new(orbit.Duration(time.Second))}); err != nil {
		return err
	}
	task, err := reports.Submit(ctx, "write", nil, orbit.SerialKey("january"))
	if err != nil {
		return err
	}

	// Worker A takes the task and freezes: it sends no heartbeat, so its lease runs out.
	leases, err := reports.Claim(ctx, orbit.Claim{Worker: "A"})
	if err != nil {
		return err
	}
	stale := leases[0]

	worker := reports.Worker(orbit.Name("B"))
	orbit.Handle(worker, "write", func(ctx context.Context, job *orbit.Job[struct{}]) (bool, error) {
		return writeReport(ctx, db, "B", job.Fence)
	})
	node.Go(worker.Run)
	if task, err = node.Wait(ctx, task.ID); err != nil {
		return err
	}
	fmt.Printf("%s writes: %s\n", task.Worker, task.Result)

	// A wakes up, and goes on as if nothing had happened.
	written, err := writeReport(ctx, db, "A", stale.Fence)
	if err != nil {
		return err
	}
	fmt.Println("A writes:", written)
	_, err = node.Complete(ctx, orbit.Completion{Receipt: stale.Receipt})
	fmt.Println("A hears that its lease is lost:", errors.Is(err, orbit.ErrLeaseLost))

	var author string
	err = db.QueryRowContext(ctx, `SELECT author FROM report`).Scan(&author)
	fmt.Println("the report is by", author)
	return err
}
