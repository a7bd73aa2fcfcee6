package web

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/orbit-tasks/orbit"
)

// maxFormBytes lets the largest value that the API takes through, with every byte percent-encoded.
const maxFormBytes = 4 << 20

// Visit is one request for a page.
type Visit[U any] struct {
	*http.Request
	*Language
	Writer http.ResponseWriter
	Who    U

	site     *Site[U]
	signedIn bool
	csrf     string
	status   int
	problem  *Problem
}

// Problem is an error as a page shows it.
type Problem struct {
	Heading Phrase
	Detail  string
}

// Page is what a page's templates are given.
type Page[U any] struct {
	// Data is what the handler passed to Render.
	Data     any
	Who      U
	SignedIn bool
	CSRF     string
	// Name is the page's, and Site the site's.
	Name, Site string
	// URL is where a visitor gets this page again.
	URL         string
	Lang, Theme string
	Notice      string
	Problem     *Problem
}

// Render answers with pages/NAME.html.
func (v *Visit[U]) Render(name string, data any) error {
	page := Page[U]{
		Data: data, Who: v.Who, SignedIn: v.signedIn, CSRF: v.csrf, Name: name, Site: v.site.config.Name,
		URL: v.pageURL(), Lang: v.Tag, Theme: chooseTheme(v.Request), Problem: v.problem,
	}
	if noticed, _ := v.site.cookies.read(v.Request, noticeCookie); noticed != nil {
		page.Notice = noticed.Text
		v.site.cookies.remove(v.Writer, v.Request, noticeCookie)
	}
	templates := v.pages[name]
	if templates == nil {
		return fmt.Errorf("there is no page %q", name)
	}
	var body bytes.Buffer
	if err := templates.ExecuteTemplate(&body, "layout", page); err != nil {
		return err
	}
	v.Writer.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.Writer.WriteHeader(v.status)
	_, _ = body.WriteTo(v.Writer) // A visitor who has left cannot be told.
	return nil
}

// Complain puts an error at the top of the page that is rendered next, so that a form keeps its input.
func (v *Visit[U]) Complain(err error) {
	refusal := v.site.config.Explain(v.Request, err)
	v.status, v.problem = v.site.config.Status(refusal.Code), &Problem{heading(refusal.Code), refusal.Detail}
}

// Redirect sends the visitor to a path of the site. The page there shows notice, unless it is empty.
func (v *Visit[U]) Redirect(path, notice string) error {
	if notice != "" {
		if err := v.site.cookies.write(v.Writer, v.Request, noticeCookie, sealed{Text: notice}, time.Minute); err != nil {
			return err
		}
	}
	http.Redirect(v.Writer, v.Request, localPath(path), http.StatusSeeOther)
	return nil
}

func (v *Visit[U]) reading() bool { return v.Method == http.MethodGet || v.Method == http.MethodHead }

// pageURL is the request's own URL or, after a form was sent, that of the page with the form.
func (v *Visit[U]) pageURL() string {
	if v.reading() {
		return v.URL.RequestURI()
	}
	from, err := v.URL.Parse(v.Referer())
	if err != nil || v.Referer() == "" {
		return "/"
	}
	return localPath(from.RequestURI())
}

func (v *Visit[U]) readForm() error {
	if strings.HasPrefix(v.Header.Get("Content-Type"), "application/x-www-form-urlencoded") {
		v.Body = http.MaxBytesReader(v.Writer, v.Body, maxFormBytes)
	}
	err := v.ParseForm()
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return orbit.CodeTooLarge.Errorf("%s", v.T("The form is over the limit of %d bytes. Send less.", maxFormBytes))
	}
	if err != nil {
		return orbit.CodeInvalid.Errorf("%v", err)
	}
	return nil
}

// localPath returns path, or "/" if a browser could read it as an address on another site.
func localPath(path string) string {
	if !strings.HasPrefix(path, "/") || strings.HasPrefix(path, "//") || strings.ContainsFunc(path, func(r rune) bool { return r == '\\' || r < ' ' }) {
		return "/"
	}
	return path
}

func heading(code orbit.Code) Phrase {
	switch code {
	case orbit.CodeUnauthenticated:
		return Phrase("This token was not accepted")
	case orbit.CodeForbidden:
		return Phrase("This is not allowed")
	case orbit.CodeNotFound:
		return Phrase("Not found")
	case orbit.CodeWrongState, orbit.CodeIdempotencyConflict:
		return Phrase("Nothing was changed")
	case orbit.CodeQuotaExceeded:
		return Phrase("A quota is used up")
	case orbit.CodeUnavailable:
		return Phrase("The service is unavailable. Try again")
	case orbit.CodeOutcomeUnknown:
		return Phrase("The change may or may not be stored")
	default:
		return Phrase("Check what you entered")
	}
}
