package blob

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
)

// nfs is a disk with the faults of a network file system.
type nfs struct {
	realDisk
	// failAt is the step that finds the disk full: write, sync, close, rename or syncdir.
	failAt string
	// lostReply makes a rename succeed and report failure.
	lostReply bool
	// unseen is a file that stays "not found" until its directory is opened.
	unseen string
	steps  []string
}

func (n *nfs) step(name string) error {
	if n.steps = append(n.steps, name); name == n.failAt {
		return syscall.ENOSPC
	}
	return nil
}

type nfsFile struct {
	newFile
	disk *nfs
}

func (n *nfs) Create(path string) (newFile, error) {
	file, err := n.realDisk.Create(path)
	return nfsFile{file, n}, err
}

func (f nfsFile) Write(data []byte) (int, error) {
	if err := f.disk.step("write"); err != nil {
		written, _ := f.newFile.Write(data[:len(data)/2])
		return written, err
	}
	return f.newFile.Write(data)
}

func (f nfsFile) Sync() error { return f.disk.step("sync") }

func (f nfsFile) Close() error { return errors.Join(f.newFile.Close(), f.disk.step("close")) }

func (n *nfs) SyncDir(string) error { return n.step("syncdir") }

func (n *nfs) Rename(from, to string) error {
	if err := n.step("rename"); err != nil {
		return err
	}
	if err := os.Rename(from, to); err != nil || !n.lostReply {
		return err
	}
	return syscall.ENOENT
}

func (n *nfs) Open(path string) (io.ReadCloser, error) {
	switch path {
	case n.unseen:
		return nil, fs.ErrNotExist
	case filepath.Dir(n.unseen):
		n.unseen = ""
	}
	return os.Open(path)
}

func TestPutIsDurableInOrder(t *testing.T) {
	disk := &nfs{}
	if err := (&directory{t.TempDir(), disk}).Put(t.Context(), "a/b/1", text("one")); err != nil {
		t.Fatal(err)
	}
	if want := []string{"syncdir", "syncdir", "write", "sync", "close", "rename", "syncdir"}; !slices.Equal(disk.steps, want) {
		t.Errorf("steps %q, want %q", disk.steps, want)
	}
}

func TestFullDiskLeavesNothing(t *testing.T) {
	for _, step := range []string{"write", "sync", "close", "rename", "syncdir"} {
		store := &directory{t.TempDir(), &nfs{failAt: step}}
		if err := store.Put(t.Context(), "a/1", text("one")); !errors.Is(err, syscall.ENOSPC) {
			t.Errorf("full at %s: %v", step, err)
		}
		wantNames(t, store, "a")
	}
}

func TestRenameThatSucceedsButReportsFailure(t *testing.T) {
	store := &directory{t.TempDir(), &nfs{lostReply: true}}
	if err := errors.Join(store.Put(t.Context(), "a/1", text("one")), store.Move(t.Context(), "a/1", "a/2")); err != nil {
		t.Fatal(err)
	}
	wantNames(t, store, "a", "a/2")

	store.disk = &nfs{failAt: "rename"}
	if err := store.Put(t.Context(), "a/2", text("two")); err == nil {
		t.Error("another file of the same name and size was taken for the one written")
	}
}

func TestCachedNotFound(t *testing.T) {
	disk := &nfs{}
	store := &directory{t.TempDir(), disk}
	if err := store.Put(t.Context(), "a/1", text("one")); err != nil {
		t.Fatal(err)
	}
	disk.unseen = store.path("a/1")
	if got := read(t, store, "a/1"); got != "one" {
		t.Errorf("read %q", got)
	}
}
