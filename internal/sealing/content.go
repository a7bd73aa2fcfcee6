package sealing

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/orbit-tasks/orbit/internal/jsonx"
	"github.com/orbit-tasks/orbit/seal"
)

// parallelReads is how many of one document's objects are read at once.
const parallelReads = 8

func damaged(name string) error {
	return seal.CodeDamaged.Errorf("the stored object %s does not have the digest on record; restore it from a backup of the store", name)
}

func section(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}

// putJSON stores a value, and returns its digest.
func (p *space) putJSON(ctx context.Context, name string, value any) ([]byte, error) {
	data, err := jsonx.Encode(value)
	if err != nil {
		return nil, err
	}
	return digest(data), p.store.Put(ctx, name, section(data))
}

func (p *space) open(ctx context.Context, name string) (io.ReadCloser, error) {
	file, err := p.store.Open(ctx, name)
	if errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("the stored object %s is missing; if it stays so, run orbit-seal check (%w)", name, os.ErrNotExist)
	}
	return file, err
}

// readObject reads a record, a marker or an image.
func (p *space) readObject(ctx context.Context, name string) ([]byte, error) {
	file, err := p.open(ctx, name)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(file, seal.MaxImageBytes+1))
	return data, errors.Join(err, file.Close())
}

// copyObject copies an object, and then says whether it had the expected size and digest.
func (p *space) copyObject(ctx context.Context, to io.Writer, name string, size int64, sum []byte) error {
	file, err := p.open(ctx, name)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	hash := sha256.New()
	copied, err := io.Copy(io.MultiWriter(to, hash), io.LimitReader(file, size))
	if err != nil {
		return err
	}
	if extra, _ := io.CopyN(io.Discard, file, 1); extra > 0 || copied != size || !bytes.Equal(hash.Sum(nil), sum) {
		return damaged(name)
	}
	return nil
}

// spool is a private temporary file. What was checked on its way in cannot change while it is used.
type spool struct {
	*io.SectionReader
	file *os.File
}

func newSpool() (*spool, error) {
	file, err := os.CreateTemp("", "orbit-seal-*")
	if err != nil {
		return nil, err
	}
	// With no name it cannot outlive a crash. Windows refuses this, so Close removes it too.
	_ = os.Remove(file.Name())
	return &spool{file: file}, nil
}

func (s *spool) Close() {
	_ = s.file.Close()
	_ = os.Remove(s.file.Name())
}

// assemble joins the objects of a revision, and returns the file only if every one is whole.
func (p *space) assemble(ctx context.Context, id string, state *document, revision int) (*spool, error) {
	joined, err := newSpool()
	if err != nil {
		return nil, err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelReads)
	var size int64
	for i, entry := range state.Revisions[:revision+1] {
		to := io.NewOffsetWriter(joined.file, size)
		group.Go(func() error { return p.copyObject(ctx, to, p.objectName(id, state.piece(i)), entry.Size, entry.Sum) })
		size += entry.Size
	}
	if err := group.Wait(); err != nil {
		joined.Close()
		return nil, err
	}
	joined.SectionReader = io.NewSectionReader(joined.file, 0, size)
	return joined, nil
}

// verifyStored reads every object of a document, and checks each revision against its record.
func (p *space) verifyStored(ctx context.Context, id string, state *document) ([]seal.Revision, error) {
	revisions, err := p.history(ctx, id, state)
	if err != nil {
		return nil, err
	}
	whole := sha256.New()
	for i, entry := range state.Revisions {
		if err := p.copyObject(ctx, whole, p.objectName(id, state.piece(i)), entry.Size, entry.Sum); err != nil {
			return nil, err
		}
		if hex.EncodeToString(whole.Sum(nil)) != revisions[i].SHA256 {
			return nil, seal.CodeDamaged.Errorf("the objects of revision %d do not add up to the digest in its record", i)
		}
	}
	return revisions, nil
}
