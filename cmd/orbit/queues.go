package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/cli"
)

func queuesCommand() *cobra.Command {
	return commandGroup("queues", "Inspect, set and pause queues", listQueuesCommand,
		showQueueCommand(), setQueueCommand(), keyStateCommand(), groupCommand(),
		pauseQueueCommand("pause", "Start no more tasks of a queue; submits are still accepted", true),
		pauseQueueCommand("resume", "Start a paused queue's tasks again", false))
}

func listQueuesCommand() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "List queues, with their tasks in each state", Args: cobra.NoArgs}
	return connected(command, func(ctx context.Context, r *remote, _ []string) error {
		list, err := r.Queues(ctx)
		if err != nil {
			return err
		}
		const heading = "QUEUE PENDING RUNNING NEEDS_REVIEW SUCCEEDED FAILED CANCELLED PAUSED"
		return printList(r.json, list, list.Queues, heading, func(queue *orbit.QueueInfo) []string {
			row := []string{queue.Name}
			for _, state := range orbit.States() {
				row = append(row, numberCell(queue.Counts[state]))
			}
			return append(row, strconv.FormatBool(queue.Paused))
		})
	})
}

func showQueueCommand() *cobra.Command {
	command := &cobra.Command{Use: "show QUEUE", Short: "Show a queue's settings and counts", Args: cobra.ExactArgs(1)}
	return connected(command, func(ctx context.Context, r *remote, args []string) error {
		info, err := r.Queue(args[0]).Info(ctx)
		return cli.Reply(r.json, info, err)
	})
}

func setQueueCommand() *cobra.Command {
	var update orbit.QueueUpdate
	command := &cobra.Command{
		Use: "set QUEUE", Short: "Make a queue, or change the settings given", Args: cobra.ExactArgs(1),
		Example: "  orbit queues set billing --lease 1m --max-running 8 --rate 100/1m",
	}
	flags := command.Flags()
	cli.Optional(flags, &update.Lease, "lease", "the `duration` for which a silent worker keeps its task (at first 30s)", cli.ParseDuration)
	cli.Optional(flags, &update.Retention, "retention", "the `duration` for which ended tasks are kept (at first 720h)", cli.ParseDuration)
	cli.Optional(flags, &update.ManualSuccess, "manual-success", "`true|false`: whether a task may be resolved as succeeded (at first true)", cli.ParseBool)
	cli.Optional(flags, &update.MaxRunning, "max-running", "the `number` of tasks that may run at once; 0 is no limit", cli.ParseInt)
	cli.Optional(flags, &update.Rate, "rate", "the `rate` at which tasks may start, like 100/1m; 0 is no limit", cli.ParseRate)
	cli.Optional(flags, &update.GroupMaxRunning, "group-max-running", "the `number` of each group's tasks that may run at once", cli.ParseInt)
	cli.Optional(flags, &update.GroupRate, "group-rate", "the `rate` at which each group's tasks may start", cli.ParseRate)
	cli.Optional(flags, &update.Paused, "paused", "`true|false`: whether tasks are kept from starting", cli.ParseBool)
	return connected(command, func(ctx context.Context, r *remote, args []string) error {
		info, err := r.Queue(args[0]).Configure(ctx, update)
		return cli.Reply(r.json, info, err)
	})
}

func pauseQueueCommand(name, short string, paused bool) *cobra.Command {
	command := &cobra.Command{Use: name + " QUEUE", Short: short, Args: cobra.ExactArgs(1)}
	return connected(command, func(ctx context.Context, r *remote, args []string) error {
		// A mistyped name would make a new queue, and leave the one that was meant running.
		queue := r.Queue(args[0])
		if _, err := queue.Info(ctx); errors.Is(err, orbit.ErrNotFound) {
			return err
		}
		info, err := queue.Configure(ctx, orbit.QueueUpdate{Paused: &paused})
		return cli.Reply(r.json, info, err)
	})
}

func keyStateCommand() *cobra.Command {
	command := &cobra.Command{Use: "key-state QUEUE KEY", Short: "Print the state of a serial key", Args: cobra.ExactArgs(2)}
	return connected(command, func(ctx context.Context, r *remote, args []string) error {
		state, err := r.Queue(args[0]).KeyState(ctx, args[1])
		if err != nil || r.json {
			return cli.Reply(r.json, state, err)
		}
		_, err = fmt.Println(cli.PrintableLines(string(state.Value)))
		return err
	})
}

func groupCommand() *cobra.Command {
	var (
		update orbit.LimitsUpdate
		reset  bool
	)
	command := &cobra.Command{
		Use: "group QUEUE GROUP", Short: "Show a group's limits, or give it limits of its own", Args: cobra.ExactArgs(2),
		Example: "  orbit queues group billing acme --max-running 20",
	}
	flags := command.Flags()
	cli.Optional(flags, &update.MaxRunning, "max-running", "the `number` of its tasks that may run at once; 0 is no limit", cli.ParseInt)
	cli.Optional(flags, &update.Rate, "rate", "the `rate` at which its tasks may start, like 100/1m; 0 is no limit", cli.ParseRate)
	flags.BoolVar(&reset, "reset", false, "go back to the queue's limits for every group")
	command.MarkFlagsMutuallyExclusive("reset", "max-running")
	command.MarkFlagsMutuallyExclusive("reset", "rate")
	return connected(command, func(ctx context.Context, r *remote, args []string) error {
		queue, name := r.Queue(args[0]), args[1]
		if update != (orbit.LimitsUpdate{}) {
			info, err := queue.ConfigureGroup(ctx, name, update)
			return cli.Reply(r.json, info, err)
		}
		if reset {
			if err := queue.ResetGroup(ctx, name); err != nil {
				return err
			}
		}
		info, err := queue.Group(ctx, name)
		return cli.Reply(r.json, info, err)
	})
}

// inQueues collects what list returns for the queue named in args or, with none, for every queue.
func inQueues[T any](ctx context.Context, r *remote, args []string, list func(*orbit.Queue) ([]T, error)) (all []T, err error) {
	if len(args) > 0 {
		return list(r.Queue(args[0]))
	}
	queues, err := r.Queues(ctx)
	if err != nil {
		return nil, err
	}
	for _, queue := range queues.Queues {
		found, err := list(r.Queue(queue.Name))
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}
