package sealing

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/jsonx"
	"github.com/orbit-tasks/orbit/seal"
)

// document is a document's key state. It holds only what finds and checks objects, so that
// seal.MaxRevisions entries fit a key state whatever callers put in their requests.
type document struct {
	Name string `json:"name,omitzero"`
	// SHA256 is that of the whole newest revision.
	SHA256    string  `json:"sha256,omitzero"`
	Upload    string  `json:"upload,omitzero"`
	Revisions []entry `json:"revisions,omitempty"`
	// Deleted replaces all of the above.
	Deleted *entry `json:"deleted,omitzero"`
}

// entry is one revision in a key state.
type entry struct {
	Stem stem `json:"stem"`
	// Record is the digest of the record. Size and Sum are of the bytes that the revision adds.
	Record []byte `json:"record"`
	Size   int64  `json:"size,omitzero"`
	Sum    []byte `json:"sum,omitzero"`
	// Request is a digest of the request id.
	Request []byte `json:"request,omitzero"`
}

// record is the object beside a revision's bytes. The records are enough to rebuild the key state.
type record struct {
	seal.Revision
	App    string `json:"app"`
	Queue  string `json:"queue"`
	Parent stem   `json:"parent,omitzero"`
	// Name and Upload belong to revision 0.
	Name        string `json:"name,omitzero"`
	Upload      string `json:"upload,omitzero"`
	AddedSize   int64  `json:"added_size,omitzero"`
	AddedSHA256 string `json:"added_sha256,omitzero"`
	// Fingerprint tells a repeat of the request from other content under its id.
	Fingerprint string `json:"fingerprint,omitzero"`

	stem stem
	sum  []byte
}

func digest(data []byte) []byte {
	sum := sha256.Sum256(data)
	return sum[:]
}

func requestDigest(id string) []byte { return digest([]byte(id))[:15] }

func (d *document) exists() bool { return len(d.Revisions) > 0 }

func (d *document) newest() int { return len(d.Revisions) - 1 }

// head is the stem of the last change, or empty if there has been none.
func (d *document) head() stem {
	switch {
	case d.Deleted != nil:
		return d.Deleted.Stem
	case d.exists():
		return d.Revisions[d.newest()].Stem
	}
	return ""
}

func (d *document) sizeAt(revision int) (size int64) {
	for _, entry := range d.Revisions[:revision+1] {
		size += entry.Size
	}
	return size
}

// piece is the name of the object with the bytes that a revision adds.
func (d *document) piece(revision int) string {
	if revision == 0 {
		return d.Upload
	}
	return d.Revisions[revision].Stem.increment()
}

// objects is the names that the state refers to.
func (d *document) objects() map[string]bool {
	names := map[string]bool{}
	if d.Deleted != nil {
		names[d.Deleted.Stem.record()] = true
	}
	for revision, entry := range d.Revisions {
		names[entry.Stem.record()], names[d.piece(revision)] = true, true
	}
	return names
}

func (d *document) apply(r *record) {
	added := entry{Stem: r.stem, Record: r.sum, Size: r.AddedSize}
	added.Sum, _ = hex.DecodeString(r.AddedSHA256)
	switch r.Kind {
	case seal.TaskDelete:
		*d = document{Deleted: &added}
		return
	case seal.TaskUpload:
		d.Name, d.Upload = r.Name, r.Upload
	default:
		added.Request = requestDigest(r.RequestID)
	}
	d.SHA256, d.Revisions = r.SHA256, append(d.Revisions, added)
}

// usable says why there is no document to read or change.
func (d *document) usable(id string) error {
	switch {
	case d.Deleted != nil:
		return seal.CodeGone.Errorf("document %q was deleted, and its id is never used again", id)
	case !d.exists():
		return orbit.CodeNotFound.Errorf("there is no document %q; upload it first", id)
	}
	return nil
}

func (d *document) summary(id string) seal.Summary {
	return seal.Summary{ID: id, Name: d.Name, Revision: d.newest(), SHA256: d.SHA256, Size: d.sizeAt(d.newest())}
}

// choose returns the wanted revision, or the newest.
func (d *document) choose(wanted *int) (int, error) {
	switch {
	case wanted == nil:
		return d.newest(), nil
	case *wanted < 0:
		return 0, orbit.CodeInvalid.Errorf("revision is %d; the upload is 0, and each seal adds 1", *wanted)
	case *wanted > d.newest():
		return 0, orbit.CodeNotFound.Errorf("there is no revision %d; the newest is %d", *wanted, d.newest())
	}
	return *wanted, nil
}

func checkText(field, text string) error {
	if len(text) > orbit.MaxKeyBytes || !utf8.ValidString(text) {
		return orbit.CodeInvalid.Errorf("%s must be UTF-8 text of at most %d bytes; it has %d", field, orbit.MaxKeyBytes, len(text))
	}
	return nil
}

func checkID(id string) error {
	// A lone slash is the one text that net/http cannot route as a path segment.
	if id == "" || id == "/" || strings.HasPrefix(id, seal.ReservedPrefix) {
		return orbit.CodeInvalid.Errorf(`a document's id must not be empty, be "/" or start with %q`, seal.ReservedPrefix)
	}
	return checkText("a document's id", id)
}

// state reads a document's committed state, which is empty if there is none.
func (p *space) state(ctx context.Context, id string) (*document, error) {
	if err := checkID(id); err != nil {
		return nil, err
	}
	state, err := keyState[document](ctx, p, id)
	if state == nil && err == nil {
		return &document{}, nil
	}
	return state, err
}

// document is [space.state] for a document that must be there.
func (p *space) document(ctx context.Context, id string) (*document, error) {
	state, err := p.state(ctx, id)
	if err != nil {
		return nil, err
	}
	return state, state.usable(id)
}

// readRecord reads the record at a full name, with nothing to check it against.
func (p *space) readRecord(ctx context.Context, name string, at stem) (*record, error) {
	data, err := p.readObject(ctx, name)
	if err != nil {
		return nil, err
	}
	found := &record{stem: at, sum: digest(data)}
	if jsonx.Decode(data, found) != nil || found.Document == "" {
		return nil, damaged(name)
	}
	return found, nil
}

func (p *space) record(ctx context.Context, id string, of entry) (*record, error) {
	name := p.objectName(id, of.Stem.record())
	found, err := p.readRecord(ctx, name, of.Stem)
	if err == nil && !bytes.Equal(found.sum, of.Record) {
		return nil, damaged(name)
	}
	return found, err
}

// history reads the record of every revision.
func (p *space) history(ctx context.Context, id string, state *document) ([]seal.Revision, error) {
	revisions := make([]seal.Revision, len(state.Revisions))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelReads)
	for i, entry := range state.Revisions {
		group.Go(func() error {
			found, err := p.record(ctx, id, entry)
			if err == nil {
				revisions[i] = found.Revision
			}
			return err
		})
	}
	return revisions, group.Wait()
}

func (p *space) info(ctx context.Context, id string) (*seal.Info, error) {
	state, err := p.document(ctx, id)
	if err != nil {
		return nil, err
	}
	revisions, err := p.history(ctx, id, state)
	if err != nil {
		return nil, err
	}
	seals := slices.DeleteFunc(revisions, func(r seal.Revision) bool { return r.Kind != seal.TaskSeal })
	return &seal.Info{Summary: state.summary(id), Seals: seals}, nil
}

func (p *space) list(ctx context.Context, query seal.DocumentQuery) (*seal.DocumentPage, error) {
	for {
		page, err := p.queue.ListKeyStates(ctx, query.Prefix, query.Page)
		if err != nil {
			return nil, err
		}
		reply := &seal.DocumentPage{NextCursor: page.NextCursor}
		for _, stored := range page.KeyStates {
			if checkID(stored.Key) != nil {
				continue
			}
			state, err := decodeState[document](stored.Key, stored.Value)
			if err != nil {
				return nil, err
			}
			if state.exists() {
				reply.Documents = append(reply.Documents, state.summary(stored.Key))
			}
		}
		if query.Cursor = page.NextCursor; len(reply.Documents) > 0 || query.Cursor == "" {
			return reply, nil
		}
	}
}
