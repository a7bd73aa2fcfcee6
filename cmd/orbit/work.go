package main

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"os/exec"
	"time"

	"github.com/spf13/cobra"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/cli"
)

func workCommand() *cobra.Command {
	var (
		worked      program
		types       []string
		name        string
		concurrency int
		drain       time.Duration
	)
	command := &cobra.Command{
		Use: "work QUEUE [flags] -- COMMAND...", Short: "Run a program for each task of a queue",
		Long: `Run a program for each task of a queue, until SIGTERM or SIGINT. No shell is involved.

The program gets the payload on standard input, as JSON.
  Exit status 0     The task succeeds, with standard output as its result.
  Any other status  The attempt fails, with the end of standard error as its error.
  Death by signal   The outcome is unknown, and the task's on_lost says what follows.

Its environment has ORBIT_TASK_ID, _QUEUE, _TYPE, _ATTEMPT, _FENCE, _IDEMPOTENCY_KEY, _SERIAL_KEY,
_BUSINESS_KEY and _GROUP. For a task with a serial key, ORBIT_TASK_STATE_FILE names a file with
the key's state as JSON; what the program leaves there is committed with its success. For a task
that runs after others, ORBIT_TASK_DEPENDENCIES_FILE names a file with their outcomes.

When the task is cancelled or times out, or the worker stops or loses the lease, the program and
its children get SIGTERM, and SIGKILL 5 s later.`,
		Example: `  orbit work demo -- tr a-z A-Z
  orbit work files --text-payload --concurrency 4 -- xargs -0 sha256sum --
  orbit work billing --type charge --json-result -- python3 charge.py`,
		Args: func(command *cobra.Command, args []string) error {
			if command.ArgsLenAtDash() != 1 || len(args) < 2 {
				return errors.New("give the queue, then --, then the program and its arguments")
			}
			_, err := exec.LookPath(args[1])
			return err
		},
	}
	flags := command.Flags()
	flags.BoolVar(&worked.jsonResult, "json-result", false, "read standard output as JSON, not as a string")
	flags.BoolVar(&worked.textPayload, "text-payload", false, "pass a payload that is a JSON string as plain text")
	flags.IntVarP(&concurrency, "concurrency", "c", 1, "how many programs run at once")
	flags.StringArrayVar(&types, "type", nil, "run only tasks of this `type`, and hand others back; may be repeated")
	flags.StringVar(&name, "name", "", "the `name` under which attempts are recorded (default host:pid)")
	flags.DurationVar(&drain, "drain", 0, "on SIGTERM or SIGINT, how long running programs may go on")
	cli.Settings(flags, "ORBIT_", "concurrency", "drain")
	// The client keeps the logger that is the default when it connects.
	command.PreRun = func(*cobra.Command, []string) {
		if asJSON, _ := flags.GetBool("json"); asJSON {
			slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stderr, nil)))
		}
	}
	return connected(command, func(ctx context.Context, r *remote, args []string) error {
		options := []orbit.Option{orbit.Concurrency(concurrency)}
		if name != "" {
			options = append(options, orbit.Name(name))
		}
		if len(types) == 0 {
			types = []string{orbit.AnyType}
		}
		worked.args = args[1:]
		worker := r.Queue(args[0]).Worker(options...)
		for _, taskType := range types {
			orbit.Handle(worker, taskType, func(ctx context.Context, job *orbit.Job[json.RawMessage]) (json.RawMessage, error) {
				result, err := worked.run(ctx, job)
				logAttempt(job.Task, err)
				return result, err
			})
		}
		slog.Info("waiting for tasks", "queue", args[0])
		return runAndDrain(ctx, worker, drain)
	})
}

func logAttempt(task *orbit.Task, err error) {
	log := slog.With("task", task.ID, "type", task.Type, "attempt", task.Attempt)
	if err != nil {
		log.Warn("the attempt did not succeed", "error", err)
	} else {
		log.Info("the program succeeded")
	}
}

// runAndDrain runs a worker. When ctx ends it takes no more tasks, and stops the rest after a while.
func runAndDrain(ctx context.Context, worker *orbit.Worker, drain time.Duration) error {
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	context.AfterFunc(ctx, func() {
		worker.Drain()
		time.AfterFunc(drain, stop)
	})
	return worker.Run(running)
}
