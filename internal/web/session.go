package web

import (
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/orbit-tasks/orbit"
)

const sessionLife = 12 * time.Hour

// admit finds who is visiting. If nobody is, it sends them to sign in or says why it cannot tell.
func (s *Site[U]) admit(v *Visit[U]) (bool, error) {
	session, err := s.cookies.read(v.Request, sessionCookie)
	if err != nil {
		return false, err
	}
	if session != nil {
		v.Who, err = s.config.Authenticate(v.Request, session.Text)
	}
	if session == nil || errors.Is(err, orbit.ErrUnauthenticated) {
		return false, v.Redirect("/sign-in?next="+url.QueryEscape(v.pageURL()), "")
	}
	if err != nil {
		return false, err
	}
	v.signedIn, v.csrf = true, session.CSRF
	if !v.reading() && subtle.ConstantTimeCompare([]byte(v.Form.Get("csrf")), []byte(session.CSRF)) != 1 {
		return false, v.forged()
	}
	return true, nil
}

func (v *Visit[U]) forged() error {
	return orbit.CodeForbidden.Errorf("%s", v.T("The form came from another site or an earlier session. Reload the page and try again."))
}

func (s *Site[U]) askForToken(v *Visit[U]) error {
	return v.Render("sign-in", localPath(v.Form.Get("next")))
}

func (s *Site[U]) signIn(v *Visit[U]) error {
	token := strings.TrimSpace(v.PostForm.Get("token"))
	_, err := s.config.Authenticate(v.Request, token)
	if errors.Is(err, orbit.ErrUnauthenticated) {
		err = orbit.CodeUnauthenticated.Errorf("%s", v.T("Check that it was copied whole, and that it has not expired or been revoked."))
	}
	if err == nil {
		err = s.cookies.write(v.Writer, v.Request, sessionCookie, sealed{Text: token, CSRF: rand.Text()}, sessionLife)
	}
	if err != nil {
		v.Complain(err)
		return s.askForToken(v)
	}
	return v.Redirect(v.Form.Get("next"), "")
}

func (s *Site[U]) signOut(v *Visit[U]) error {
	s.cookies.remove(v.Writer, v.Request, sessionCookie)
	return v.Redirect("/sign-in", "")
}
