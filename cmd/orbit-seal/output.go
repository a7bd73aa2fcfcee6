package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/orbit-tasks/orbit/internal/cli"
	"github.com/orbit-tasks/orbit/pades"
)

type incrementMaker func(ctx context.Context, in io.ReaderAt, size int64) (*pades.Result, error)

// appendToCopy writes a file and an increment to another path, whole or not at all. The increment is
// made from the copy, so it fits even if the original changes meanwhile.
func appendToCopy(command *cobra.Command, from, to string, makeIncrement incrementMaker) (*pades.Result, error) {
	if target, err := filepath.EvalSymlinks(to); err == nil {
		to = target
	}
	mode := fs.FileMode(0o666)
	replaced, _ := os.Stat(to) // Any failure but absence recurs below.
	if replaced != nil && !replaced.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a file; give the path of the PDF to write", cli.Printable(to))
	}
	in, err := os.Open(from)
	if err != nil {
		return nil, err
	}
	defer func() { _ = in.Close() }()
	// A private contract stays private.
	if source, err := in.Stat(); err == nil && source.Mode().IsRegular() {
		mode = source.Mode().Perm()&mode | 0o600
	}
	if replaced != nil {
		mode &= replaced.Mode().Perm()
	}
	out, err := os.OpenFile(filepath.Join(filepath.Dir(to), ".seal-"+rand.Text()), os.O_RDWR|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return nil, fmt.Errorf("cannot write %s: %w", cli.Printable(to), errors.Unwrap(err))
	}
	defer func() { _, _ = out.Close(), os.Remove(out.Name()) }()
	size, err := io.Copy(out, in)
	if err != nil {
		return nil, fmt.Errorf("cannot copy %s: %w", cli.Printable(from), err)
	}
	result, err := makeIncrement(command.Context(), out, size)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", cli.Printable(from), err)
	}
	_, err = out.Write(result.Increment)
	if err = errors.Join(err, out.Sync(), out.Close()); err == nil {
		err = publishOutput(out.Name(), to, replaced)
	}
	if err == nil && result.Repaired {
		command.PrintErrln("The file's cross-reference was damaged, and has been repaired.")
	}
	return result, err
}

// publishOutput renames a finished file into place, unless another writer got there first.
func publishOutput(finished, to string, expected fs.FileInfo) error {
	directory, err := os.Open(filepath.Dir(to))
	if err != nil {
		return err
	}
	defer func() { _ = directory.Close() }() // This also unlocks it.
	lockDirectory(directory)
	if found, _ := os.Stat(to); found != nil && (expected == nil || !os.SameFile(found, expected) || found.Size() != expected.Size() || !found.ModTime().Equal(expected.ModTime())) {
		return fmt.Errorf("%s was written by something else meanwhile, and is left as it is; run the command again", cli.Printable(to))
	}
	if err := os.Rename(finished, to); err != nil {
		return err
	}
	_ = directory.Sync() // Not every file system can.
	return nil
}

// saveAs writes a file under a temporary name, so that a failure leaves nothing at the real one.
func saveAs(path string, content io.Reader) error {
	partial := filepath.Join(filepath.Dir(path), ".orbit-seal-"+rand.Text()+".part")
	file, err := os.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(partial) }()
	_, err = io.Copy(file, content)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(partial, path)
}
