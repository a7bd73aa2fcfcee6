package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/cli"
	"github.com/orbit-tasks/orbit/seal"
)

// changeCommand gives a command the flags of every request for a new revision.
func changeCommand(command *cobra.Command, send func(context.Context, *seal.Document, seal.Change) (*seal.Revision, error)) *cobra.Command {
	var change seal.Change
	var passwordFile string
	flags := command.Flags()
	flags.StringVar(&change.RequestID, "request-id", "", "makes the command safe to run again (default: a new one)")
	cli.Optional(flags, &change.ExpectedRevision, "expected-revision", "refuse unless the document is at this `number`", parseRevision)
	flags.StringVar(&change.BusinessKey, "business-key", "", "your own reference, for search and in events")
	cli.Value(flags, &change.Metadata, "metadata", "`JSON` to keep with the record, or @FILE", cli.ParseJSON)
	flags.StringVar(&passwordFile, "password-file", "", "a file with the PDF's password")
	return connected(command, func(ctx context.Context, r *remote, args []string) (err error) {
		if change.Password, err = readPasswordFile("password-file", passwordFile); err != nil {
			return err
		}
		change.RequestID = cmp.Or(change.RequestID, orbit.NewIdempotencyKey())
		made, err := send(ctx, r.Document(args[0]), change)
		if errors.Is(err, orbit.ErrOutcomeUnknown) || errors.Is(err, orbit.ErrUnavailable) || err != nil && ctx.Err() != nil {
			return fmt.Errorf("%w\nIt may yet be made. To try again safely, add --request-id %s", err, cli.Printable(change.RequestID))
		}
		return cli.Reply(r.json, made, err)
	})
}

func sealDocumentCommand() *cobra.Command {
	var request seal.Request
	var placement placementFlags
	command := &cobra.Command{
		Use: "seal ID", Short: "Seal a document, and wait until that is done", Args: cobra.ExactArgs(1),
		Example: `  orbit-seal documents seal contract-42 --identity acme --request-id party-a --page 3 --x 150 --y 240
  orbit-seal documents seal contract-42 --identity acme --keyword '甲方（盖章）' --edge right`,
	}
	flags := command.Flags()
	flags.StringVar(&request.Identity, "identity", "", `who signs (default "demo")`)
	placement.add(flags)
	flags.Lookup("invisible").Usage = "sign with no mark"
	flags.StringVar((*string)(&request.Level), "level", "", "B-B, B-T, B-LT or B-LTA (default: the node's)")
	flags.StringVar(&request.Certify, "certify", "", "as the first signer, allow only: no-changes, form-filling or annotations")
	flags.StringVar(&request.Reason, "reason", "", "why the document is signed")
	flags.StringVar(&request.Location, "location", "", "where it is signed")
	flags.StringVar(&request.Contact, "contact", "", "how to reach the signer")
	return changeCommand(command, func(ctx context.Context, document *seal.Document, change seal.Change) (*seal.Revision, error) {
		placements, err := placement.placements(flags, true)
		if err != nil {
			return nil, err
		}
		for _, at := range placements {
			request.Placements = append(request.Placements, seal.Placement{
				Page: at.Page, Pages: at.Pages, X: at.X, Y: at.Y, Width: at.Width, Field: at.Field,
				Keyword: (*seal.Keyword)(at.Keyword), Edge: (*seal.Edge)(at.Edge),
			})
		}
		request.Change = change
		return document.Seal(ctx, request)
	})
}

func timestampDocumentCommand() *cobra.Command {
	command := &cobra.Command{Use: "timestamp ID", Short: "Add a document timestamp, which renews the earlier ones", Args: cobra.ExactArgs(1)}
	return changeCommand(command, func(ctx context.Context, document *seal.Document, change seal.Change) (*seal.Revision, error) {
		return document.Timestamp(ctx, change)
	})
}
