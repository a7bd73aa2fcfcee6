package seal

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/orbit-tasks/orbit"
)

// Newest stands for whichever revision is the newest.
const Newest = -1

// Download opens a revision. Reading it to the end checks its digest: a file that differs ends
// with an error in place of io.EOF.
func (d *Document) Download(ctx context.Context, revision int) (file io.ReadCloser, err error) {
	var query struct {
		Revision *int `json:"revision,omitzero,string"`
	}
	if revision != Newest {
		query.Revision = &revision
	}
	err = d.client.repeat(ctx, request{method: http.MethodGet, path: d.path + "/content", query: query}, func(response *http.Response) *orbit.Error {
		// A proxy may have weakened the tag.
		file = &checkedBody{response.Body, sha256.New(), strings.Trim(response.Header.Get("ETag"), `W/"`)}
		return nil
	})
	return file, err
}

type checkedBody struct {
	io.ReadCloser
	digest hash.Hash
	want   string
}

func (b *checkedBody) Read(data []byte) (int, error) {
	count, err := b.ReadCloser.Read(data)
	b.digest.Write(data[:count])
	if errors.Is(err, io.EOF) && hex.EncodeToString(b.digest.Sum(nil)) != b.want {
		err = CodeDamaged.Errorf("the download does not have the digest in its ETag, %q; something on the way changed it", b.want)
	}
	return count, err
}

// LinkRequest asks for a download link.
type LinkRequest struct {
	ExpiresIn orbit.Duration `json:"expires_in,omitzero" doc:"15m by default; 1s to 720h."`
	Revision  *int           `json:"revision,omitzero" doc:"By default, the newest at the time of each download."`
}

// Link lets whoever has it download one document, with no token, until it expires.
type Link struct {
	URL       string    `json:"url"`
	ExpiresAt time.Time `json:"expires_at"`
}

// Link makes a download link for an end customer.
func (d *Document) Link(ctx context.Context, wanted LinkRequest) (*Link, error) {
	return d.client.send[Link](ctx, request{method: http.MethodPost, path: d.path + "/links", body: wanted})
}
