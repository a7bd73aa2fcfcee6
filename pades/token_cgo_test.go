//go:build cgo

package pades_test

import (
	"testing"

	"github.com/orbit-tasks/orbit/internal/testpki"
	"github.com/orbit-tasks/orbit/pades"
	"github.com/orbit-tasks/orbit/pades/sample"
)

func TestKeysInAToken(t *testing.T) {
	pki := testpki.New(t)
	keys := map[string]testpki.Credential{"rsa": pki.Issue("RSA", testpki.RSAKey()), "ecdsa": pki.Issue("ECDSA", nil)}
	token := testpki.NewToken(t, keys)
	open := func(label, pin, chain string) (*pades.Identity, error) {
		return pades.OpenToken(pades.TokenKey{Module: token.Module, Token: token.Label, Label: label, PIN: pin}, keys[chain].ChainPEM())
	}
	wantUnsuitable := func(label, pin, chain string) {
		t.Helper()
		_, err := open(label, pin, chain)
		wantRefusal(t, err, pades.UnsuitableIdentity)
	}
	wantUnsuitable("rsa", "0000", "rsa")
	first, second := must(open("rsa", token.PIN, "rsa")), must(open("ecdsa", token.PIN, "ecdsa"))
	wantUnsuitable("rsa", "0000", "rsa") // Though the process is now logged in.
	wantUnsuitable("missing", token.PIN, "rsa")
	wantUnsuitable("rsa", token.PIN, "ecdsa")
	doc := sample.Contract(1)
	for _, identity := range []*pades.Identity{first, second} {
		doc = seal(t, doc, identity, placed(pades.Placement{}))
		if err := identity.Close(); err != nil {
			t.Error(err)
		}
	}
	wantValid(t, doc, "", 2)
}
