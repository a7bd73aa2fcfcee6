package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/cli"
	"github.com/orbit-tasks/orbit/internal/jsonx"
)

func cancelCommand() *cobra.Command {
	return (&action{verb: orbit.VerbCancel}).command(&cobra.Command{
		Short: "Cancel pending tasks, or ask running ones to stop",
		Example: `  orbit tasks cancel ID --reason "the customer left"
  orbit tasks cancel --queue mail --label campaign:spring --dry-run`,
	})
}

func retryCommand() *cobra.Command {
	return (&action{verb: orbit.VerbRetry}).command(&cobra.Command{
		Short:   "Run failed, cancelled or reviewed tasks again",
		Example: `  orbit tasks retry --queue billing --state failed --error "gateway timeout" --created-after 6h`,
	})
}

func resolveCommand() *cobra.Command {
	a := &action{verb: orbit.VerbResolve}
	command := &cobra.Command{
		Short: "Record the true outcome of tasks that need review",
		Example: `  orbit tasks resolve ID --outcome succeeded --result '{"charge":"ch_1"}' --reason "on the bank statement"
  echo '{"id":"ID","outcome":"succeeded","result":{"charge":"ch_1"}}' | orbit tasks resolve --file -`,
	}
	flags := command.Flags()
	flags.StringVar((*string)(&a.Outcome), "outcome", "", "succeeded, failed or retry")
	cli.Value(flags, &a.Result, "result", "with succeeded: the result, as `JSON`", cli.ParseJSON)
	cli.Value(flags, &a.KeyState, "key-state", "with succeeded: the key's new state, as `JSON`; null deletes it", cli.ParseJSON)
	flags.Func("follow-up", "with succeeded: a task to submit, as `JSON`; may be repeated", func(text string) error {
		var task orbit.TaskRequest
		data, err := cli.ParseJSON(text)
		if err == nil {
			err = jsonx.DecodeStrict(data, &task)
		}
		a.FollowUps = append(a.FollowUps, task)
		return err
	})
	return a.command(command)
}

// action is a cancel, retry or resolve, as the command line asks for it.
type action struct {
	verb orbit.Verb
	orbit.Resolution
	filter orbit.TaskFilter
	file   string
	dryRun bool
}

func (a *action) command(command *cobra.Command) *cobra.Command {
	command.Use = string(a.verb) + " {ID... | FILTERS | --file TASKS.jsonl}"
	command.Long = command.Short + `: those named, those that match the filters, or those of a file.

A file has one task to a line, like {"id":"ID","version":3,"reason":"why"}. To resolve, a line can
also have outcome, result, key_state and follow_ups.`
	flags, filters := command.Flags(), filterFlags(&a.filter)
	flags.StringVar(&a.Reason, "reason", "", "why, for the history of each task")
	cli.Value(flags, &a.Version, "version", "refuse if the task's version is no longer this `number`", cli.ParseInt)
	flags.StringVarP(&a.file, "file", "f", "", "the `path` of a JSON Lines file of tasks, or - for standard input")
	flags.BoolVar(&a.dryRun, "dry-run", false, "change nothing, and count the tasks")
	flags.StringVar(&a.RequestID, "request-id", "", "the `id` of an interrupted run; no task is acted on twice under one id")
	flags.AddFlagSet(filters)
	command.Args = func(_ *cobra.Command, ids []string) error { return a.check(ids, filters) }
	return connected(command, func(ctx context.Context, r *remote, ids []string) error {
		if len(ids) == 0 || a.dryRun {
			return a.onMany(ctx, r, ids)
		}
		return a.onEach(ctx, r, ids)
	})
}

func (a *action) check(ids []string, filters *pflag.FlagSet) (err error) {
	// An unset variable in a script must not widen the action to every task.
	filters.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && flag.Value.Type() == "string" && flag.Value.String() == "" {
			err = fmt.Errorf("--%s is empty; give it a value, or leave it out", flag.Name)
		}
	})
	named, filtered, fromFile := len(ids) > 0, firstGiven(filters) != "", a.file != ""
	switch {
	case err != nil:
		return err
	case !named && !filtered && !fromFile:
		return errors.New("say which tasks: give their ids, filters such as --queue, or --file")
	case named && filtered, named && fromFile, filtered && fromFile:
		return errors.New("give only one of: ids, filters, --file")
	case a.verb == orbit.VerbResolve && a.Outcome == "" && !fromFile:
		return errors.New("give --outcome: succeeded, failed or retry")
	case !named && (a.Version != 0 || len(a.Result)+len(a.KeyState)+len(a.FollowUps) > 0):
		return errors.New("--version, --result, --key-state and --follow-up go with ids; for many tasks, put them on the lines of --file")
	}
	return nil
}

func (a *action) onEach(ctx context.Context, r *remote, ids []string) (refusals error) {
	for _, id := range ids {
		task, err := a.on(ctx, r, id)
		switch {
		case err != nil:
			refusals = errors.Join(refusals, fmt.Errorf("task %s: %w", id, err))
		case r.json:
			refusals = errors.Join(refusals, cli.JSON(os.Stdout, task))
		default:
			fmt.Println(task.ID, stateCell(task))
		}
		if ctx.Err() != nil {
			break
		}
	}
	return refusals
}

func (a *action) on(ctx context.Context, r *remote, id string) (*orbit.Task, error) {
	switch a.verb {
	case orbit.VerbCancel:
		return r.Cancel(ctx, id, a.Action)
	case orbit.VerbRetry:
		return r.Retry(ctx, id, a.Action)
	}
	return r.Resolve(ctx, id, a.Resolution)
}
