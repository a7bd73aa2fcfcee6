package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/cli"
)

func schedulesCommand() *cobra.Command {
	return commandGroup("schedules", "Run tasks on a timetable", listSchedulesCommand,
		setScheduleCommand(), previewCommand(), backfillCommand(),
		scheduleCommand("show", "Show a schedule and its next run", printsReply((*orbit.Schedule).Info)),
		scheduleCommand("pause", "Stop a schedule; it has no ticks until it is resumed", printsReply((*orbit.Schedule).Pause)),
		scheduleCommand("resume", "Start a paused schedule again", printsReply((*orbit.Schedule).Resume)),
		scheduleCommand("run", "Make a tick now, outside the timetable", printsReply((*orbit.Schedule).RunNow)),
		scheduleCommand("history", "List the latest ticks, with those that were skipped", printScheduleHistory),
		scheduleCommand("delete", "Delete a schedule, but not its tasks", deleteSchedule))
}

type scheduleRun func(context.Context, *remote, *orbit.Schedule) error

func scheduleCommand(name, short string, run scheduleRun) *cobra.Command {
	command := &cobra.Command{Use: name + " QUEUE NAME", Short: short, Args: cobra.ExactArgs(2)}
	return connected(command, func(ctx context.Context, r *remote, args []string) error {
		return run(ctx, r, r.Queue(args[0]).Schedule(args[1]))
	})
}

func printsReply[T any](call func(*orbit.Schedule, context.Context) (*T, error)) scheduleRun {
	return func(ctx context.Context, r *remote, schedule *orbit.Schedule) error {
		reply, err := call(schedule, ctx)
		return cli.Reply(r.json, reply, err)
	}
}

func listSchedulesCommand() *cobra.Command {
	command := &cobra.Command{Use: "list [QUEUE]", Short: "List schedules, with their next runs", Args: cobra.MaximumNArgs(1)}
	return connected(command, func(ctx context.Context, r *remote, args []string) error {
		all, err := inQueues(ctx, r, args, func(queue *orbit.Queue) (found []orbit.ScheduleInfo, err error) {
			err = paging{all: true}.each(r.json, func(page orbit.Page) (string, error) {
				reply, err := queue.Schedules(ctx, page)
				if err != nil {
					return "", err
				}
				found = append(found, reply.Schedules...)
				return reply.NextCursor, nil
			})
			return found, err
		})
		if err != nil {
			return err
		}
		return printList(r.json, orbit.SchedulePage{Schedules: all}, all, "QUEUE NAME TYPE WHEN NEXT PAUSED", scheduleRow)
	})
}

func scheduleRow(info *orbit.ScheduleInfo) []string {
	when := "every " + info.Every.String()
	if info.Cron != "" {
		when = info.Cron + " in " + cmp.Or(info.TimeZone, "UTC")
	}
	return []string{info.Queue, info.Name, info.Task.Type, when, timeCell(info.NextRunAt), strconv.FormatBool(info.Paused)}
}

func setScheduleCommand() *cobra.Command {
	var (
		update orbit.ScheduleUpdate
		task   orbit.TaskRequest
	)
	fields := taskFlags(&task)
	command := &cobra.Command{
		Use: "set QUEUE NAME [TYPE [JSON]]", Aliases: []string{"create"}, Short: "Make a schedule, or change the settings given",
		Long: `Make a schedule, or change the settings given.

TYPE, JSON and the flags of orbit submit describe its task, which they replace as a whole.`,
		Example: `  orbit schedules set reports nightly build '{"format":"pdf"}' --cron '30 2 * * *' --time-zone Asia/Shanghai
  orbit schedules set reports nightly --overlap skip`,
		Args: func(command *cobra.Command, args []string) error {
			if len(args) == 2 && firstGiven(fields) != "" {
				return fmt.Errorf("--%s is a part of the task, which is replaced as a whole; give its type and payload too", firstGiven(fields))
			}
			return cobra.RangeArgs(2, 4)(command, args)
		},
	}
	flags := command.Flags()
	cli.Optional(flags, &update.Cron, "cron", "five `fields` in quotes, or six with seconds first", cli.ParseText)
	cli.Optional(flags, &update.TimeZone, "time-zone", "the IANA `zone` of --cron, like America/New_York (at first UTC)", cli.ParseText)
	cli.Optional(flags, &update.Every, "every", "a fixed `interval` in place of --cron, like 15m", cli.ParseDuration)
	cli.Optional(flags, &update.Overlap, "overlap", "the `policy` while the last task has not ended: allow (at first), skip, queue or replace", cli.ParseText)
	cli.Optional(flags, &update.Missed, "missed", "the `policy` for ticks that passed while no node ran: skip, once (at first) or all", cli.ParseText)
	cli.Optional(flags, &update.MaxMissed, "max-missed", "with --missed all: the `number` of the latest that run (at first 100)", cli.ParseInt)
	cli.Optional(flags, &update.Paused, "paused", "`true|false`: whether it is stopped", cli.ParseBool)
	cli.Optional(flags, &update.Owner, "owner", "the `credential` that submits its tasks; needs the admin token", cli.ParseText)
	// These name one moment or one task, so they make no sense for every tick.
	for _, name := range []string{"idempotency-key", "run-at", "deadline", "after", "run-anyway"} {
		_ = fields.MarkHidden(name)
	}
	flags.AddFlagSet(fields)
	return connected(command, func(ctx context.Context, r *remote, args []string) error {
		if len(args) > 2 {
			if err := describeTask(&task, args[2:]); err != nil {
				return err
			}
			update.Task = &task
		}
		info, err := r.Queue(args[0]).Schedule(args[1]).Configure(ctx, update)
		return cli.Reply(r.json, info, err)
	})
}

func previewCommand() *cobra.Command {
	var query orbit.PreviewQuery
	command := scheduleCommand("preview", "List a schedule's coming times", func(ctx context.Context, r *remote, schedule *orbit.Schedule) error {
		preview, err := schedule.Preview(ctx, query)
		if err != nil || r.json {
			return cli.Reply(r.json, preview, err)
		}
		info, err := schedule.Info(ctx)
		if err != nil {
			return err
		}
		zone, err := time.LoadLocation(info.TimeZone)
		if err != nil {
			return err
		}
		return printList(r.json, preview, preview.Times, "TIME IN_ITS_ZONE", func(at *time.Time) []string {
			return []string{timeCell(*at), at.In(zone).Format("Mon 2006-01-02 15:04:05 -07:00")}
		})
	})
	cli.Value(command.Flags(), &query.From, "from", "list those after this `time` (default now)", cli.ParsePast)
	command.Flags().IntVar(&query.Count, "count", 10, "how many to list; at most 1000")
	return command
}

func backfillCommand() *cobra.Command {
	var from, through time.Time
	command := scheduleCommand("backfill", "Run past ticks, apart from those whose tasks are stored", func(ctx context.Context, r *remote, schedule *orbit.Schedule) error {
		ticks, err := schedule.Backfill(ctx, from, cmp.Or(through, time.Now()))
		if err != nil && len(ticks) == 0 {
			return err
		}
		return errors.Join(err, printTicks(r, ticks))
	})
	cli.Value(command.Flags(), &from, "from", "the first `time`, or how long ago, like 48h (required)", cli.ParsePast)
	cli.Value(command.Flags(), &through, "through", "the last `time`, or how long ago (default now)", cli.ParsePast)
	_ = command.MarkFlagRequired("from")
	return command
}

func printScheduleHistory(ctx context.Context, r *remote, schedule *orbit.Schedule) error {
	history, err := schedule.History(ctx)
	if err != nil {
		return err
	}
	return printTicks(r, history.Ticks)
}

func printTicks(r *remote, ticks []orbit.Tick) error {
	return printList(r.json, orbit.Ticks{Ticks: ticks}, ticks, "DUE TICKS TRIGGER SKIPPED TASK", func(tick *orbit.Tick) []string {
		return []string{timeCell(tick.At), numberCell(tick.Count), tick.Trigger, tick.Skipped, tick.TaskID}
	})
}

func deleteSchedule(ctx context.Context, _ *remote, schedule *orbit.Schedule) error {
	if _, err := schedule.Info(ctx); errors.Is(err, orbit.ErrNotFound) {
		return err
	}
	return schedule.Delete(ctx)
}
