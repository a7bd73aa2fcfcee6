package main

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/store"
)

func doctorCommand() *cobra.Command {
	var from source
	command := &cobra.Command{
		Use: "doctor", Short: "Check the database's durability settings, version and latency", Args: cobra.NoArgs,
		Long: "Check the database's durability settings, version and latency. The exit status is 1 if a check fails.\n\n" + sourceHelp,
	}
	json := jsonFlag(command.Flags())
	from.addFlags(command.Flags())
	command.RunE = func(command *cobra.Command, _ []string) error {
		var diagnosis *orbit.Diagnosis
		ctx := command.Context()
		err := from.use(ctx,
			func(db *store.Store) (err error) { diagnosis, err = db.Diagnose(ctx); return err },
			func(client *orbit.Client) (err error) { diagnosis, err = client.Diagnose(ctx); return err })
		if err != nil {
			return err
		}
		err = printList(*json, diagnosis, diagnosis.Checks, "STATUS CHECK FOUND ADVICE", func(check *orbit.Check) []string {
			return []string{check.Status, check.Name, check.Found, check.Advice}
		})
		if slices.ContainsFunc(diagnosis.Checks, func(check orbit.Check) bool { return check.Status == orbit.CheckFail }) {
			return errors.New("the database is not safe for Orbit until the failed checks pass")
		}
		return err
	}
	return command
}
