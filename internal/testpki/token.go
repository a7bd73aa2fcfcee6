package testpki

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/orbit-tasks/orbit/internal/testdb"
)

// Token is a SoftHSM token.
type Token struct{ Module, Label, PIN string }

// NewToken makes a token that holds each credential's key under its name in keys, or skips the test
// if SoftHSM is missing. It sets SOFTHSM2_CONF, so the test cannot be parallel.
func NewToken(t *testing.T, keys map[string]Credential) Token {
	t.Helper()
	token := Token{Module: "/usr/lib/softhsm/libsofthsm2.so", Label: "seals", PIN: "471108"}
	if _, err := os.Stat(token.Module); err != nil {
		testdb.Skip(t, "softhsm2 is not installed")
	}
	t.Setenv("SOFTHSM2_CONF", writeFile(t, "softhsm2.conf", []byte("directories.tokendir = "+filepath.ToSlash(t.TempDir())+"\n")))
	run := func(arguments ...string) {
		if output, err := exec.Command("softhsm2-util", append(arguments, "--pin", token.PIN)...).CombinedOutput(); err != nil {
			t.Fatalf("softhsm2-util %s: %v\n%s", arguments, err, output)
		}
	}
	run("--init-token", "--free", "--label", token.Label, "--so-pin", "00000000")
	for name, credential := range keys {
		key, _ := credential.Files(t)
		run("--import", key, "--token", token.Label, "--label", name, "--id", credential.Chain[0].SerialNumber.Text(16)[:8])
	}
	return token
}
