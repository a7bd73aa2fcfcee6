package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/orbit-tasks/orbit/internal/cli"
	"github.com/orbit-tasks/orbit/internal/sealing"
)

func checkCommand() *cobra.Command {
	var b backend
	var options sealing.CheckOptions
	var asJSON bool
	command := &cobra.Command{
		Use: "check", Short: "Compare the store with the database", Args: cobra.NoArgs,
		Long: `Read every document, and compare the store with the database. Give it the same --url or --data,
and --store, as serve. It is safe while nodes are serving, and exits with 1 if a fault remains.

After restoring the database from a backup, run it with --recover.`,
		RunE: func(command *cobra.Command, _ []string) error {
			if options.Adopt && !options.Recover {
				return errors.New("--adopt goes with --recover, which then rebuilds the database from the store")
			}
			// An embedded node would start on an empty database, and blame the store.
			if _, err := os.Stat(b.embedded.DataDir); err != nil && b.config.OrbitURL == "" && b.embedded.DB == "" && !options.Adopt {
				return fmt.Errorf("give the --url, --db or --data that serve has: %w", err)
			}
			service, stop, err := b.connect(command.Context())
			if err != nil {
				return err
			}
			defer stop()
			progress := cli.NewProgress(0)
			options.Progress = func(documents int) { progress.Show(int64(documents), fmt.Sprint(documents, " documents read")) }
			report, err := service.Check(command.Context(), options)
			if progress.Close(); err != nil {
				return err
			}
			if asJSON {
				err = cli.JSON(os.Stdout, report)
			} else {
				err = printCheck(report)
			}
			if err == nil && report.Faults() > 0 {
				return fmt.Errorf("faults: %d; --recover cures those that are forgotten or quarantined, and a backup of the store the missing and damaged", report.Faults())
			}
			return err
		},
	}
	flags := command.Flags()
	b.addFlags(flags)
	flags.BoolVar(&options.Recover, "recover", false, "give the database the revisions that it has forgotten")
	flags.BoolVar(&options.Adopt, "adopt", false, "take over the store of a cluster whose database is lost for good")
	flags.BoolVar(&options.Clean, "clean", false, "move unused objects to quarantine, and remove those that have been there for 30 days")
	flags.BoolVar(&asJSON, "json", false, "print the report as JSON")
	return command
}

func printCheck(report *sealing.Report) error {
	var rows [][]string
	for _, finding := range report.Findings {
		if finding.Recovered {
			finding.Kind = "recovered"
		}
		rows = append(rows, []string{finding.Kind, finding.App, finding.Document, finding.Detail})
	}
	if err := cli.Table(os.Stdout, rows); err != nil {
		return err
	}
	_, err := fmt.Printf("documents: %d, faults: %d, unreferenced objects: %d, quarantined now: %d, removed now: %d\n",
		report.Documents, report.Faults(), report.Unreferenced, report.Cleaned.Quarantined, report.Cleaned.Removed)
	return err
}
