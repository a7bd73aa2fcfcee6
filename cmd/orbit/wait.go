package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/cli"
)

// waiting says whether to wait for outcomes and, with a limit above 0, for how long in all.
type waiting struct {
	wanted bool
	limit  time.Duration
}

func waitCommand() *cobra.Command {
	var wait waiting
	command := &cobra.Command{
		Use: "wait ID...", Short: "Wait for tasks, and print their results", Args: cobra.MinimumNArgs(1),
		Long: `Wait until each task has ended or needs review, and print the results of those that succeeded.

The exit status is 0 if all succeeded. Otherwise it is the highest of: 10 failed, 11 cancelled,
12 needs review, 13 not ended within --timeout.`,
	}
	command.Flags().DurationVar(&wait.limit, "timeout", 0, "give up after this long")
	return connected(command, func(ctx context.Context, r *remote, ids []string) error {
		return wait.printOutcomes(ctx, r, slices.Values(ids))
	})
}

// each visits the tasks in turn, once they have settled or the time is up.
// The error tells of the one that is furthest from success.
func (w waiting) each(ctx context.Context, r *remote, ids iter.Seq[string], visit func(*orbit.Task) error) error {
	limited := ctx
	if w.limit > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, w.limit)
		defer cancel()
	}
	var worst *cli.Exit
	unsuccessful := 0
	for id := range ids {
		task, err := r.Wait(limited, id)
		if errors.Is(err, context.DeadlineExceeded) {
			task, err = r.Task(ctx, id)
		}
		if err != nil {
			return fmt.Errorf("waiting for task %s: %w", id, err)
		}
		if err := visit(task); err != nil {
			return err
		}
		if exit := shortfall(task); exit != nil {
			if unsuccessful++; worst == nil || exit.Status > worst.Status {
				worst = exit
			}
		}
	}
	switch unsuccessful {
	case 0:
		return nil
	case 1:
		return worst
	}
	return fmt.Errorf("%d tasks have not succeeded; for one, %w", unsuccessful, worst)
}

func (w waiting) printOutcomes(ctx context.Context, r *remote, ids iter.Seq[string]) error {
	return w.each(ctx, r, ids, func(task *orbit.Task) (err error) {
		switch {
		case r.json:
			err = cli.JSON(os.Stdout, task)
		case task.State == orbit.StateSucceeded:
			_, err = fmt.Println(strings.TrimSuffix(cli.PrintableLines(cli.Plain(task.Result)), "\n"))
		}
		return err
	})
}

// shortfall says how a task differs from one that succeeded.
func shortfall(task *orbit.Task) *cli.Exit {
	switch task.State {
	case orbit.StateSucceeded:
		return nil
	case orbit.StateFailed:
		return &cli.Exit{Status: cli.StatusTaskFailed, Err: fmt.Errorf("task %s failed: %s", task.ID, task.Error)}
	case orbit.StateCancelled:
		return &cli.Exit{Status: cli.StatusTaskCancelled, Err: fmt.Errorf("task %s was cancelled (%s)", task.ID, task.Error)}
	case orbit.StateNeedsReview:
		return &cli.Exit{Status: cli.StatusTaskNeedsReview, Err: fmt.Errorf("task %s needs review: %s", task.ID, task.Error)}
	}
	return &cli.Exit{Status: cli.StatusTaskUnfinished, Err: fmt.Errorf("the wait is over, and task %s is still %s", task.ID, stateCell(task))}
}
