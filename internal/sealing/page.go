package sealing

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/web"
	"github.com/orbit-tasks/orbit/pades"
	"github.com/orbit-tasks/orbit/seal"
)

//go:embed pages parts static zh.json
var pageFiles embed.FS

type visit = web.Visit[*caller]

// pageRoutes adds the pages for people. Every one needs the scope read, and changes need submit too.
func (s *Service) pageRoutes(mux *http.ServeMux) {
	site := web.New(mux, web.Config[*caller]{
		Name: "Orbit Seal", Files: pageFiles, Explain: s.explainCall, Status: status,
		Secret: func(context.Context) (string, error) { return s.home.marker.Key, nil },
		Authenticate: func(r *http.Request, token string) (*caller, error) {
			who, err := s.authenticate(r.Context(), token, "")
			if err == nil {
				err = who.Holds(orbit.ScopeRead)
			}
			return who, err
		},
	})
	site.Handle("GET /{$}", showDocuments)
	site.Handle("POST /upload", uploadFromPage)
	site.Handle("GET /document", showDocument)
	site.Handle("POST /unlock", unlockDocument)
	site.Handle("GET /preview", servePreview)
	site.Handle("GET /download", func(v *visit) error {
		revision, err := formRevision(v)
		if err != nil {
			return err
		}
		return v.Who.space.serveContent(v.Writer, v.Request, v.Form.Get("id"), revision)
	})
	site.Handle("POST /seal", sealFromPage)
	site.Handle("GET /progress", showProgress)
}

// CanSubmit tells a page whether to offer its forms.
func (c *caller) CanSubmit() bool { return c.Holds(orbit.ScopeSubmit) == nil }

func showDocuments(v *visit) error {
	query := seal.DocumentQuery{Prefix: v.Form.Get("prefix"), Limit: 50, Cursor: v.Form.Get("cursor")}
	page, err := v.Who.space.list(v.Context(), query)
	if err != nil {
		return err
	}
	return v.Render("documents", struct {
		*seal.DocumentPage
		Prefix string
	}{page, query.Prefix})
}

func uploadFromPage(v *visit) error {
	id, err := receiveForm(v)
	if err != nil {
		complain(v, err)
		return showDocuments(v)
	}
	return v.Redirect("/document?id="+url.QueryEscape(id), v.T("The document is stored."))
}

// receiveForm streams the form, in which the id comes before the file.
func receiveForm(v *visit) (id string, err error) {
	if err := v.Who.Holds(orbit.ScopeSubmit); err != nil {
		return "", err
	}
	noFile := orbit.CodeInvalid.Errorf("%s", v.T("Choose a PDF file to upload."))
	parts, err := v.MultipartReader()
	if err != nil {
		return "", noFile
	}
	for {
		part, err := parts.NextPart()
		switch {
		case err != nil:
			return "", noFile
		case part.FormName() == "id":
			typed, _ := io.ReadAll(io.LimitReader(part, 4*orbit.MaxKeyBytes)) // The next part reports a failure.
			id = strings.TrimSpace(string(typed))
		case part.FileName() != "":
			id = cmp.Or(id, part.FileName())
			_, err := v.Who.upload(v.Context(), id, part.FileName(), part)
			return id, err
		}
	}
}

// complain shows an error. The service's details are in English, so the usual ones get a sentence
// in the visitor's language first.
func complain(v *visit, err error) {
	if _, pending := errors.AsType[*underWay](err); !pending {
		if refusal := *explain(err); gist(&refusal) != "" {
			refusal.Detail = v.T(gist(&refusal)) + " — " + refusal.Detail
			err = &refusal
		}
	}
	v.Complain(err)
}

var gists = map[pades.Reason]web.Phrase{
	pades.NotPDF:              web.Phrase("This is not a PDF file"),
	pades.Truncated:           web.Phrase("The file is incomplete"),
	pades.WrongPassword:       web.Phrase("The password is wrong"),
	pades.OffPage:             web.Phrase("The seal does not fit on the page there"),
	pades.NoSuchPage:          web.Phrase("The document has no such page"),
	pades.KeywordNotFound:     web.Phrase("The text was not found"),
	pades.BrokenSignature:     web.Phrase("An earlier signature is broken"),
	pades.CertifiedNeedsField: web.Phrase("This certified file takes a seal only in an empty field"),
	pades.CertifiedNoChanges:  web.Phrase("The file allows no more seals"),
	pades.Locked:              web.Phrase("The file allows no more seals"),
	pades.PermissionsForbid:   web.Phrase("The file allows no more seals"),
	pades.UnsuitableIdentity:  web.Phrase("The identity's certificate cannot be used"),
	pades.CertificateRevoked:  web.Phrase("The identity's certificate cannot be used"),
}

func gist(refusal *orbit.Error) web.Phrase {
	switch refusal.Code {
	case seal.CodeRevisionConflict:
		return web.Phrase("The document has changed since you opened it, so it was not sealed")
	case orbit.CodeIdempotencyConflict:
		return web.Phrase("This id is already used for something else")
	}
	return gists[reasonOf(refusal)]
}
