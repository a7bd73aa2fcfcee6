package console

import (
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/orbit-tasks/orbit"
)

// expiresSoon is how long before its end a credential needs attention.
const expiresSoon = 7 * 24 * time.Hour

type credentialRow struct{ orbit.Credential }

// Expired reports whether the credential has stopped working.
func (c credentialRow) Expired() bool { return !c.ExpiresAt.IsZero() && time.Now().After(c.ExpiresAt) }

// Expiring reports whether it soon will.
func (c credentialRow) Expiring() bool {
	return !c.ExpiresAt.IsZero() && !c.Expired() && time.Until(c.ExpiresAt) < expiresSoon
}

// Overlapping reports whether a token from before a rotation still works.
func (c credentialRow) Overlapping() bool { return time.Now().Before(c.OverlapEndsAt) }

type credentialsPage struct {
	Credentials []credentialRow
	// Sent is the form for a new credential, if it has come back with an error.
	Sent url.Values
}

// Ticked reports whether that form had a scope ticked.
func (p credentialsPage) Ticked(scope orbit.Scope) bool {
	return slices.Contains(p.Sent["scope"], string(scope))
}

func (c *Console) credentials(v *visit) error {
	list, err := c.service.Credentials(v.Context(), v.Who.Caller, v.Who.App)
	if err != nil {
		return err
	}
	var page credentialsPage
	if v.PostForm.Get("action") == "create" {
		page.Sent = v.PostForm
	}
	for _, credential := range list.Credentials {
		page.Credentials = append(page.Credentials, credentialRow{credential})
	}
	return v.Render("credentials", page)
}

func (c *Console) actOnCredential(v *visit) error {
	f, ctx, who := &form{visit: v}, v.Context(), v.Who.Caller
	name, expiry := f.text("name"), orbit.Expiry{ExpiresIn: orZero(f.duration("expires_in"))}
	rotation := orbit.CredentialRotation{Overlap: f.duration("overlap"), Expiry: expiry}
	var issued *orbit.Credential
	switch action := f.text("action"); {
	case f.err != nil:
	case action == "create":
		wanted := orbit.CredentialRequest{Name: name, Expiry: expiry, Queues: splitNames(f.text("queues"))}
		for _, scope := range v.PostForm["scope"] {
			wanted.Scopes = append(wanted.Scopes, orbit.Scope(scope))
		}
		issued, f.err = c.service.CreateCredential(ctx, who, who.App, wanted)
	case action == "rotate":
		issued, f.err = c.service.RotateCredential(ctx, who, who.App, name, rotation)
	case action == "revoke":
		f.err = c.service.DeleteCredential(ctx, who, who.App, name)
	default:
		return f.unknownAction()
	}
	if issued != nil {
		// A redirect would have to carry the token.
		return v.Render("token", issued)
	}
	return finish(v, f.err, v.T("The credential %s is revoked.", name), c.credentials)
}

// splitNames splits at spaces and at commas, including the Chinese ones.
func splitNames(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(",，、", r) })
}
