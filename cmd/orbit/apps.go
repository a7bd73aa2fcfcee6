package main

import (
	"context"
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/cli"
)

func appsCommand() *cobra.Command {
	return commandGroup("apps", "Make apps, and set their quotas", listAppsCommand, showAppCommand(), setAppCommand())
}

func listAppsCommand() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "List apps, with how much of their quotas they use", Args: cobra.NoArgs}
	return connected(command, func(ctx context.Context, r *remote, _ []string) error {
		list, err := r.Apps(ctx)
		if err != nil {
			return err
		}
		return printList(r.json, list, list.Apps, "APP UNFINISHED RUNNING SUBMITS STORED CREATED", appRow)
	})
}

func appRow(app *orbit.App) []string {
	quota, used, submits := app.Quota, app.Usage, ""
	if rate := quota.SubmitRate; rate.Count > 0 {
		submits = fmt.Sprintf("%d of %d/%s", used.Submits, rate.Count, rate.Per)
	}
	return []string{
		app.Name, usageCell(used.Unfinished, quota.MaxUnfinished, numberCell), usageCell(used.Running, quota.MaxRunning, numberCell), submits,
		usageCell(used.Bytes, quota.MaxBytes, func(bytes int64) string { return humanize.IBytes(uint64(bytes)) }), timeCell(app.CreatedAt),
	}
}

func usageCell(used, limit int64, format func(int64) string) string {
	if limit == 0 {
		return format(used)
	}
	return format(used) + " of " + format(limit)
}

func showAppCommand() *cobra.Command {
	command := &cobra.Command{Use: "show APP", Short: "Show an app's quota and use", Args: cobra.ExactArgs(1)}
	return connected(command, func(ctx context.Context, r *remote, args []string) error {
		app, err := r.App(ctx, args[0])
		return cli.Reply(r.json, app, err)
	})
}

func setAppCommand() *cobra.Command {
	var quota orbit.QuotaUpdate
	command := &cobra.Command{
		Use: "set APP", Aliases: []string{"create"}, Short: "Make an app, or change the quotas given", Args: cobra.ExactArgs(1),
		Long:    "Make an app, or change the quotas given. This needs the admin token. 0 takes a quota away.",
		Example: "  orbit apps set shop --max-unfinished 100000 --submit-rate 500/s --max-bytes 10GiB",
	}
	flags := command.Flags()
	cli.Optional(flags, &quota.MaxUnfinished, "max-unfinished", "the `number` of tasks that may be unfinished", cli.ParseInt)
	cli.Optional(flags, &quota.MaxRunning, "max-running", "the `number` of tasks that may run at once", cli.ParseInt)
	cli.Optional(flags, &quota.SubmitRate, "submit-rate", "the `rate` at which tasks are accepted, like 500/s", cli.ParseRate)
	cli.Optional(flags, &quota.MaxBytes, "max-bytes", "the `size` of all that it may store, like 10GiB", cli.ParseBytes)
	return connected(command, func(ctx context.Context, r *remote, args []string) error {
		app, err := r.PutApp(ctx, args[0], orbit.AppUpdate{Quota: quota})
		return cli.Reply(r.json, app, err)
	})
}
