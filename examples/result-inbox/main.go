// Command result-inbox keeps the results of Orbit's tasks in a MySQL table, applying each exactly once.
package main

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/inbox"
)

const usage = `usage: result-inbox init | demo | consume [-queue billing] [-subscription results]

  RESULT_INBOX_DSN  this program's own database, like user:pass@tcp(127.0.0.1:3306)/results
  ORBIT_URL         http://127.0.0.1:7420 by default
  ORBIT_TOKEN       a token for Orbit`

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:])
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	dsn := os.Getenv("RESULT_INBOX_DSN")
	switch {
	case len(args) == 0 || dsn == "":
	case args[0] == "init" && len(args) == 1:
		return initialise(ctx, dsn)
	case args[0] == "demo" && len(args) == 1:
		return withSystem(ctx, dsn, demoQueue, func(s *system) error { return s.demo(ctx) })
	case args[0] == "consume":
		flags := flag.NewFlagSet("consume", flag.ExitOnError)
		queue := flags.String("queue", "billing", "the queue whose results to keep")
		subscription := flags.String("subscription", "results", "an existing subscription of that queue")
		if flags.Parse(args[1:]) == nil && flags.NArg() == 0 {
			return withSystem(ctx, dsn, *queue, func(s *system) error { return s.consume(ctx, *subscription) })
		}
	}
	return errors.New(usage)
}

// system is both ends of the program.
type system struct {
	db     *sql.DB       // 业务自己的数据库 / The business's own database.
	box    *inbox.Inbox  // 该数据库中的收件箱 / The inbox in that database.
	client *orbit.Client // Orbit 客户端 / The client of Orbit.
	queue  *orbit.Queue  // 事件所属的队列 / The queue that the events come from.
}

func withSystem(ctx context.Context, dsn, queue string, use func(*system) error) error {
	db, err := sql.Open("mysql", dsn)
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }()
	box, err := inbox.New(ctx, db, purpose, queue)
	if err != nil {
		return fmt.Errorf(`%w; has "result-inbox init" been run?`, err)
	}
	client, err := orbit.Connect(ctx, cmp.Or(os.Getenv("ORBIT_URL"), "http://127.0.0.1:7420"), os.Getenv("ORBIT_TOKEN"))
	if err != nil {
		return err
	}
	defer client.Close()
	return use(&system{db, box, client, client.Queue(queue)})
}
