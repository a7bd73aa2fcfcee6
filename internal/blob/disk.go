package blob

import (
	"errors"
	"io"
	"os"
	"runtime"
	"syscall"
)

// disk is the calls whose results a network file system can get wrong.
type disk interface {
	Create(path string) (newFile, error)
	Open(path string) (io.ReadCloser, error)
	Rename(from, to string) error
	SyncDir(path string) error
}

type newFile interface {
	io.WriteCloser
	Sync() error
}

type realDisk struct{}

func (realDisk) Create(path string) (newFile, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o660)
}

func (realDisk) Open(path string) (io.ReadCloser, error) { return os.Open(path) }

func (realDisk) Rename(from, to string) error { return os.Rename(from, to) }

func (realDisk) SyncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	// Windows and SMB mounts cannot sync a directory.
	if err = dir.Sync(); runtime.GOOS == "windows" || errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		err = nil
	}
	return errors.Join(err, dir.Close())
}
