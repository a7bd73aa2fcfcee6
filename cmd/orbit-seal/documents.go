package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/orbit-tasks/orbit/internal/cli"
	"github.com/orbit-tasks/orbit/seal"
)

func documentsCommand() *cobra.Command {
	return commandGroup("documents", "Upload, seal and download documents through the service", listDocumentsCommand,
		uploadCommand(), sealDocumentCommand(), timestampDocumentCommand(), showDocumentCommand(), downloadCommand(), linkCommand(), evidenceCommand(), deleteDocumentCommand())
}

func listDocumentsCommand() *cobra.Command {
	var prefix string
	command := &cobra.Command{Use: "list", Short: "List documents by id", Args: cobra.NoArgs}
	command.Flags().StringVar(&prefix, "prefix", "", "only ids that start with this")
	return connected(command, func(ctx context.Context, r *remote, _ []string) error {
		// There may be millions, so rows are not held back to be aligned.
		const row = "%8v  %12v  %s\n"
		if !r.json {
			fmt.Printf(row, "REVISION", "SIZE", "ID")
		}
		for document, err := range r.Documents(ctx, prefix) {
			if err == nil && r.json {
				err = cli.JSON(os.Stdout, document)
			} else if err == nil {
				_, err = fmt.Printf(row, document.Revision, document.Size, cli.Printable(document.ID))
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func uploadCommand() *cobra.Command {
	command := &cobra.Command{Use: "upload ID FILE", Short: "Store a PDF as revision 0 of a document", Args: cobra.ExactArgs(2)}
	return connected(command, func(ctx context.Context, r *remote, args []string) error {
		info, err := uploadFile(ctx, r.Document(args[0]), validText(filepath.Base(args[1])), args[1])
		return printDocument(r, info, err)
	})
}

func uploadFile(ctx context.Context, document *seal.Document, name, path string) (*seal.Info, error) {
	file, size, err := openPDF(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return document.Upload(ctx, name, file, size)
}

func showDocumentCommand() *cobra.Command {
	command := &cobra.Command{Use: "show ID", Short: "Show a document and its seals", Args: cobra.ExactArgs(1)}
	return connected(command, func(ctx context.Context, r *remote, args []string) error {
		info, err := r.Document(args[0]).Info(ctx)
		return printDocument(r, info, err)
	})
}

func printDocument(r *remote, info *seal.Info, err error) error {
	if err != nil || r.json {
		return cli.Reply(r.json, info, err)
	}
	if err := cli.Fields(os.Stdout, info.Summary); err != nil || len(info.Seals) == 0 {
		return err
	}
	rows := [][]string{{}, {"REVISION", "TIME", "IDENTITY", "CREDENTIAL", "LEVEL", "REQUEST"}}
	for _, made := range info.Seals {
		rows = append(rows, []string{strconv.Itoa(made.Revision), made.Time.Format(time.RFC3339), made.Identity, made.Credential, string(made.Level), made.RequestID})
	}
	return cli.Table(os.Stdout, rows)
}

func parseRevision(text string) (int, error) {
	revision, err := strconv.Atoi(text)
	if err != nil || revision < 0 {
		return 0, errors.New("the upload is revision 0, and each seal adds 1")
	}
	return revision, nil
}

func downloadCommand() *cobra.Command {
	revision := seal.Newest
	command := &cobra.Command{Use: "download ID FILE", Short: "Save a revision to a file, or to standard output for -", Args: cobra.ExactArgs(2)}
	cli.Value(command.Flags(), &revision, "revision", "the revision's `number` (default: the newest)", parseRevision)
	return connected(command, func(ctx context.Context, r *remote, args []string) error {
		if args[1] != "-" {
			return download(ctx, r.Document(args[0]), revision, args[1])
		}
		file, err := r.Document(args[0]).Download(ctx, revision)
		if err != nil {
			return err
		}
		_, err = io.Copy(os.Stdout, file)
		return errors.Join(err, file.Close())
	})
}

func download(ctx context.Context, document *seal.Document, revision int, target string) error {
	file, err := document.Download(ctx, revision)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return saveAs(target, file)
}

func linkCommand() *cobra.Command {
	var wanted seal.LinkRequest
	command := &cobra.Command{Use: "link ID", Short: "Make a download link that needs no token, and expires", Args: cobra.ExactArgs(1)}
	cli.Value(command.Flags(), &wanted.ExpiresIn, "expires-in", "the `duration` for which it works; at most 720h (default 15m)", cli.ParseDuration)
	cli.Optional(command.Flags(), &wanted.Revision, "revision", "the revision's `number` (default: the newest at each download)", parseRevision)
	return connected(command, func(ctx context.Context, r *remote, args []string) error {
		link, err := r.Document(args[0]).Link(ctx, wanted)
		return cli.Reply(r.json, link, err)
	})
}

func evidenceCommand() *cobra.Command {
	var passwordFile string
	command := &cobra.Command{Use: "evidence ID", Short: "Verify every revision afresh; the exit status is 1 if one is not valid", Args: cobra.ExactArgs(1)}
	command.Flags().StringVar(&passwordFile, "password-file", "", "a file with the PDF's password")
	return connected(command, func(ctx context.Context, r *remote, args []string) error {
		password, err := readPasswordFile("password-file", passwordFile)
		if err != nil {
			return err
		}
		evidence, err := r.Document(args[0]).Evidence(ctx, password)
		if err != nil {
			return err
		}
		if r.json {
			err = cli.JSON(os.Stdout, evidence)
		} else {
			err = cli.Table(os.Stdout, evidenceRows(evidence))
		}
		if err == nil && !evidence.Valid {
			return errors.New("not every revision is valid")
		}
		return err
	})
}

func evidenceRows(evidence *seal.Evidence) [][]string {
	rows := [][]string{{"REVISION", "KIND", "TIME", "CREDENTIAL", "VALID", "SIGNER", "TRUSTED", "PROBLEM"}}
	for _, r := range evidence.Revisions {
		row := []string{strconv.Itoa(r.Revision.Revision), r.Kind, r.Time.Format(time.RFC3339), r.Credential, strconv.FormatBool(r.Valid)}
		if len(r.Signatures) == 0 {
			rows = append(rows, append(row, "", "", ""))
		}
		for _, signature := range r.Signatures {
			rows, row = append(rows, append(row, signature.Signer, strconv.FormatBool(signature.Trusted), signature.Problem)), make([]string, len(row))
		}
	}
	return rows
}

func deleteDocumentCommand() *cobra.Command {
	command := &cobra.Command{Use: "delete ID", Short: "Delete a document; its id is never used again", Args: cobra.ExactArgs(1)}
	return connected(command, func(ctx context.Context, r *remote, args []string) error { return r.Document(args[0]).Delete(ctx) })
}
