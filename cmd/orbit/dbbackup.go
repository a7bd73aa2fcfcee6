package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/cli"
	"github.com/orbit-tasks/orbit/internal/durable"
	"github.com/orbit-tasks/orbit/internal/store"
)

func backupCommand() *cobra.Command {
	var from source
	command := &cobra.Command{
		Use: "backup FILE", Short: "Write all apps to a file, while nodes keep running", Args: cobra.ExactArgs(1),
		Long: `Write all apps to a file, as they are at one moment, while nodes keep running. The file restores
into any of the databases. "-" is standard output. Keep it safe: it holds payloads and webhook secrets.

` + sourceHelp,
		Example: "  orbit db backup --db mysql://orbit:secret@db/orbit monday.orbit",
	}
	replace, json := command.Flags().Bool("force", false, "replace FILE if it exists"), jsonFlag(command.Flags())
	from.addFlags(command.Flags())
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		var contents store.Contents
		write := func(out io.Writer) (err error) {
			contents, err = takeBackup(command.Context(), &from, out)
			return err
		}
		report := os.Stdout
		if args[0] == "-" {
			report, err = os.Stderr, write(os.Stdout)
		} else if existing, _ := os.Lstat(args[0]); existing != nil && !existing.Mode().IsRegular() {
			return fmt.Errorf(`%s is not a plain file; give a file's name, or "-" for standard output`, args[0])
		} else if existing != nil && !*replace {
			return fmt.Errorf("%s exists; choose another name, or add --force", args[0])
		} else {
			err = durable.Replace(args[0], write)
		}
		if err != nil {
			return err
		}
		return printContents(report, "Backed up", contents, *json)
	}
	return command
}

func takeBackup(ctx context.Context, from *source, out io.Writer) (contents store.Contents, err error) {
	bar := cli.NewProgress(0)
	defer bar.Close()
	progress := func(sofar store.Contents) { bar.Show(sofar.Rows, countOf(sofar)) }
	err = from.use(ctx, func(db *store.Store) (err error) {
		contents, err = db.Backup(ctx, out, progress)
		return err
	}, func(client *orbit.Client) error {
		body, err := client.Backup(ctx)
		if err != nil {
			return err
		}
		defer func() { _ = body.Close() }()
		arriving, err := store.OpenArchive(io.TeeReader(body, out))
		if err == nil {
			err = arriving.Verify(ctx, progress)
			contents = arriving.Contents
		}
		if err != nil {
			return errors.Join(errors.New("the node's backup was not saved whole; try again"), err)
		}
		return nil
	})
	return contents, err
}

func restoreCommand() *cobra.Command {
	var location store.Location
	command := &cobra.Command{
		Use: "restore FILE", Short: "Load a backup into an empty database", Args: cobra.ExactArgs(1),
		Long: `Load a backup into an empty database of any kind: all of it or, after any failure, nothing.
"-" is standard input. Tokens stay as they were. Stop the old cluster before you start nodes on the new one.`,
		Example: "  orbit db restore --db postgres://orbit:secret@db/orbit monday.orbit",
	}
	changesDatabase(command, &location)
	return readingBackup(command, "Restored", func(ctx context.Context, from *store.Archive, progress func(store.Contents)) error {
		db, err := location.Open()
		if err != nil {
			return err
		}
		defer db.Close()
		return db.Restore(ctx, from, progress)
	})
}

func verifyCommand() *cobra.Command {
	command := &cobra.Command{Use: "verify FILE", Short: "Check that a backup is whole", Args: cobra.ExactArgs(1)}
	return readingBackup(command, "Verified", func(ctx context.Context, from *store.Archive, progress func(store.Contents)) error {
		return from.Verify(ctx, progress)
	})
}

// readingBackup gives a command a body that reads the backup named by its argument.
func readingBackup(command *cobra.Command, done string, read func(context.Context, *store.Archive, func(store.Contents)) error) *cobra.Command {
	json := jsonFlag(command.Flags())
	command.RunE = func(command *cobra.Command, args []string) error {
		file, err := cli.Open(args[0])
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		bar := cli.NewFileProgress(file)
		from, err := store.OpenArchive(bar)
		if err == nil {
			err = read(command.Context(), from, func(sofar store.Contents) { bar.Show(countOf(sofar)) })
		}
		if bar.Close(); err != nil {
			return err
		}
		return printContents(os.Stdout, done, from.Contents, *json)
	}
	return command
}

func countOf(contents store.Contents) string {
	return fmt.Sprintf("%d tasks in %d rows", contents.Tasks, contents.Rows)
}

func printContents(w io.Writer, done string, contents store.Contents, json bool) error {
	if json {
		return cli.JSON(w, contents)
	}
	_, err := fmt.Fprintf(w, "%s %s of cluster %s, as of %s.\n", done, countOf(contents), cli.Printable(contents.Cluster), timeCell(contents.TakenAt))
	return err
}
