package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/cli"
	"github.com/orbit-tasks/orbit/internal/jsonx"
)

func cancelCommand() *cobra.Command {
	var action orbit.Action
	command := &cobra.Command{Use: "cancel ID...", Short: "Cancel pending tasks, or ask running ones to stop"}
	return actionCommand(command, &action, func(ctx context.Context, r *remote, id string) (*orbit.Task, error) {
		return r.Cancel(ctx, id, action)
	})
}

func retryCommand() *cobra.Command {
	var action orbit.Action
	command := &cobra.Command{Use: "retry ID...", Short: "Run failed, cancelled or reviewed tasks again"}
	return actionCommand(command, &action, func(ctx context.Context, r *remote, id string) (*orbit.Task, error) {
		return r.Retry(ctx, id, action)
	})
}

func resolveCommand() *cobra.Command {
	var resolution orbit.Resolution
	command := &cobra.Command{
		Use: "resolve ID... --outcome OUTCOME", Short: "Record the true outcome of tasks that need review",
		Example: `  orbit tasks resolve ID --outcome succeeded --result '{"charge":"ch_1"}' --reason "on the bank statement"`,
	}
	flags := command.Flags()
	flags.StringVar((*string)(&resolution.Outcome), "outcome", "", "succeeded, failed or retry")
	cli.Value(flags, &resolution.Result, "result", "with succeeded: the result, as `JSON`", cli.ParseJSON)
	cli.Value(flags, &resolution.KeyState, "key-state", "with succeeded: the key's new state, as `JSON`; null deletes it", cli.ParseJSON)
	flags.Func("follow-up", "with succeeded: a task to submit, as `JSON`; may be repeated", func(text string) error {
		var task orbit.TaskRequest
		data, err := cli.ParseJSON(text)
		if err == nil {
			err = jsonx.DecodeStrict(data, &task)
		}
		resolution.FollowUps = append(resolution.FollowUps, task)
		return err
	})
	_ = command.MarkFlagRequired("outcome")
	return actionCommand(command, &resolution.Action, func(ctx context.Context, r *remote, id string) (*orbit.Task, error) {
		return r.Resolve(ctx, id, resolution)
	})
}

func actionCommand(command *cobra.Command, action *orbit.Action, act func(context.Context, *remote, string) (*orbit.Task, error)) *cobra.Command {
	command.Args = cobra.MinimumNArgs(1)
	flags := command.Flags()
	flags.StringVar(&action.Reason, "reason", "", "why, for the task's history")
	cli.Value(flags, &action.Version, "version", "refuse if the task's version is no longer this `number`", cli.ParseInt)
	return connected(command, func(ctx context.Context, r *remote, ids []string) (refusals error) {
		for _, id := range ids {
			task, err := act(ctx, r, id)
			switch {
			case err != nil:
				refusals = errors.Join(refusals, fmt.Errorf("task %s: %w", id, err))
			case r.json:
				refusals = errors.Join(refusals, cli.JSON(os.Stdout, task))
			default:
				fmt.Println(task.ID, stateCell(task))
			}
		}
		return refusals
	})
}
