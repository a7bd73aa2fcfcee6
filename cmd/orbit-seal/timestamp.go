package main

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/orbit-tasks/orbit/internal/cli"
	"github.com/orbit-tasks/orbit/pades"
)

func timestampCommand() *cobra.Command {
	var offline offlineFlags
	command := &cobra.Command{
		Use:   "timestamp IN OUT --timestamp-url URL",
		Short: "Add a document timestamp to a PDF file, or renew its earlier ones",
		Long: `Add a document timestamp to a PDF file. To keep a B-LTA seal verifiable, run this before the
certificate of its newest timestamp expires. Validation data in the file is refreshed first.`,
		Args: cobra.ExactArgs(2),
		RunE: func(command *cobra.Command, paths []string) error {
			password, authorities, err := offline.read()
			if err != nil {
				return err
			}
			result, err := appendToCopy(command, paths[0], paths[1], func(ctx context.Context, in io.ReaderAt, size int64) (*pades.Result, error) {
				return pades.AddTimestamp(ctx, in, size, pades.TimestampOptions{Password: password, Authorities: authorities})
			})
			if err == nil {
				fmt.Fprintf(command.OutOrStdout(), "Timestamped %s at %s.\n", cli.Printable(paths[1]), result.SignedAt.Format(time.RFC3339))
			}
			return err
		},
	}
	offline.add(command.Flags())
	offline.addTimestampServer(command.Flags())
	return command
}
