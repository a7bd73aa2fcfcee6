package sealing

import (
	"crypto/sha256"
	"encoding/hex"

	"github.com/orbit-tasks/orbit"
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
