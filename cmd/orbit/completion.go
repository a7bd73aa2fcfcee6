package main

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/cli"
)

// completeValues teaches the shell the values of a command's flags, and the names of queues.
func completeValues(command *cobra.Command, connection *cli.Connection) {
	queues := func(command *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
		return queueNames(command, connection), cobra.ShellCompDirectiveNoFileComp
	}
	for flag, complete := range map[string]cobra.CompletionFunc{
		"queue":       queues,
		"state":       oneOf(orbit.States()...),
		"waiting-for": oneOf(orbit.Obstacles()...),
		"overlap":     oneOf(orbit.OverlapAllow, orbit.OverlapSkip, orbit.OverlapQueue, orbit.OverlapReplace),
		"missed":      oneOf(orbit.MissedSkip, orbit.MissedOnce, orbit.MissedAll),
		"outcome":     oneOf(orbit.OutcomeSucceeded, orbit.OutcomeFailed, orbit.OutcomeRetry),
		"on-lost":     oneOf(orbit.LostRetry, orbit.LostReview),
	} {
		_ = command.RegisterFlagCompletionFunc(flag, complete) // Not every command has every flag.
	}
	command.ValidArgsFunction = func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if usage := strings.Fields(command.Use); len(args) == 0 && len(usage) > 1 && strings.Contains(usage[1], "QUEUE") {
			return queues(command, args, typed)
		}
		return nil, cobra.ShellCompDirectiveDefault
	}
}

func oneOf[T ~string](values ...T) cobra.CompletionFunc {
	var words []string
	for _, value := range values {
		words = append(words, string(value))
	}
	return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
}

// queueNames asks a node. Any trouble means no names: an error has no place in a half-typed line.
func queueNames(command *cobra.Command, connection *cli.Connection) (names []string) {
	ctx, cancel := context.WithTimeout(command.Context(), 2*time.Second)
	defer cancel()
	if cli.ReadEnvironment(command.Flags()) != nil {
		return nil
	}
	client, err := connection.Connect(ctx)
	if err != nil {
		return nil
	}
	defer client.Close()
	if list, err := client.Queues(ctx); err == nil {
		for _, queue := range list.Queues {
			names = append(names, queue.Name)
		}
	}
	return names
}
