package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/cli"
)

// taskFlags returns a flag for each field of a task other than its type and payload.
func taskFlags(task *orbit.TaskRequest) *pflag.FlagSet {
	flags := pflag.NewFlagSet("task", pflag.ContinueOnError)
	flags.SortFlags = false
	flags.StringVar(&task.IdempotencyKey, "idempotency-key", "", "the same `key` and content returns the first task")
	flags.StringVar(&task.SerialKey, "serial-key", "", "tasks with one `key` run one at a time, in order")
	flags.StringVar(&task.BusinessKey, "business-key", "", "your own `reference`, for search and in events")
	flags.Func("label", "a `name:value` to search by; may be repeated", func(text string) error {
		name, value, err := parseLabel(text)
		if _, twice := task.Labels[name]; twice {
			return fmt.Errorf("the label %q is given twice", name)
		}
		orbit.Label(name, value)(task)
		return err
	})
	cli.Value(flags, &task.Priority, "priority", "a higher `number` runs first; -1000 to 1000", cli.ParseInt)
	cli.Value(flags, &task.RunAt, "run-at", "hold the task until this `time`, like 2030-01-31T09:00:00Z", cli.ParseTime)
	cli.Value(flags, &task.Delay, "delay", "hold the task for this `duration`, like 5m", cli.ParseDuration)
	cli.Optional(flags, &task.MaxAttempts, "max-attempts", "the `number` of attempts allowed (default 10)", cli.ParseInt)
	cli.Optional(flags, &task.Timeout, "timeout", "the longest `duration` of one attempt (default 1h)", cli.ParseDuration)
	flags.StringVar((*string)(&task.OnLost), "on-lost", "", "the `policy` after an attempt with an unknown outcome: retry (default) or review")
	flags.StringArrayVar(&task.After, "after", nil, "run after this `task`: its id, or key:IDEMPOTENCY_KEY; may be repeated")
	flags.BoolVar(&task.RunAnyway, "run-anyway", false, "run even if a task in --after fails or is cancelled")
	flags.StringVar(&task.Group, "group", "", "the `name` of a group, such as a customer; groups take turns")
	flags.StringVar(&task.UniqueKey, "unique-key", "", "while an unfinished task has this `key`, make no other")
	cli.Value(flags, &task.Debounce, "debounce", "with --unique-key: wait this `duration`, and replace a task that has not started", cli.ParseDuration)
	cli.Value(flags, &task.Deadline, "deadline", "cancel the task if it has not started by this `time`", cli.ParseTime)
	cli.Value(flags, &task.StartWithin, "start-within", "cancel the task if it has not started this `duration` after it is due", cli.ParseDuration)
	flags.StringVar(&task.Trace, "trace", "", "a W3C `traceparent` that the handler and the events carry on")
	return flags
}

// parseLabel reads name:value, or name=value where there is no colon before the sign.
func parseLabel(text string) (name, value string, err error) {
	at := strings.IndexAny(text, ":=")
	if at < 0 {
		return "", "", errors.New("write it as name:value, like region:eu")
	}
	return text[:at], text[at+1:], nil
}

// describeTask fills in a task from the arguments TYPE [JSON].
func describeTask(task *orbit.TaskRequest, args []string) (err error) {
	if task.Type = args[0]; len(args) > 1 {
		if task.Payload, err = cli.ParseJSON(args[1]); err != nil {
			return orbit.CodeInvalid.Errorf("payload: %v", err)
		}
	}
	return nil
}

// filterFlags returns a flag for each way to select tasks.
func filterFlags(filter *orbit.TaskFilter) *pflag.FlagSet {
	flags := pflag.NewFlagSet("filter", pflag.ContinueOnError)
	flags.SortFlags = false
	flags.StringVar(&filter.Queue, "queue", "", "only tasks in the queue of this `name`")
	flags.StringVar((*string)(&filter.State), "state", "", "only this `state`: pending, running, needs_review, succeeded, failed or cancelled")
	flags.StringVar(&filter.Type, "type", "", "only tasks of this `type`")
	flags.StringVar(&filter.BusinessKey, "business-key", "", "only tasks with this business `key`")
	flags.StringVar(&filter.SerialKey, "serial-key", "", "only tasks with this serial `key`")
	flags.Func("label", "only tasks with this `name:value`; may be repeated", func(text string) error {
		name, value, err := parseLabel(text)
		filter.Labels = append(filter.Labels, name+":"+value)
		return err
	})
	cli.Value(flags, &filter.CreatedAfter, "created-after", "only tasks created after this `time`, or this long ago, like 2h", cli.ParsePast)
	cli.Value(flags, &filter.CreatedBefore, "created-before", "only tasks created before this `time`, or this long ago", cli.ParsePast)
	flags.StringVar(&filter.Group, "group", "", "only tasks in the group of this `name`")
	flags.StringVar(&filter.Schedule, "schedule", "", "only tasks made by the schedule of this `name`")
	flags.StringVar((*string)(&filter.WaitingFor), "waiting-for", "", "only tasks that wait for this `obstacle`: time, dependency, key, limit, pause or worker")
	flags.StringVar(&filter.Error, "error", "", "only tasks with this `text` in their error")
	flags.StringVar(&filter.Cause, "cause", "", "only tasks with this `cause`, as orbit tasks causes gives it")
	cli.Value(flags, &filter.InReviewFor, "in-review-for", "only tasks that have needed review for at least this `duration`", cli.ParseDuration)
	return flags
}

// parseStates reads states that are separated by commas.
func parseStates(text string) (states []orbit.State, err error) {
	for name := range strings.FieldsSeq(strings.ReplaceAll(text, ",", " ")) {
		if !slices.Contains(orbit.States(), orbit.State(name)) {
			return nil, fmt.Errorf("%q is not one of %s", name, orbit.States())
		}
		states = append(states, orbit.State(name))
	}
	return states, nil
}

// firstGiven returns the name of a flag of the set that is on the command line, or "".
func firstGiven(flags *pflag.FlagSet) (name string) {
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && name == "" {
			name = flag.Name
		}
	})
	return name
}
