package main

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/cli"
	"github.com/orbit-tasks/orbit/outbox"
)

func outboxCommand() *cobra.Command {
	group := &cobra.Command{
		Use: "outbox", Short: "Turn rows of your own database into tasks",
		Long: `Turn rows of your own database into tasks. A program in any language adds a task to its
transaction, and the relay submits it if that transaction commits:

  INSERT INTO orbit_outbox (queue, type, payload) VALUES ('mail', 'receipt', '{"order": 7}')`,
	}
	return databaseGroup(group, initOutboxCommand(), outboxSchemaCommand(), relayCommand(), parkedCommand(), retryParkedCommand(), discardParkedCommand())
}

func initOutboxCommand() *cobra.Command {
	command := &cobra.Command{Use: "init", Short: "Create the table orbit_outbox, unless it exists", Args: cobra.NoArgs}
	return withSource(command, true, func(ctx context.Context, db *sql.DB, asJSON bool, _ []string) error {
		if err := outbox.CreateTable(ctx, db); err != nil {
			return err
		}
		if _, err := outbox.New(ctx, db); err != nil {
			return fmt.Errorf("a table orbit_outbox with other columns is in the way, and was left alone: %w", err)
		}
		if asJSON {
			return cli.JSON(os.Stdout, map[string]string{"table": "orbit_outbox"})
		}
		_, err := fmt.Println("The table orbit_outbox is ready.")
		return err
	})
}

func outboxSchemaCommand() *cobra.Command {
	command := &cobra.Command{Use: "schema mysql|postgres|sqlite", Short: "Print the SQL of init, for your own migration tool", Args: cobra.ExactArgs(1)}
	asJSON := jsonFlag(command.Flags())
	command.RunE = func(_ *cobra.Command, args []string) error {
		schema, err := outbox.Schema(args[0])
		if err != nil {
			return orbit.CodeInvalid.Errorf("%v", err)
		}
		if *asJSON {
			return cli.JSON(os.Stdout, map[string]string{"sql": schema})
		}
		_, err = fmt.Print(schema)
		return err
	}
	return command
}

func relayCommand() *cobra.Command {
	var connection cli.Connection
	var queues []string
	var interval time.Duration
	var once bool
	command := &cobra.Command{
		Use: "relay", Short: "Submit committed rows, and delete each once its task is stored", Args: cobra.NoArgs,
		Long: `Submit committed rows until SIGTERM or SIGINT, and delete each once its task is stored.
Several relays may run. Rows with one serial key keep their order.

A row that Orbit refuses for good is parked, and holds up its serial key: see "orbit outbox parked".`,
		Example: "  orbit outbox relay --source mysql://shop:secret@db.internal:3306/shop",
	}
	flags := command.Flags()
	flags.StringSliceVar(&queues, "queue", nil, "relay only this queue's rows; may be repeated")
	flags.DurationVar(&interval, "poll", 100*time.Millisecond, "how often to look for rows when idle")
	flags.BoolVar(&once, "once", false, "relay the rows that are there, and exit; with status 5 if any row is parked")
	cli.Settings(flags, "ORBIT_OUTBOX_", "queue", "poll")
	connection.Flags(flags)
	return withOutbox(command, func(ctx context.Context, box *outbox.Outbox, asJSON bool, _ []string) error {
		// Unlike Connect, this lets a relay start while Orbit is down.
		client, err := connection.NewClient()
		if err != nil {
			return err
		}
		defer client.Close()
		relay := box.Relay(client, outbox.PollEvery(interval), outbox.OnlyQueues(queues...))
		if once {
			return relayOnce(ctx, box, relay, asJSON)
		}
		slog.Info("relaying the outbox", "to", connection.URL)
		return relay.Run(ctx)
	})
}

func relayOnce(ctx context.Context, box *outbox.Outbox, relay *outbox.Relay, asJSON bool) error {
	count, err := relay.Flush(ctx)
	if failure := printRowCount("relayed", count, asJSON); err != nil || failure != nil {
		return cmp.Or(err, failure)
	}
	parked, err := box.Parked(ctx, 0)
	if len(parked) > 0 {
		return orbit.CodeWrongState.Errorf(`the outbox has parked rows; see "orbit outbox parked"`)
	}
	return err
}

func parkedCommand() *cobra.Command {
	command := &cobra.Command{Use: "parked", Short: "List the rows that were refused for good, with the reason", Args: cobra.NoArgs}
	return withOutbox(command, func(ctx context.Context, box *outbox.Outbox, asJSON bool, _ []string) error {
		var all []outbox.ParkedRow
		for after := int64(0); ; after = all[len(all)-1].ID {
			page, err := box.Parked(ctx, after)
			if err != nil {
				return err
			}
			if all = append(all, page...); len(page) == 0 {
				break
			}
		}
		reply := map[string][]outbox.ParkedRow{"parked": all}
		return printList(asJSON, reply, all, "ID QUEUE TYPE SERIAL_KEY REASON", func(row *outbox.ParkedRow) []string {
			return []string{numberCell(row.ID), row.Queue, row.Type, row.SerialKey, row.Reason}
		})
	})
}

func retryParkedCommand() *cobra.Command {
	var all bool
	command := &cobra.Command{Use: "retry ID... | --all", Short: "Hand parked rows back to the relay, once they or the cause are mended"}
	command.Flags().BoolVar(&all, "all", false, "retry every parked row")
	return withOutbox(command, func(ctx context.Context, box *outbox.Outbox, asJSON bool, args []string) error {
		if all == (len(args) > 0) {
			return orbit.CodeInvalid.Errorf(`give either --all, or ids from "orbit outbox parked"`)
		}
		if !all {
			return changeParked(ctx, box.Retry, "retried", args, asJSON)
		}
		count, err := box.RetryAll(ctx)
		if err != nil {
			return err
		}
		return printRowCount("retried", count, asJSON)
	})
}

func discardParkedCommand() *cobra.Command {
	command := &cobra.Command{Use: "discard ID...", Short: "Delete parked rows: their tasks never run, and the rows behind them go on", Args: cobra.MinimumNArgs(1)}
	return withOutbox(command, func(ctx context.Context, box *outbox.Outbox, asJSON bool, args []string) error {
		return changeParked(ctx, box.Discard, "discarded", args, asJSON)
	})
}

func changeParked(ctx context.Context, change func(context.Context, ...int64) error, done string, args []string, asJSON bool) error {
	var ids []int64
	for _, arg := range args {
		id, err := strconv.ParseInt(arg, 10, 64)
		if err != nil {
			return orbit.CodeInvalid.Errorf(`%.40q is not a row's id; "orbit outbox parked" lists them`, arg)
		}
		ids = append(ids, id)
	}
	slices.Sort(ids)
	ids = slices.Compact(ids)
	if err := change(ctx, ids...); err != nil {
		return err
	}
	return printRowCount(done, len(ids), asJSON)
}

func printRowCount(done string, count int, asJSON bool) error {
	if asJSON {
		return cli.JSON(os.Stdout, map[string]int{done: count})
	}
	_, err := fmt.Printf("Rows %s: %d\n", done, count)
	return err
}
