package sealing

import (
	"cmp"
	"context"
	"crypto/hmac"
	"encoding/base64"
	"errors"
	"mime"
	"net/http"
	"path"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/jsonx"
	"github.com/orbit-tasks/orbit/internal/rest"
	"github.com/orbit-tasks/orbit/seal"
)

const (
	defaultLinkLife = 15 * time.Minute
	longestLinkLife = 720 * time.Hour
)

type contentQuery struct {
	Revision *int `json:"revision,omitzero,string" doc:"The newest by default."`
}

func (s *Service) downloadRoutes(m *mux) {
	m.Raw(rest.Route{
		Pattern: "GET /v1/documents/{id}/content", Summary: "Download a revision", Scope: orbit.ScopeRead,
		Query: reflect.TypeFor[contentQuery](), Reply: reflect.TypeFor[[]byte](),
	}, func(c *call) error {
		var query contentQuery
		if err := rest.ReadQuery(c.Request, &query); err != nil {
			return err
		}
		return c.Who.space.serveContent(c.Writer, c.Request, c.PathValue("id"), query.Revision)
	})
	m.JSON(rest.Route{Pattern: "POST /v1/documents/{id}/links", Summary: "Make a download link", Scope: orbit.ScopeRead, Status: http.StatusCreated},
		func(c *call, wanted seal.LinkRequest) (*seal.Link, error) {
			origin := "http://" + c.Host
			if c.TLS != nil {
				origin = "https://" + c.Host
			}
			return c.Who.space.link(c.Context(), cmp.Or(s.config.PublicURL, origin), c.PathValue("id"), wanted)
		})
	m.Raw(rest.Route{Pattern: "GET /v1/links/{link}", Summary: "Download by a link", Public: true, Reply: reflect.TypeFor[[]byte]()}, func(c *call) error {
		err := s.serveLink(c.Writer, c.Request, c.PathValue("link"))
		if err == nil {
			return nil
		}
		if code := explain(err).Code; status(code) >= http.StatusInternalServerError {
			s.log.Error("a download by link failed", "error", err)
			return code.Errorf("the document cannot be read just now; the service's log has the cause")
		}
		return err
	})
}

// serveContent sends a revision, or a range of it. Nothing is sent until all of it has been checked.
func (p *space) serveContent(w http.ResponseWriter, r *http.Request, id string, wanted *int) error {
	ctx := r.Context()
	state, revision, err := p.revision(ctx, id, wanted)
	if err != nil {
		return err
	}
	found, err := p.record(ctx, id, state.Revisions[revision])
	if err != nil {
		return err
	}
	file, err := p.assemble(ctx, id, state, revision)
	if err != nil {
		return err
	}
	defer file.Close()
	header := w.Header()
	header.Set("Content-Type", "application/pdf")
	header.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": fileName(cmp.Or(state.Name, id))}))
	header.Set("X-Content-Type-Options", "nosniff")
	// A cache that did not ask again could hand out a file without its latest seal.
	header.Set("Cache-Control", "private, no-cache")
	header.Set("ETag", `"`+found.SHA256+`"`)
	header.Set("Orbit-Revision", strconv.Itoa(revision))
	http.ServeContent(w, r, "", time.Time{}, file.SectionReader)
	return nil
}

func fileName(name string) string {
	if name = path.Base(strings.ReplaceAll(name, `\`, "/")); !strings.EqualFold(path.Ext(name), ".pdf") {
		return name + ".pdf"
	}
	return name
}

// grant is what a link allows. A link is a grant and its signature, and is stored nowhere.
type grant struct {
	App      string `json:"a"`
	Document string `json:"d"`
	Revision *int   `json:"r,omitzero"`
	Expires  int64  `json:"e"`
}

var linkText = base64.RawURLEncoding

func (p *space) signLink(payload string) string {
	return linkText.EncodeToString(mac([]byte(p.marker.Key), []byte(payload)))
}

func (p *space) link(ctx context.Context, origin, id string, wanted seal.LinkRequest) (*seal.Link, error) {
	life := cmp.Or(time.Duration(wanted.ExpiresIn), defaultLinkLife)
	if life < time.Second || life > longestLinkLife {
		return nil, orbit.CodeInvalid.Errorf(`expires_in is %s; it must be from 1s to 720h, like "15m"`, wanted.ExpiresIn)
	}
	if _, _, err := p.revision(ctx, id, wanted.Revision); err != nil {
		return nil, err
	}
	expires := time.Now().Add(life).UTC().Truncate(time.Millisecond)
	data, err := jsonx.Encode(grant{App: p.app, Document: id, Revision: wanted.Revision, Expires: expires.UnixMilli()})
	payload := linkText.EncodeToString(data)
	return &seal.Link{URL: strings.TrimRight(origin, "/") + "/v1/links/" + payload + "." + p.signLink(payload), ExpiresAt: expires}, err
}

func (s *Service) serveLink(w http.ResponseWriter, r *http.Request, link string) error {
	invalid := orbit.CodeForbidden.Errorf("the link is not valid; check that it was copied whole")
	payload, signature, _ := strings.Cut(link, ".")
	var granted grant
	if data, err := linkText.DecodeString(payload); err != nil || jsonx.Decode(data, &granted) != nil {
		return invalid
	}
	p, err := s.spaceInUse(r.Context(), granted.App)
	switch {
	case errors.Is(err, orbit.ErrUnavailable):
		return err
	case p == nil || !hmac.Equal([]byte(signature), []byte(p.signLink(payload))):
		return invalid
	case time.Now().UnixMilli() > granted.Expires:
		return seal.CodeGone.Errorf("the link has expired; ask for a new one")
	}
	w.Header().Set("Referrer-Policy", "no-referrer")
	return p.serveContent(w, r, granted.Document, granted.Revision)
}
