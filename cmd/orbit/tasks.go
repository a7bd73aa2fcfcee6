package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/cli"
)

func init() { commands = append(commands, tasksCommand) }

func tasksCommand() *cobra.Command {
	return commandGroup("tasks", "Find, inspect and act on tasks", listTasksCommand,
		showTaskCommand(), waitCommand(), cancelCommand(), retryCommand(), resolveCommand())
}

func listTasksCommand() *cobra.Command {
	var (
		filter orbit.TaskFilter
		page   orbit.Page
		all    bool
	)
	command := &cobra.Command{
		Use: "list", Short: "List tasks, newest first", Args: cobra.NoArgs,
		Example: `  orbit tasks list --queue billing --state failed --created-after 2h
  orbit tasks list --queue billing --all --json | jq '.tasks[].result'`,
	}
	flags := command.Flags()
	flags.AddFlagSet(filterFlags(&filter))
	flags.IntVar(&page.Limit, "limit", 100, "the size of a page; at most 1000")
	flags.StringVar(&page.Cursor, "cursor", "", "go on from the next_cursor of an earlier page")
	flags.BoolVar(&all, "all", false, "print every page")
	return connected(command, func(ctx context.Context, r *remote, _ []string) error {
		if all && !flags.Changed("limit") {
			page.Limit = orbit.MaxBatchItems
		}
		for {
			reply, err := r.ListTasks(ctx, filter, page)
			if err != nil {
				return err
			}
			if err := printList(r, reply, reply.Tasks, taskHeading, taskRow); err != nil || reply.NextCursor == "" {
				return err
			}
			if page.Cursor = reply.NextCursor; !all {
				if !r.json {
					fmt.Fprintf(os.Stderr, "There are more: add --all, or --cursor %s\n", page.Cursor)
				}
				return nil
			}
		}
	})
}

const taskHeading = "ID QUEUE TYPE STATE ATTEMPT CREATED BUSINESS_KEY OUTCOME"

func taskRow(task *orbit.Task) []string {
	outcome := task.Error
	if task.State == orbit.StateSucceeded {
		outcome = cli.Plain(task.Result)
	}
	return []string{
		task.ID, task.Queue, task.Type, stateCell(task), numberCell(task.Attempt), timeCell(task.CreatedAt),
		briefCell(task.BusinessKey), briefCell(outcome),
	}
}

func stateCell(task *orbit.Task) string {
	switch {
	case task.WaitingFor != "":
		return fmt.Sprintf("%s (%s)", task.State, task.WaitingFor)
	case task.CancelRequested && task.State == orbit.StateRunning:
		return "running (cancelling)"
	}
	return string(task.State)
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
		return printList(r, history, history.Entries, "ATTEMPT WHAT BY FENCE AT ENDED TEXT", historyRow)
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
