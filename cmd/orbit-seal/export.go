package main

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/orbit-tasks/orbit/seal"
)

func exportCommand() *cobra.Command {
	var out transfer
	command := &cobra.Command{
		Use: "export DIR", Short: "Download documents into a folder tree", Args: cobra.ExactArgs(1),
		Long: `Download the newest revision of every document. Its path within DIR is its id, less the folders
of --prefix. Characters that a file system would refuse or act on become %XX.

To resume or update, run it again. It replaces a file only if that is an earlier revision.`,
	}
	out.addFlags(command.Flags(), "only the documents whose ids start with this")
	return connected(command, func(ctx context.Context, r *remote, args []string) error {
		var total int64
		for _, err := range r.Documents(ctx, out.prefix) {
			if total++; err != nil {
				return err
			}
		}
		folders, _ := path.Split(out.prefix)
		taken := exportNames{}
		return out.run(ctx, r, total, func(ctx context.Context) error {
			for document, err := range r.Documents(ctx, out.prefix) {
				if err != nil {
					return err
				}
				target := filepath.Join(args[0], filepath.FromSlash(taken.pathFor(strings.TrimPrefix(document.ID, folders))))
				out.start(document.ID, func() (outcome, error) { return exportOne(ctx, r.Document(document.ID), &document, target) })
			}
			return nil
		})
	})
}

// exportNames is the paths given out so far, as digests, since there may be millions.
type exportNames map[[16]byte]bool

var unsafeInName = regexp.MustCompile(`[\x00-\x1f\x7f\\:*?"<>|]|[. ]$`)

// pathFor returns a relative path that no earlier id has, even on a disk that ignores case.
func (taken exportNames) pathFor(id string) string {
	parts := strings.Split(id, "/")
	for i, part := range parts {
		parts[i] = unsafeInName.ReplaceAllStringFunc(part, func(char string) string { return fmt.Sprintf("%%%02X", char) })
		if !filepath.IsLocal(parts[i]) {
			parts[i] = "_" + parts[i]
		}
	}
	base, extension := strings.Join(parts, "/"), ".pdf"
	if strings.EqualFold(path.Ext(base), extension) {
		base, extension = base[:len(base)-len(extension)], path.Ext(base)
	}
	for name := base; ; name += fmt.Sprintf("~%.4x", sha256.Sum256([]byte(id))) {
		sum := sha256.Sum256([]byte(strings.ToLower(name)))
		if key := [16]byte(sum[:]); !taken[key] {
			taken[key] = true
			return name + extension
		}
	}
}

func exportOne(ctx context.Context, document *seal.Document, listed *seal.Summary, target string) (outcome, error) {
	existing, err := digestOfFile(target)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return refused, err
	case existing == listed.SHA256:
		return unchanged, nil
	default:
		if err := checkEarlierRevision(ctx, document, target, existing); err != nil {
			return refused, err
		}
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
		return refused, err
	}
	return copied, download(ctx, document, seal.Newest, target)
}

// checkEarlierRevision says why replacing a file would lose something: the document does not start with it.
func checkEarlierRevision(ctx context.Context, document *seal.Document, path, sum string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	newest, err := document.Download(ctx, seal.Newest)
	if err != nil {
		return err
	}
	defer func() { _ = newest.Close() }()
	start := sha256.New()
	if _, err := io.Copy(start, io.LimitReader(newest, info.Size())); err != nil {
		return err
	}
	if hex.EncodeToString(start.Sum(nil)) != sum {
		return fmt.Errorf("%s is there already, and is not an earlier revision; move it away", path)
	}
	return nil
}
