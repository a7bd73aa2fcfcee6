//go:build cgo

package sealing

import (
	"bytes"
	"fmt"
	"sync"
	"testing"

	"github.com/orbit-tasks/orbit/internal/testpki"
	"github.com/orbit-tasks/orbit/seal"
)

func TestHardwareIdentity(t *testing.T) {
	acme := testpki.New(t).Issue("Acme", nil)
	token := testpki.NewToken(t, map[string]testpki.Credential{"acme": acme})
	w := newSerialWorld(t, func(c *Config) { c.PKCS11Module = token.Module })
	update := seal.IdentityUpdate{PKCS11: &seal.TokenKey{Token: token.Label, Label: "acme", PIN: "000000"}, Certificate: string(acme.ChainPEM())}
	w.refused(errOf(w.admin.PutIdentity(t.Context(), "acme", update)), seal.ErrRefused, "PIN")
	update.PKCS11.PIN = token.PIN
	if added := must(w.admin.PutIdentity(t.Context(), "acme", update)); !added.Hardware {
		t.Errorf("%+v", added)
	}
	var seals sync.WaitGroup
	for n := range 4 {
		document := w.upload(fmt.Sprint(n))
		seals.Go(func() {
			if _, err := document.Seal(t.Context(), requestBy("acme", "a")); err != nil {
				t.Error(err)
			}
		})
	}
	seals.Wait()
	w.wantSeals(w.admin.Document("3"), 1)
	if bytes.Contains(allBytes(w.dataDir, w.storeDir), []byte(`"`+token.PIN+`"`)) {
		t.Error("the PIN is stored in clear")
	}
}
