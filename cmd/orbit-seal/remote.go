package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/orbit-tasks/orbit/internal/cli"
	"github.com/orbit-tasks/orbit/seal"
	"github.com/orbit-tasks/orbit/server"
)

// remote is what a command that calls the sealing service works with.
type remote struct {
	*seal.Client
	json bool
}

// connected gives a command its body, with the flags that reach the service and --json.
func connected(command *cobra.Command, run func(ctx context.Context, r *remote, args []string) error) *cobra.Command {
	var to cli.Connection
	var r remote
	flags := command.Flags()
	flags.SortFlags = false
	flags.BoolVar(&r.json, "json", false, "print JSON for scripts, one value to a line")
	flags.StringVar(&to.URL, "url", "http://"+defaultListen, "the sealing nodes, separated by commas")
	flags.StringVar(&to.Token, "token", "", "an Orbit token; by default the admin token saved in --data")
	flags.StringVar(&to.App, "app", "", `the app that the admin token acts on (default "default")`)
	flags.StringVar(&to.DataDir, "data", server.DefaultDataDir, "where serve saved the admin token")
	flags.StringVar(&to.CACert, "ca-cert", "", "a PEM file of authorities to trust for HTTPS")
	flags.DurationVar(&to.Patience, "patience", 30*time.Second, "how long to keep trying through an outage")
	cli.Settings(flags, "ORBIT_SEAL_", "url")
	cli.Settings(flags, "ORBIT_", "token", "app", "data", "ca-cert", "patience")
	command.RunE = func(command *cobra.Command, args []string) error {
		token, err := tokenOr(to.Token, to.DataDir)
		if err != nil {
			return err
		}
		secure, err := cli.Trusting(to.CACert)
		if err != nil {
			return err
		}
		r.Client, err = seal.NewClient(to.URL, token, seal.ForApp(to.App), seal.TLSConfig(secure), seal.GiveUpAfter(to.Patience), seal.WhileUnderWay(tellPending))
		if err != nil {
			return err
		}
		defer r.Close()
		return run(command.Context(), &r, args)
	}
	return command
}

func tellPending(pending seal.Pending) {
	fmt.Fprintf(os.Stderr, "Task %s is still %s. %s\n", cli.Printable(pending.TaskID), cli.Printable(string(pending.State)), cli.Printable(pending.Error))
}
