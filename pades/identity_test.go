package pades_test

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/mldsa"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/orbit-tasks/orbit/internal/testpki"
	"github.com/orbit-tasks/orbit/pades"
	"github.com/orbit-tasks/orbit/pades/sample"
)

func TestKeysAsOpenSSLAndEditorsSaveThem(t *testing.T) {
	t.Parallel()
	pki := testpki.New(t)
	for _, credential := range []testpki.Credential{pki.Issue("RSA", testpki.RSAKey()), pki.Issue("ECDSA", nil)} {
		keyFile, chainFile := credential.Files(t)
		key, chain := credential.KeyPEM(), credential.ChainPEM()
		openssl := func(arguments string) []byte {
			output, complaints, status := outside(t, "openssl", strings.Fields(strings.NewReplacer("KEY", keyFile, "CHAIN", chainFile).Replace(arguments))...)
			if status != 0 {
				t.Fatal(complaints)
			}
			return []byte(output)
		}
		reversed := testpki.Credential{Chain: slices.Clone(credential.Chain)}
		slices.Reverse(reversed.Chain)
		windows := func(text []byte) []byte {
			return bytes.ReplaceAll(append([]byte("\uFEFF"), text...), []byte("\n"), []byte("\r\n"))
		}
		bare := func(der []byte) []byte { return windows(append(base64.StdEncoding.AppendEncode(nil, der), '\n')) }
		for name, c := range map[string]struct {
			key, chain []byte
			password   string
		}{
			"one file":      {slices.Concat(bytes.TrimSpace(chain), key), nil, ""},
			"root first":    {key, reversed.ChainPEM(), ""},
			"Notepad":       {windows(key), windows(chain), ""},
			"UTF-16":        {must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(key)), chain, ""},
			"indented":      {bytes.ReplaceAll(key, []byte("\n"), []byte(" \n    ")), chain, ""},
			"one line":      {bytes.ReplaceAll(key, []byte("\n"), []byte(" ")), bytes.ReplaceAll(chain, []byte("\n"), nil), ""},
			"bare base64":   {bare(openssl("pkey -in KEY -outform DER")), bare(openssl("crl2pkcs7 -nocrl -certfile CHAIN -outform DER")), ""},
			"traditional":   {openssl("pkey -in KEY -traditional"), chain, ""},
			"DER, PKCS#7":   {openssl("pkey -in KEY -outform DER"), openssl("crl2pkcs7 -nocrl -certfile CHAIN -outform DER"), ""},
			"encrypted":     {openssl("pkey -in KEY -aes256 -passout pass:密码"), chain, "密码"},
			"old encrypted": {openssl("pkey -in KEY -traditional -des3 -passout pass:secret"), chain, "secret"},
			"PKCS#12":       {openssl("pkcs12 -export -inkey KEY -in CHAIN -passout pass:密码"), nil, "密码"},
			"bare PKCS#12":  {openssl("pkcs12 -export -inkey KEY -in CHAIN -passout pass: -keypbe NONE -certpbe NONE -nomac"), nil, ""},
			"old PKCS#12":   {openssl("pkcs12 -export -inkey KEY -in CHAIN -passout pass:secret -keypbe PBE-SHA1-3DES -certpbe PBE-SHA1-3DES -macalg sha1"), nil, "secret"},
		} {
			identity, err := pades.ParseIdentity(c.key, c.chain, c.password)
			if err != nil || !slices.EqualFunc(identity.Chain, credential.Chain, (*x509.Certificate).Equal) {
				t.Fatalf("%s: %v", name, err)
			}
			if c.password != "" {
				_, err = pades.ParseIdentity(c.key, c.chain, "wrong")
				if refusal := wantRefusal(t, err, pades.UnsuitableIdentity); !strings.Contains(refusal.Detail, "password") {
					t.Errorf("%s: %v", name, refusal)
				}
			}
		}
		_, err := pades.ParseIdentity(openssl("pkcs12 -export -inkey KEY -in CHAIN -passout pass:secret -nomac"), nil, "secret")
		if refusal := wantRefusal(t, err, pades.UnsuitableIdentity); !strings.Contains(refusal.Detail, "convert it") {
			t.Errorf("PKCS#12 with a password and no MAC: %v", refusal)
		}
	}
}

func TestAnIdentitySurvivesMarshalling(t *testing.T) {
	key, chain, err := flagged().MarshalPEM()
	if err != nil || must(pades.ParseIdentity(key, chain, "")).Fingerprint() != flagged().Fingerprint() {
		t.Error("it came back as another", err)
	}
}

func TestLargerCurvesSignWithThePlainMark(t *testing.T) {
	t.Parallel()
	pki, doc := testpki.New(t), sample.Contract(1)
	for _, curve := range []elliptic.Curve{elliptic.P384(), elliptic.P521()} {
		credential := pki.Issue("Party", must(ecdsa.GenerateKey(curve, rand.Reader)))
		doc = seal(t, doc, must(pades.NewIdentity(credential.Key, credential.Chain)), placed(pades.Placement{}))
	}
	wantValid(t, doc, "", 2)
}

func TestUnsuitableIdentitiesAreRefused(t *testing.T) {
	pki := testpki.New(t)
	for mention, credential := range map[string]testpki.Credential{
		"expired":         pki.Issue("A", nil, func(c *x509.Certificate) { c.NotAfter = time.Now().Add(-time.Hour) }),
		"not valid until": pki.Issue("A", nil, func(c *x509.Certificate) { c.NotBefore = time.Now().Add(time.Hour) }),
		"key usage":       pki.Issue("A", nil, func(c *x509.Certificate) { c.KeyUsage = x509.KeyUsageKeyEncipherment }),
		"another purpose": pki.Issue("A", nil, func(c *x509.Certificate) { c.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth} }),
		"such as a web": pki.Issue("A", nil, func(c *x509.Certificate) {
			c.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth}
		}),
		"at least 2048":  pki.Issue("A", must(rsa.GenerateKey(rand.Reader, 1024))),
		"only RSA":       pki.Issue("A", ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))),
		"another kind":   pki.Issue("A", must(mldsa.GenerateKey(mldsa.MLDSA44()))),
		"does not match": {Key: testpki.RSAKey(), Chain: pki.Issue("A", nil).Chain},
	} {
		_, err := trySeal(t, sample.Contract(1), identityOf(credential), pades.Options{})
		if refusal := wantRefusal(t, err, pades.UnsuitableIdentity); !strings.Contains(refusal.Detail, mention) {
			t.Errorf("%v does not say %q", refusal, mention)
		}
	}
}
