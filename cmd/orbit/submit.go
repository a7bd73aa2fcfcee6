package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/cli"
)

func submitCommand() *cobra.Command {
	var (
		task        orbit.TaskRequest
		file, batch string
		wait        waiting
	)
	fields := taskFlags(&task)
	command := &cobra.Command{
		Use: "submit QUEUE {TYPE [JSON] | --file TASKS.jsonl}", Short: "Submit one task, or a file of them",
		Long: `Submit one task and print its id, or submit a file of tasks.

JSON is the payload; @FILE reads it from a file, and - from standard input.

A file has one task to a line, like {"type":"charge","payload":{"cents":1200}}. Bad lines are
named and the others are stored. Submitting the same lines again makes no second task, so after
an interruption or a correction just run the command again. To have them run anew, as in a daily
job, name each run with --batch.`,
		Example: `  orbit submit billing charge '{"cents":1200}' --serial-key account-7 --wait
  orbit submit billing --file charges.jsonl
  ./make-reminders | orbit submit mail --file - --batch "$(date +%F)"`,
		Args: func(command *cobra.Command, args []string) error {
			fromFile := command.Flags().Changed("file")
			switch {
			case fromFile && len(args) != 1:
				return errors.New("with --file, give only the queue: each line has its own type and payload")
			case fromFile && firstGiven(fields) != "":
				return fmt.Errorf("--%s is for one task; with --file, put that field on each line", firstGiven(fields))
			case !fromFile && batch != "":
				return errors.New("--batch goes with --file; for one task use --idempotency-key")
			case !fromFile && len(args) < 2:
				return errors.New("give a queue and a task type, or a queue and --file (- for standard input)")
			case len(args) > 3:
				return errors.New("there are too many arguments; put the JSON in single quotes")
			}
			return nil
		},
	}
	flags := command.Flags()
	flags.BoolVar(&wait.wanted, "wait", false, "wait for the outcome; for one task, print its result")
	flags.DurationVar(&wait.limit, "wait-timeout", 0, "--wait, but give up after this long")
	flags.StringVarP(&file, "file", "f", "", "the `path` of a JSON Lines file of tasks, or - for standard input")
	flags.StringVar(&batch, "batch", "", "a `name` for this run of --file; lines under another name are other tasks")
	flags.AddFlagSet(fields)
	return connected(command, func(ctx context.Context, r *remote, args []string) error {
		queue := r.Queue(args[0])
		wait.wanted = wait.wanted || wait.limit > 0
		if len(args) == 1 {
			return submitFile(ctx, r, queue, file, batch, wait)
		}
		if err := describeTask(&task, args[1:]); err != nil {
			return err
		}
		return submitOne(ctx, r, queue, task, wait)
	})
}

func submitOne(ctx context.Context, r *remote, queue *orbit.Queue, request orbit.TaskRequest, wait waiting) error {
	task, err := queue.SubmitTask(ctx, request)
	if unknown, ok := errors.AsType[*orbit.Error](err); ok && unknown.IdempotencyKey != "" {
		return fmt.Errorf("%w\nTo repeat it safely, add --idempotency-key %q", err, unknown.IdempotencyKey)
	}
	if err != nil {
		return err
	}
	// The SDK's own repeat after a lost reply is a duplicate too, but no news to the user.
	if task.Duplicate && request.IdempotencyKey+request.UniqueKey != "" && !r.json {
		fmt.Fprintf(os.Stderr, "The task was already there, and is %s.\n", task.State)
	}
	switch {
	case wait.wanted:
		return wait.printOutcomes(ctx, r, slices.Values([]string{task.ID}))
	case r.json:
		return cli.JSON(os.Stdout, task)
	}
	_, err = fmt.Println(task.ID)
	return err
}
