// Package durable writes files that a crash leaves whole or absent.
package durable

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
)

// Replace puts what write produces at path, for the owner alone. If write fails, path stays as it was.
func Replace(path string, write func(io.Writer) error) error { return publish(path, write, os.Rename) }

// Create is Replace, but fails with os.ErrExist if the name is taken.
func Create(path string, write func(io.Writer) error) error { return publish(path, write, os.Link) }

func publish(path string, write func(io.Writer) error, name func(from, to string) error) error {
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+"-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	if err := errors.Join(write(file), file.Sync(), file.Close()); err != nil {
		return err
	}
	// Windows cannot sync a directory.
	if err := name(file.Name(), path); err != nil || runtime.GOOS == "windows" {
		return err
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
