package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/cli"
)

// remote is what a command that calls a node works with.
type remote struct {
	*orbit.Client
	connection cli.Connection
	json       bool
}

// remoteRun is the body of such a command.
type remoteRun func(ctx context.Context, r *remote, args []string) error

// connected gives a command its body, with the flags that reach a node and --json.
// Call it after adding the command's own flags, which then come first in its help.
func connected(command *cobra.Command, run remoteRun) *cobra.Command {
	var r remote
	flags := command.Flags()
	flags.SortFlags = false
	flags.BoolVar(&r.json, "json", false, jsonUsage)
	r.connection.Flags(flags)
	completeValues(command, &r.connection)
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		if r.Client, err = r.connection.Connect(command.Context()); err != nil {
			return err
		}
		defer r.Close()
		return run(command.Context(), &r, args)
	}
	return command
}

// commandGroup returns a command with subcommands, which on its own does what its list does.
func commandGroup(name, short string, list func() *cobra.Command, others ...*cobra.Command) *cobra.Command {
	group := list()
	group.Use, group.Short, group.Args = name, short, cobra.NoArgs
	group.Long = short + ".\nWith no command, it lists them."
	group.AddCommand(list())
	group.AddCommand(others...)
	return group
}

// databaseGroup is a group of commands that open a database themselves. They all take --url, --token
// and --json, so that a script can pass those to any command. One that has a use for them declares its own.
func databaseGroup(group *cobra.Command, commands ...*cobra.Command) *cobra.Command {
	group.Args, group.RunE = cobra.NoArgs, func(command *cobra.Command, _ []string) error { return command.Help() }
	flags := group.PersistentFlags()
	flags.String("url", "", "the nodes' addresses; unused by a command that calls no node")
	flags.String("token", "", "the token; unused by a command that calls no node")
	jsonFlag(flags)
	group.AddCommand(commands...)
	return group
}
