package blob

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"time"
)

// missingPatience is how long a missing file is looked for. An NFS client can remember "not found"
// for a minute; callers who can wait that long repeat the call.
const missingPatience = 1500 * time.Millisecond

// directory is a store on a file system that several machines may share.
type directory struct {
	root string
	disk disk
}

func (d *directory) String() string { return d.root }

func (d *directory) path(name string) string { return filepath.Join(d.root, filepath.FromSlash(name)) }

func (d *directory) Put(_ context.Context, name string, content *io.SectionReader) error {
	if err := checkNames(name); err != nil {
		return err
	}
	target := d.path(name)
	if err := d.makeDir(filepath.Dir(target)); err != nil {
		return err
	}
	partial := target + "." + rand.Text() + ".part"
	file, err := d.disk.Create(partial)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(partial) }()
	_, err = io.Copy(file, fromStart(content))
	// NFS may report a failed write only at one of these.
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	// If NFS loses the reply to a rename, it sends it again and reports that the second one failed.
	if err := d.disk.Rename(partial, target); err != nil && !d.holds(target, content) {
		return err
	}
	return d.disk.SyncDir(filepath.Dir(target))
}

func fromStart(content *io.SectionReader) *io.SectionReader {
	return io.NewSectionReader(content, 0, content.Size())
}

func (d *directory) holds(target string, content *io.SectionReader) bool {
	file, err := d.disk.Open(target)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	stored, given := sha256.New(), sha256.New()
	_, errStored := io.Copy(stored, file)
	_, errGiven := io.Copy(given, fromStart(content))
	return errStored == nil && errGiven == nil && bytes.Equal(stored.Sum(nil), given.Sum(nil))
}

// makeDir is os.MkdirAll, with each new directory made durable in its parent.
func (d *directory) makeDir(dir string) error {
	err := os.Mkdir(dir, 0o770)
	if parent := filepath.Dir(dir); errors.Is(err, fs.ErrNotExist) && parent != dir {
		if err = d.makeDir(parent); err == nil {
			err = os.Mkdir(dir, 0o770)
		}
	}
	switch {
	case errors.Is(err, fs.ErrExist):
		return nil
	case err != nil:
		return err
	}
	return d.disk.SyncDir(filepath.Dir(dir))
}

func (d *directory) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	if err := checkNames(name); err != nil {
		return nil, err
	}
	for pause := 10 * time.Millisecond; ; pause *= 2 {
		file, err := d.disk.Open(d.path(name))
		if !errors.Is(err, fs.ErrNotExist) || 2*pause > missingPatience {
			return file, err
		}
		d.refresh(path.Dir(name))
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(pause):
		}
	}
}

// refresh opens a folder and those above it, from the top. That makes an NFS client ask the server
// whether they have changed, and forget what it did not find in them.
func (d *directory) refresh(folder string) {
	if folder != "." {
		d.refresh(path.Dir(folder))
	}
	if dir, err := d.disk.Open(d.path(folder)); err == nil {
		_ = dir.Close()
	}
}

func (d *directory) List(ctx context.Context, folder string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		err := fs.WalkDir(os.DirFS(d.root), folder, func(name string, entry fs.DirEntry, err error) error {
			switch {
			case errors.Is(err, fs.ErrNotExist):
				return nil
			case err != nil:
				return err
			case !entry.IsDir() && !yield(name, nil):
				return fs.SkipAll
			}
			return ctx.Err()
		})
		if err != nil {
			yield("", err)
		}
	}
}

func (d *directory) Move(_ context.Context, from, to string) error {
	if err := checkNames(from, to); err != nil {
		return err
	}
	source, target := d.path(from), d.path(to)
	if err := d.makeDir(filepath.Dir(target)); err != nil {
		return err
	}
	if err := d.disk.Rename(source, target); err != nil {
		_, errSource := os.Lstat(source)
		if _, errTarget := os.Lstat(target); errTarget != nil || !errors.Is(errSource, fs.ErrNotExist) {
			return err
		}
	}
	return d.disk.SyncDir(filepath.Dir(target))
}

func (d *directory) Delete(_ context.Context, name string) error {
	if err := checkNames(name); err != nil {
		return err
	}
	if err := os.Remove(d.path(name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
