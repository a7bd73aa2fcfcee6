package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/cli"
	"github.com/orbit-tasks/orbit/seal"
)

type importer struct {
	transfer
	client *seal.Client
	// names is the encoding of the file names that are not UTF-8.
	names encoding.Encoding
}

func importCommand() *cobra.Command {
	var in importer
	command := &cobra.Command{
		Use: "import DIR", Short: "Upload a folder tree of PDFs", Args: cobra.ExactArgs(1),
		Long: `Upload every .pdf file under DIR. A document's id is --prefix and then its path within DIR.

To resume, run it again: files that are already there are compared by digest and not sent.
What was refused is listed, and makes the exit status 1. Files with broken signatures are stored.`,
	}
	in.addFlags(command.Flags(), "text to put before each id, like archive/")
	cli.Value(command.Flags(), &in.names, "name-encoding", "the `encoding` of file names that are not UTF-8, like gb18030", htmlindex.Get)
	return connected(command, func(ctx context.Context, r *remote, args []string) error {
		root, err := filepath.EvalSymlinks(args[0])
		if err != nil {
			return err
		}
		if info, err := os.Stat(root); err != nil || !info.IsDir() {
			return fmt.Errorf("%s is not a directory; upload one file with orbit-seal documents upload", args[0])
		}
		var total int64
		_ = filepath.WalkDir(root, func(_ string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.IsDir() {
				total++
			}
			return ctx.Err()
		})
		in.client = r.Client
		return in.run(ctx, r, total, func(ctx context.Context) error {
			return filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
				if err == nil && entry.IsDir() {
					return nil
				}
				within, _ := filepath.Rel(root, file)
				in.start(filepath.ToSlash(within), func() (outcome, error) {
					if err != nil {
						return refused, err
					}
					return in.file(ctx, file, filepath.ToSlash(within))
				})
				return ctx.Err()
			})
		})
	})
}

func (in *importer) id(within string) (string, error) {
	parts := strings.Split(within, "/")
	for i, part := range parts {
		if utf8.ValidString(part) {
			continue
		}
		if in.names == nil {
			return "", errors.New("its name is not UTF-8; say what it is, as with --name-encoding gb18030")
		}
		var err error
		if parts[i], err = in.names.NewDecoder().String(part); err != nil || strings.ContainsRune(parts[i], utf8.RuneError) {
			return "", errors.New("its name is neither UTF-8 nor in --name-encoding")
		}
	}
	return in.prefix + strings.Join(parts, "/"), nil
}

func (in *importer) file(ctx context.Context, name, within string) (outcome, error) {
	info, err := os.Stat(name)
	switch {
	case err != nil:
		return refused, err
	case !info.Mode().IsRegular():
		return refused, errors.New("it is not a plain file, and links to folders are not followed")
	case !strings.EqualFold(path.Ext(within), ".pdf"):
		return skipped, errors.New("its name does not end in .pdf")
	}
	id, err := in.id(within)
	if err != nil {
		return refused, err
	}
	if info.Size() > seal.MaxDocumentBytes {
		return refused, fmt.Errorf("it is over the limit of %d MiB", seal.MaxDocumentBytes>>20)
	}
	// A token that cannot read just sends everything again.
	page, err := in.client.ListDocuments(ctx, seal.DocumentQuery{Prefix: id, Limit: 1})
	if errors.Is(err, orbit.ErrUnavailable) {
		return refused, err
	}
	if err == nil && len(page.Documents) > 0 && page.Documents[0].ID == id && hasDigest(name, &page.Documents[0]) {
		return unchanged, nil
	}
	stored, err := uploadFile(ctx, in.client.Document(id), path.Base(id), name)
	switch {
	case err != nil:
		return refused, err
	case stored.Duplicate:
		return unchanged, nil
	}
	return copied, nil
}

// hasDigest reports whether a file is a document's newest revision.
func hasDigest(path string, document *seal.Summary) bool {
	if info, err := os.Stat(path); err != nil || info.Size() != document.Size {
		return false
	}
	sum, err := digestOfFile(path)
	return err == nil && sum == document.SHA256
}
