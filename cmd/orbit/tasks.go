package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/cli"
)

func tasksCommand() *cobra.Command {
	return commandGroup("tasks", "Find, inspect and act on tasks", listTasksCommand,
		showTaskCommand(), countCommand(), causesCommand(), waitCommand(), cancelCommand(), retryCommand(), resolveCommand())
}

func listTasksCommand() *cobra.Command {
	var (
		filter orbit.TaskFilter
		pages  paging
	)
	command := &cobra.Command{
		Use: "list", Short: "List tasks, newest first", Args: cobra.NoArgs,
		Example: `  orbit tasks list --queue billing --state failed --created-after 2h
  orbit tasks list --queue billing --all --json | jq '.tasks[].result'`,
	}
	flags := command.Flags()
	flags.AddFlagSet(filterFlags(&filter))
	pages.addFlags(flags)
	return connected(command, func(ctx context.Context, r *remote, _ []string) error {
		return pages.each(r.json, func(page orbit.Page) (string, error) {
			reply, err := r.ListTasks(ctx, filter, page)
			if err != nil {
				return "", err
			}
			return reply.NextCursor, printList(r.json, reply, reply.Tasks, taskHeading, taskRow)
		})
	})
}

const taskHeading = "ID QUEUE TYPE STATE ATTEMPT CREATED BUSINESS_KEY OUTCOME"

func taskRow(task *orbit.Task) []string {
	return []string{
		task.ID, task.Queue, task.Type, stateCell(task), numberCell(task.Attempt), timeCell(task.CreatedAt),
		briefCell(task.BusinessKey), outcomeCell(task.State, task.Result, task.Error),
	}
}

func outcomeCell(state orbit.State, result []byte, failure string) string {
	if state == orbit.StateSucceeded {
		return briefCell(cli.Plain(result))
	}
	return briefCell(failure)
}

func stateCell(task *orbit.Task) string {
	switch {
	case task.WaitingFor != "":
		return fmt.Sprintf("%s (%s)", task.State, task.WaitingFor)
	case task.Blocks > 0:
		return fmt.Sprintf("%s (blocks %d)", task.State, task.Blocks)
	case task.CancelRequested && task.State == orbit.StateRunning:
		return "running (cancelling)"
	}
	return string(task.State)
}

func countCommand() *cobra.Command {
	var filter orbit.TaskFilter
	command := &cobra.Command{Use: "count", Short: "Count the tasks that match", Args: cobra.NoArgs}
	command.Flags().AddFlagSet(filterFlags(&filter))
	return connected(command, func(ctx context.Context, r *remote, _ []string) error {
		reply, err := r.CountTasks(ctx, filter)
		if err != nil || r.json {
			return cli.Reply(r.json, reply, err)
		}
		_, err = fmt.Println(reply.Count)
		return err
	})
}

func causesCommand() *cobra.Command {
	var filter orbit.TaskFilter
	command := &cobra.Command{Use: "causes", Short: "Group the tasks that need review by cause", Args: cobra.NoArgs}
	command.Flags().AddFlagSet(filterFlags(&filter))
	return connected(command, func(ctx context.Context, r *remote, _ []string) error {
		reply, err := r.ReviewCauses(ctx, filter)
		if err != nil {
			return err
		}
		return printList(r.json, reply, reply.Causes, "TASKS BLOCKING QUEUE TYPE SINCE CAUSE", func(cause *orbit.Cause) []string {
			return []string{numberCell(cause.Count), numberCell(cause.Blocks), cause.Queue, cause.Type, timeCell(cause.Since), cause.Cause}
		})
	})
}

func showTaskCommand() *cobra.Command {
	command := &cobra.Command{Use: "show ID", Short: "Show a task, with its attempts and the actions on it", Args: cobra.ExactArgs(1)}
	return connected(command, func(ctx context.Context, r *remote, args []string) error {
		task, err := r.Task(ctx, args[0])
		if err != nil {
			return err
		}
		history, err := r.History(ctx, task.ID)
		if err != nil {
			return err
		}
		if r.json {
			return cli.JSON(os.Stdout, struct {
				*orbit.Task
				History []orbit.HistoryEntry `json:"history"`
			}{task, history.Entries})
		}
		if err := cli.Fields(os.Stdout, task); err != nil || len(history.Entries) == 0 {
			return err
		}
		fmt.Println()
		return printList(r.json, history, history.Entries, "ATTEMPT WHAT BY FENCE AT ENDED TEXT", historyRow)
	})
}

func historyRow(entry *orbit.HistoryEntry) []string {
	fence, text := "", entry.Text
	if entry.Fence != 0 {
		fence = numberCell(entry.Fence)
	}
	switch late := entry.Late; {
	case late == nil:
	case late.Complete != nil:
		text += "; reported late as succeeded: " + string(late.Complete.Result)
	case late.Fail != nil:
		text += "; reported late as failed: " + late.Fail.Error
	}
	return []string{numberCell(entry.Attempt), entry.Kind, entry.Actor, fence, timeCell(entry.At), timeCell(entry.EndedAt), text}
}
