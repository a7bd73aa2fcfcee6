package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/cli"
)

func eventsCommand() *cobra.Command {
	var (
		from     string
		states   []orbit.State
		types    []string
		noFollow bool
		limit    int
	)
	command := &cobra.Command{
		Use: "events QUEUE", Short: "Print a queue's events as they happen", Args: cobra.ExactArgs(1),
		Long: `Print a queue's recent events, oldest first, and wait for more. This needs no subscription,
and acknowledges nothing. With --json each line is a CloudEvent, exactly as consumers get it.`,
		Example: `  orbit events billing --state failed,needs_review
  orbit events billing --no-follow --json > events.jsonl`,
	}
	flags := command.Flags()
	cli.Value(flags, &from, "from", "start, now, a `time`, or how long ago (default 10m; with --no-follow, start)", parseFrom)
	cli.Value(flags, &states, "state", "only events of tasks that entered these `states`, separated by commas", parseStates)
	flags.StringArrayVar(&types, "type", nil, "only events of tasks of this `type`; may be repeated")
	flags.BoolVar(&noFollow, "no-follow", false, "stop after the last stored event")
	flags.IntVar(&limit, "limit", 0, "stop after this many events")
	return connected(command, func(ctx context.Context, r *remote, args []string) error {
		if from == "" && !noFollow {
			from = time.Now().Add(-10 * time.Minute).Format(time.RFC3339)
		}
		queue, printed := r.Queue(args[0]), 0
		events := queue.Tail(ctx, from)
		if noFollow {
			events = queue.StoredEvents(ctx, from)
		}
		for event, err := range events {
			if err != nil {
				if ctx.Err() != nil && !noFollow {
					return nil // A signal is the usual way to stop.
				}
				return err
			}
			if !allows(states, event.Data.State) || !allows(types, event.Data.Type) {
				continue
			}
			printed++
			if err := printEvent(r, &event); err != nil || printed == limit {
				return err
			}
		}
		return nil
	})
}

func allows[T comparable](wanted []T, value T) bool {
	return len(wanted) == 0 || slices.Contains(wanted, value)
}

func parseFrom(text string) (string, error) {
	if text == orbit.FromStart || text == orbit.FromNow {
		return text, nil
	}
	at, err := cli.ParsePast(text)
	return at.Format(time.RFC3339Nano), err
}

func printEvent(r *remote, event *orbit.Event) (err error) {
	if r.json {
		return cli.JSON(os.Stdout, event.Raw)
	}
	data := &event.Data
	_, err = fmt.Printf("%s  %s  %-12s  %s  %s\n", timeCell(event.Time), data.TaskID, strings.TrimPrefix(event.Type, "orbit.task."),
		cli.Printable(data.Type), cli.Printable(outcomeCell(data.State, data.Result, data.Error)))
	return err
}
