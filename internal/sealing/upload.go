package sealing

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/pades"
	"github.com/orbit-tasks/orbit/seal"
)

// staged is the payload of an upload: an object that the front has put in the document's folder.
type staged struct {
	Object string `json:"object"`
	Name   string `json:"name,omitzero"`
	Size   int64  `json:"size"`
	Sum    []byte `json:"sum"`
}

var errTooLarge = orbit.CodeTooLarge.Errorf("the file is over the limit of %d MiB", seal.MaxDocumentBytes>>20)

// receive spools a file, and returns it with its digest.
func receive(body io.Reader) (*spool, []byte, error) {
	file, err := newSpool()
	if err != nil {
		return nil, nil, err
	}
	hash := sha256.New()
	size, err := io.Copy(io.MultiWriter(file.file, hash), io.LimitReader(body, seal.MaxDocumentBytes+1))
	if _, local := errors.AsType[*fs.PathError](err); err != nil && !local {
		err = orbit.CodeUnavailable.Errorf("the file did not arrive whole, and nothing was stored; try again")
	}
	if size > seal.MaxDocumentBytes {
		err = errTooLarge
	}
	if err != nil {
		file.Close()
		return nil, nil, err
	}
	file.SectionReader = io.NewSectionReader(file.file, 0, size)
	return file, hash.Sum(nil), nil
}

// checkPDF lets through a PDF that can be kept, even if it cannot be sealed.
func checkPDF(ctx context.Context, file *spool) error {
	_, err := pades.Inspect(ctx, file, file.Size(), "")
	if refusal, ok := errors.AsType[*pades.Refusal](err); ok && (refusal.Reason == pades.CertificateEncrypted || refusal.Reason == pades.UnsupportedEncryption) {
		return nil
	}
	return err
}

// uploaded returns revision 0 if the document already has these bytes, and nil if it is yet to be made.
func (p *space) uploaded(ctx context.Context, id string, state *document, sum []byte) (*seal.Revision, error) {
	switch {
	case state.Deleted != nil:
		return nil, state.usable(id)
	case !state.exists():
		return nil, nil
	case !bytes.Equal(state.Revisions[0].Sum, sum):
		return nil, orbit.CodeIdempotencyConflict.Errorf("document %q was uploaded with other bytes; use a new id for a new document", id)
	}
	found, err := p.again(ctx, id, state.Revisions[0])
	if err != nil {
		return nil, err
	}
	return &found.Revision, nil
}

// upload returns revision 0 of the document that has the body's bytes.
func (c *caller) upload(ctx context.Context, id, name string, body io.Reader) (*seal.Revision, error) {
	if err := cmp.Or(checkID(id), checkText("name", name)); err != nil {
		return nil, err
	}
	file, sum, err := receive(body)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	p := c.space
	state, err := p.state(ctx, id)
	if err != nil {
		return nil, err
	}
	if first, err := p.uploaded(ctx, id, state, sum); first != nil || err != nil {
		return first, err
	}
	if err := checkPDF(ctx, file); err != nil {
		return nil, err
	}
	if err := p.confirmStore(ctx); err != nil {
		return nil, err
	}
	payload := staged{Object: newUploadName(), Name: name, Size: file.Size(), Sum: sum}
	if err := p.store.Put(ctx, p.objectName(id, payload.Object), file.SectionReader); err != nil {
		return nil, err
	}
	return p.perform[seal.Revision](ctx, c.queue, seal.TaskUpload, id, payload)
}

func (c *change) upload(ctx context.Context, payload *staged) (*seal.Revision, error) {
	if first, err := c.uploaded(ctx, c.id, &c.now, payload.Sum); first != nil || err != nil {
		return first, err
	}
	if payload.Object == "" || uploadPattern.FindString(payload.Object) != payload.Object || checkText("name", payload.Name) != nil {
		return nil, orbit.CodeInvalid.Errorf("the payload does not name an upload; send the file to orbit-seal")
	}
	if err := c.copyObject(ctx, io.Discard, c.objectName(c.id, payload.Object), payload.Size, payload.Sum); err != nil {
		return nil, err
	}
	sum := hex.EncodeToString(payload.Sum)
	return c.commit(ctx, &record{
		SHA256: sum, Size: payload.Size, Credential: c.Task.SubmittedBy,
		Name: payload.Name, Upload: payload.Object, AddedSize: payload.Size, AddedSHA256: sum,
	}, nil)
}
