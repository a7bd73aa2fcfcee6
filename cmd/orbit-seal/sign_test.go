package main

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/orbit-tasks/orbit/internal/testdb"
	"github.com/orbit-tasks/orbit/internal/testpki"
	"github.com/orbit-tasks/orbit/pades"
	"github.com/orbit-tasks/orbit/pades/sample"
)

// desk is a folder in which to run the commands that need no server.
type desk struct{ *testing.T }

func newDesk(t *testing.T) desk {
	t.Chdir(t.TempDir())
	d := desk{t}
	d.write("in.pdf", sample.Contract(3))
	d.write("seal.png", pades.DemoImage().Bytes())
	return d
}

func (d desk) write(name string, data []byte) {
	if err := os.WriteFile(name, data, 0o600); err != nil {
		d.Fatal(err)
	}
}

func (d desk) read(name string) []byte {
	data, err := os.ReadFile(name)
	if err != nil {
		d.Fatal(err)
	}
	return data
}

func (d desk) run(line string, more ...string) (string, error) {
	var output strings.Builder
	command := rootCommand()
	command.SilenceUsage, command.SilenceErrors = true, true
	command.SetOut(&output)
	command.SetErr(&output)
	command.SetArgs(append(strings.Fields(line), more...))
	err := command.ExecuteContext(d.Context())
	return output.String(), err
}

func (d desk) succeeds(mention, line string, more ...string) string {
	d.Helper()
	output, err := d.run(line, more...)
	if err != nil || !strings.Contains(output, mention) {
		d.Fatalf("%s: got %v and %q, want %q", line, err, output, mention)
	}
	return output
}

// fails also checks that the command leaves no file behind.
func (d desk) fails(mention, line string, more ...string) {
	d.Helper()
	before, _ := filepath.Glob("*")
	if _, err := d.run(line, more...); err == nil || !strings.Contains(err.Error(), mention) {
		d.Errorf("%s: got %v, want %q", line, err, mention)
	}
	if after, _ := filepath.Glob("*"); !slices.Equal(before, after) {
		d.Errorf("%s: left %q", line, after)
	}
}

func TestSignAsDemoAndVerify(t *testing.T) {
	d := newDesk(t)
	d.fails("no signatures", "verify in.pdf")
	d.succeeds(`by "demo"`, "sign in.pdf out.pdf")
	d.succeeds("Seal2", "sign out.pdf out.pdf --page -1 --x 60 --y 200 --edge right --edge-at 100")
	sealed := d.read("out.pdf")
	if info, _ := os.Stat("out.pdf"); !bytes.HasPrefix(sealed, d.read("in.pdf")) || bytes.Count(sealed, []byte("/Widget")) != 5 || info.Mode().Perm() != 0o600 {
		t.Error("the output is not the private input with five marks appended")
	}
	d.succeeds("later changes:  signatures", "verify out.pdf")
	d.fails("not trusted", "verify out.pdf --require-trust --trust", testpki.New(t).RootFile())
	d.write("altered.pdf", bytes.Replace(sealed, []byte("sixty"), []byte("forty"), 1))
	d.fails("altered", "verify altered.pdf --json")
	d.fails("existing-signature-invalid", "sign altered.pdf out.pdf")
	if !bytes.Equal(d.read("out.pdf"), sealed) {
		t.Error("a refusal changed the output")
	}
}

func TestSignWithAKeyAndRenew(t *testing.T) {
	d, pki := newDesk(t), testpki.New(t)
	key, chain := pki.Issue("Acme\x1b[2J", nil).Files(t)
	d.succeeds("B-LTA", "sign in.pdf out.pdf --image seal.png --level B-LTA", "--key", key, "--cert", chain, "--timestamp-url", pki.TimestampURL)
	d.succeeds("B-T", "sign out.pdf out.pdf", "--key", key, "--cert", chain, "--timestamp-url", pki.TimestampURL)
	d.succeeds("Timestamped", "timestamp out.pdf out.pdf --timestamp-url", pki.TimestampURL)
	if output := d.succeeds("trusted:        yes", "verify out.pdf --require-trust --trust", pki.RootFile()); strings.Contains(output, "\x1b") {
		t.Error("a signer's name reached the terminal unquoted")
	}
	var report pades.Report
	if err := json.Unmarshal([]byte(d.succeeds("", "verify out.pdf --json")), &report); err != nil || len(report.Signatures) != 4 || report.Signatures[0].Level != pades.LevelLTA {
		t.Errorf("got %+v, %v", report, err)
	}
	pki.Down(pki.TimestampURL)
	d.fails("timestamp server is unavailable", "sign in.pdf late.pdf --timestamp-url", pki.TimestampURL)
}

func TestACertificateWithANegativeSerialNumber(t *testing.T) {
	if _, err := exec.LookPath("openssl"); err != nil {
		testdb.Skip(t, "openssl is not installed")
	}
	d := newDesk(t)
	selfSign := "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem -subj /CN=Acme -set_serial -5"
	if output, err := exec.CommandContext(t.Context(), "openssl", strings.Fields(selfSign)...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	d.succeeds("Acme", "sign in.pdf out.pdf --key key.pem --cert cert.pem")
	d.succeeds("Acme", "verify out.pdf --require-trust --trust cert.pem")
}

func TestSignRefusesWithAReasonAndNoOutput(t *testing.T) {
	d := newDesk(t)
	for flags, mention := range map[string]string{
		"--image seal.png":       "--image needs --key",
		"--key in.pdf":           "not PEM",
		"--key missing.pem":      "--key: open missing.pem",
		"--x 10":                 "both x and y",
		"--x 500 --y 10":         "off-page",
		"--page 0":               "count from 1",
		"--page 4":               "the last page is 3",
		"--field Buyer":          "no empty signature field",
		"--invisible --page 2":   "--invisible",
		"--edge-every 3":         "need --edge",
		"--level B-T":            "needs a timestamp server",
		"--pkcs11-token company": "needs a module",
	} {
		d.fails(mention, "sign in.pdf out.pdf "+flags)
	}
	d.fails("not-a-pdf", "sign seal.png out.pdf")
	d.fails("not a file", "sign in.pdf .")
	d.fails("cannot write", "sign in.pdf missing/out.pdf")
}

func TestSignDoesNotOverwriteASealMadeMeanwhile(t *testing.T) {
	d, command := newDesk(t), signCommand()
	command.SetContext(t.Context())
	_, err := appendToCopy(command, "in.pdf", "in.pdf", func(context.Context, io.ReaderAt, int64) (*pades.Result, error) {
		d.succeeds("Seal1", "sign in.pdf in.pdf")
		return &pades.Result{}, nil
	})
	if err == nil {
		t.Error("the slower signer reported success")
	}
	d.succeeds("Seal1", "verify in.pdf")
}

func TestPasswordFilesAsEditorsSaveThem(t *testing.T) {
	d := newDesk(t)
	for _, saved := range []string{" pä ", " pä \n", "\uFEFF pä \r\n", "\xFF\xFE \x00p\x00\xE4\x00 \x00\r\x00\n\x00"} {
		d.write("password", []byte(saved))
		if got, err := readPasswordFile("password-file", "password"); err != nil || got != " pä " {
			t.Errorf("%q is read as %q, %v", saved, got, err)
		}
	}
}
