// Package testpki runs a certificate authority for tests on loopback, with a timestamp server, an
// OCSP responder and revocation lists.
package testpki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"
)

// PKI is a root, an intermediate authority that issues certificates, and their servers.
type PKI struct {
	Root *x509.Certificate
	// The certificates that it issues name OCSPURL and CRLURL.
	TimestampURL, OCSPURL, CRLURL string

	t                        testing.TB
	url                      string
	root, issuer, timestamps Credential

	mutex      sync.Mutex
	revoked    []x509.RevocationListEntry
	requests   int
	middleware func(http.Handler) http.Handler
}

// Credential is a key with its certificate, followed by the issuers up to the root.
type Credential struct {
	Key   crypto.Signer
	Chain []*x509.Certificate
}

// New starts an authority that lasts until the test ends.
func New(t testing.TB) *PKI {
	t.Helper()
	p := &PKI{t: t}
	server := httptest.NewUnstartedServer(http.HandlerFunc(p.serve))
	p.url = "http://" + server.Listener.Addr().String()
	p.TimestampURL, p.OCSPURL, p.CRLURL = p.url+timestampPath, p.url+ocspPath, p.url+issuerCRLPath
	authority := func(c *x509.Certificate) {
		c.IsCA, c.BasicConstraintsValid, c.KeyUsage = true, true, x509.KeyUsageCertSign|x509.KeyUsageCRLSign|x509.KeyUsageDigitalSignature
		c.OCSPServer, c.CRLDistributionPoints = nil, []string{p.url + rootCRLPath}
		c.NotBefore, c.NotAfter = time.Now().AddDate(-5, 0, 0), time.Now().AddDate(5, 0, 0)
	}
	p.root = p.issue(Credential{}, "Test Root", nil, authority, func(c *x509.Certificate) { c.CRLDistributionPoints = nil })
	p.Root = p.root.Chain[0]
	p.issuer = p.issue(p.root, "Test Issuer", nil, authority)
	p.timestamps = p.Issue("Test Timestamps", nil, ForTimestamps)
	server.Start()
	t.Cleanup(server.Close)
	return p
}

// ForTimestamps makes a certificate that of a timestamp server.
func ForTimestamps(c *x509.Certificate) {
	// RFC 3161 wants the extension critical, which a template cannot ask for otherwise.
	usage, _ := asn1.Marshal([]asn1.ObjectIdentifier{{1, 3, 6, 1, 5, 5, 7, 3, 8}})
	c.ExtraExtensions = []pkix.Extension{{Id: asn1.ObjectIdentifier{2, 5, 29, 37}, Critical: true, Value: usage}}
}

// RSAKey returns one 2048-bit key for the whole process, since making them is slow.
var RSAKey = sync.OnceValue(func() *rsa.PrivateKey {
	key, _ := rsa.GenerateKey(rand.Reader, 2048) // Only a size that is too small fails.
	return key
})

// Issue makes a certificate for signing documents, after any edits. A nil key is a new P-256 one.
func (p *PKI) Issue(name string, key crypto.Signer, edits ...func(*x509.Certificate)) Credential {
	p.t.Helper()
	return p.issue(p.issuer, name, key, edits...)
}

func (p *PKI) issue(by Credential, name string, key crypto.Signer, edits ...func(*x509.Certificate)) Credential {
	p.t.Helper()
	if key == nil {
		key, _ = ecdsa.GenerateKey(elliptic.P256(), rand.Reader) // It never fails for this curve.
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: name, Organization: []string{"Tests"}},
		NotBefore: time.Now().AddDate(-1, 0, 0), NotAfter: time.Now().AddDate(1, 0, 0),
		KeyUsage:   x509.KeyUsageDigitalSignature | x509.KeyUsageContentCommitment,
		OCSPServer: []string{p.OCSPURL}, CRLDistributionPoints: []string{p.CRLURL},
	}
	for _, edit := range edits {
		edit(template)
	}
	parent, signer := template, key
	if by.Key != nil {
		parent, signer = by.Chain[0], by.Key
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer)
	if err != nil {
		p.t.Fatal(err)
	}
	certificate, err := x509.ParseCertificate(der)
	if err != nil {
		p.t.Fatal(err)
	}
	return Credential{key, append([]*x509.Certificate{certificate}, by.Chain...)}
}

// Roots returns a pool that holds the root.
func (p *PKI) Roots() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(p.Root)
	return pool
}

// RootFile writes the root as PEM, and returns the path.
func (p *PKI) RootFile() string { return writeFile(p.t, "root.pem", p.root.ChainPEM()) }

// KeyPEM returns the key as PKCS#8.
func (c Credential) KeyPEM() []byte {
	der, err := x509.MarshalPKCS8PrivateKey(c.Key)
	if err != nil {
		panic(err)
	}
	return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})
}

// ChainPEM returns the certificates.
func (c Credential) ChainPEM() (chain []byte) {
	for _, certificate := range c.Chain {
		chain = append(chain, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw})...)
	}
	return chain
}

// Files writes the key and the certificates as PEM, and returns their paths.
func (c Credential) Files(t testing.TB) (key, chain string) {
	return writeFile(t, "key.pem", c.KeyPEM()), writeFile(t, "chain.pem", c.ChainPEM())
}

func writeFile(t testing.TB, name string, data []byte) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
