// Package web is what Orbit's web pages share: the layout and stylesheet, two languages, sign-in
// by token, and protection against forged requests and injected content.
package web

import (
	"context"
	"embed"
	"html/template"
	"io/fs"
	"net/http"
	"strings"

	"github.com/orbit-tasks/orbit"
)

//go:embed pages parts static zh.json
var shared embed.FS

// contentPolicy allows the site's own files alone: no inline script or style, and no framing.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'self'; frame-ancestors 'none'"

// Config describes a site whose signed-in visitors are of type U.
type Config[U any] struct {
	// Name is shown in the layout, and keeps the sessions of two sites on one host apart.
	Name string
	// Files holds pages/NAME.html, each defining "title" and "main"; parts/*.html, which every page
	// sees and which may define "head", "nav", "account" and "token-help"; static/*; and zh.json.
	Files fs.FS
	// Funcs, if it is set, adds template functions.
	Funcs func(*Language) template.FuncMap
	// Secret returns what cookies are encrypted with. It must be random and the same on every node.
	Secret func(context.Context) (string, error)
	// Authenticate finds who a token stands for, on every request. orbit.ErrUnauthenticated ends the session.
	Authenticate func(r *http.Request, token string) (U, error)
	// Explain turns any error into one that a visitor may see.
	Explain func(*http.Request, error) *orbit.Error
	// Status, if it is set, replaces orbit.Code.Status.
	Status func(orbit.Code) int
}

// Site is a set of pages behind a sign-in.
type Site[U any] struct {
	config    Config[U]
	mux       *http.ServeMux
	languages []*Language
	cookies   *jar
	origins   http.CrossOriginProtection
}

// New adds /sign-in, /sign-out, /preferences and /static/ to mux. It panics if the files are faulty.
func New[U any](mux *http.ServeMux, config Config[U]) *Site[U] {
	if config.Status == nil {
		config.Status = orbit.Code.Status
	}
	s := &Site[U]{config: config, mux: mux}
	s.cookies = &jar{prefix: strings.ToLower(strings.ReplaceAll(config.Name, " ", "-")), secret: config.Secret}
	s.languages = loadLanguages(config.Funcs, serveStatic(mux, shared, config.Files), shared, config.Files)
	s.handleOpen("GET /sign-in", s.askForToken)
	s.handleOpen("POST /sign-in", s.signIn)
	s.handleOpen("POST /sign-out", s.signOut)
	s.handleOpen("POST /preferences", savePreferences)
	return s
}

// Handle adds a route for signed-in visitors. An error becomes a page that explains it.
//
// Any method but GET and HEAD needs the session's CSRF token: in the field that the template "csrf"
// writes or, if the body is no plain form, in the query as "csrf". Such a body is left unread.
func (s *Site[U]) Handle(pattern string, handle func(*Visit[U]) error) {
	s.handleOpen(pattern, func(v *Visit[U]) error {
		if admitted, err := s.admit(v); !admitted {
			return err
		}
		return handle(v)
	})
}

func (s *Site[U]) handleOpen(pattern string, handle func(*Visit[U]) error) {
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		v := &Visit[U]{Request: r, Writer: w, Language: chooseLanguage(r, s.languages), site: s, status: http.StatusOK}
		err := v.readForm()
		if err == nil && s.origins.Check(r) != nil {
			err = v.forged()
		}
		if err == nil {
			err = handle(v)
		}
		if err == nil {
			return
		}
		if v.Complain(err); v.Render("error", struct{}{}) != nil {
			http.Error(w, v.problem.Detail, v.status)
		}
	})
}
