package seal

import (
	"context"
	"encoding/json"
	"io"
	"iter"
	"net/http"
	"time"

	"github.com/orbit-tasks/orbit"
)

// The types of the service's tasks, for a subscription to choose from. The serial key is the
// document's id, and the result is a [Revision].
const (
	TaskUpload    = "upload"
	TaskSeal      = "seal"
	TaskTimestamp = "timestamp"
	TaskDelete    = "delete"
)

// Revision is the record of one change to a document. The upload is revision 0.
type Revision struct {
	Document       string    `json:"document"`
	Revision       int       `json:"revision"`
	Kind           string    `json:"kind" enum:"upload,seal,timestamp,delete"`
	SHA256         string    `json:"sha256" doc:"Of the whole file at this revision."`
	Size           int64     `json:"size"`
	PreviousSHA256 string    `json:"previous_sha256,omitzero"`
	Repaired       bool      `json:"repaired,omitzero" doc:"The upload was damaged, and this revision also mends it."`
	Time           time.Time `json:"time" doc:"On the database's clock."`
	Credential     string    `json:"credential" doc:"Who asked for it."`
	TaskID         string    `json:"task_id"`

	RequestID         string          `json:"request_id,omitzero"`
	Identity          string          `json:"identity,omitzero"`
	Subject           string          `json:"subject,omitzero" doc:"Of the certificate."`
	CertificateSHA256 string          `json:"certificate_sha256,omitzero"`
	Field             string          `json:"field,omitzero" doc:"The signature's field in the PDF."`
	Level             Level           `json:"level,omitzero"`
	BusinessKey       string          `json:"business_key,omitzero"`
	Metadata          json.RawMessage `json:"metadata,omitzero"`

	Duplicate bool `json:"duplicate,omitzero" doc:"An earlier request made this revision."`
}

// Summary is a document at its newest revision.
type Summary struct {
	ID       string `json:"id"`
	Name     string `json:"name" doc:"The name of the uploaded file."`
	Revision int    `json:"revision"`
	SHA256   string `json:"sha256"`
	Size     int64  `json:"size"`
}

// Info is a document with its seals, oldest first.
type Info struct {
	Summary
	Seals     []Revision `json:"seals"`
	Duplicate bool       `json:"duplicate,omitzero" doc:"In the reply to an upload: the document was already there."`
}

// Pending is the reply while a task is under way. Repeat the call to keep waiting.
type Pending struct {
	TaskID string      `json:"task_id"`
	State  orbit.State `json:"state"`
	Error  string      `json:"error,omitzero" doc:"Why its last attempt failed."`
}

// DocumentQuery is one page of the documents whose ids start with a prefix.
type DocumentQuery struct {
	Prefix string `json:"prefix,omitzero"`
	orbit.Page
}

// DocumentPage is a page of documents, by id. The listing is over when NextCursor is empty.
type DocumentPage struct {
	Documents  []Summary `json:"documents"`
	NextCursor string    `json:"next_cursor"`
}

// Document is a handle on one document.
type Document struct {
	client *Client
	path   string
}

// Document returns the handle on a document. An id is any text of up to 255 bytes.
func (c *Client) Document(id string) *Document {
	return &Document{client: c, path: "/v1/documents/" + segment(id)}
}

// Upload stores a PDF as revision 0. It returns [orbit.ErrIdempotencyConflict] if the id has other bytes.
func (d *Document) Upload(ctx context.Context, name string, pdf io.ReaderAt, size int64) (*Info, error) {
	query := struct {
		Name string `json:"name,omitzero"`
	}{name}
	return d.client.send[Info](ctx, request{method: http.MethodPut, path: d.path, query: query, file: io.NewSectionReader(pdf, 0, size)})
}

// Info returns the document's newest revision and its seals.
func (d *Document) Info(ctx context.Context) (*Info, error) {
	return d.client.send[Info](ctx, request{method: http.MethodGet, path: d.path})
}

// Delete deletes the document. Its id is never used again.
func (d *Document) Delete(ctx context.Context) error {
	_, err := d.client.send[struct{}](ctx, request{method: http.MethodDelete, path: d.path})
	return err
}

// ListDocuments returns one page of documents.
func (c *Client) ListDocuments(ctx context.Context, query DocumentQuery) (*DocumentPage, error) {
	return c.send[DocumentPage](ctx, request{method: http.MethodGet, path: "/v1/documents", query: query})
}

// Documents yields every document whose id starts with prefix. It stops after an error.
func (c *Client) Documents(ctx context.Context, prefix string) iter.Seq2[Summary, error] {
	return func(yield func(Summary, error) bool) {
		for query := (DocumentQuery{Prefix: prefix, Limit: orbit.MaxBatchItems}); ; {
			page, err := c.ListDocuments(ctx, query)
			if err != nil {
				yield(Summary{}, err)
				return
			}
			for _, document := range page.Documents {
				if !yield(document, nil) {
					return
				}
			}
			if query.Cursor = page.NextCursor; query.Cursor == "" {
				return
			}
		}
	}
}
