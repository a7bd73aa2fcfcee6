package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/orbit-tasks/orbit"
)

func init() { commands = append(commands, appsCommand) }

func appsCommand() *cobra.Command {
	return commandGroup("apps", "Make and inspect apps, which own queues and credentials", listAppsCommand, setAppCommand())
}

func listAppsCommand() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "List the apps that the token reaches", Args: cobra.NoArgs}
	return connected(command, func(ctx context.Context, r *remote, _ []string) error {
		list, err := r.Apps(ctx)
		if err != nil {
			return err
		}
		return printList(r, list, list.Apps, "APP CREATED", func(app *orbit.App) []string {
			return []string{app.Name, timeCell(app.CreatedAt)}
		})
	})
}

func setAppCommand() *cobra.Command {
	var update orbit.AppUpdate
	command := &cobra.Command{
		Use: "set APP", Aliases: []string{"create"}, Short: "Make an app; needs the admin token", Args: cobra.ExactArgs(1),
	}
	return connected(command, func(ctx context.Context, r *remote, args []string) error {
		app, err := r.PutApp(ctx, args[0], update)
		return printOne(r, app, err)
	})
}
