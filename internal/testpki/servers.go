package testpki

import (
	"crypto"
	"crypto/rand"
	"crypto/x509"
	"encoding/asn1"
	"io"
	"math/big"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/digitorus/timestamp"
	"golang.org/x/crypto/ocsp"
)

const (
	timestampPath = "/timestamp"
	ocspPath      = "/ocsp"
	issuerCRLPath = "/issuer.crl"
	rootCRLPath   = "/root.crl"
)

// Revoke revokes a certificate as of a time.
func (p *PKI) Revoke(certificate *x509.Certificate, at time.Time) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.revoked = append(p.revoked, x509.RevocationListEntry{SerialNumber: certificate.SerialNumber, RevocationTime: at})
}

// Requests counts what the servers have been asked.
func (p *PKI) Requests() int {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.requests
}

// Intercept puts a handler before the servers, in place of any earlier one.
func (p *PKI) Intercept(middleware func(next http.Handler) http.Handler) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.middleware = middleware
}

// Down makes the given addresses answer 503, and all others work.
func (p *PKI) Down(urls ...string) {
	p.Intercept(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if slices.ContainsFunc(urls, func(url string) bool { return strings.HasSuffix(url, r.URL.Path) }) {
				http.Error(w, "down", http.StatusServiceUnavailable)
				return
			}
			next.ServeHTTP(w, r)
		})
	})
}

// TimestampAs changes who signs timestamps.
func (p *PKI) TimestampAs(credential Credential) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.timestamps = credential
}

func (p *PKI) serve(w http.ResponseWriter, r *http.Request) {
	p.mutex.Lock()
	p.requests++
	revoked, middleware, timestamps := slices.Clone(p.revoked), p.middleware, p.timestamps
	p.mutex.Unlock()
	mux := http.NewServeMux()
	route := func(path, contentType string, answer func(body []byte) ([]byte, error)) {
		mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			body, err := io.ReadAll(r.Body)
			if err == nil {
				body, err = answer(body)
			}
			if err != nil {
				http.Error(w, err.Error(), http.StatusBadRequest)
				return
			}
			w.Header().Set("Content-Type", contentType)
			_, _ = w.Write(body)
		})
	}
	route(timestampPath, "application/timestamp-reply", timestamps.stamp)
	route(ocspPath, "application/ocsp-response", func(body []byte) ([]byte, error) { return p.issuer.respond(body, revoked) })
	route(issuerCRLPath, "application/pkix-crl", func([]byte) ([]byte, error) { return p.issuer.list(revoked) })
	route(rootCRLPath, "application/pkix-crl", func([]byte) ([]byte, error) { return p.root.list(revoked) })
	var handler http.Handler = mux
	if middleware != nil {
		handler = middleware(mux)
	}
	handler.ServeHTTP(w, r)
}

func (c Credential) stamp(query []byte) ([]byte, error) {
	request, err := timestamp.ParseRequest(query)
	if err != nil {
		return nil, err
	}
	stamp := timestamp.Timestamp{
		HashAlgorithm: request.HashAlgorithm, HashedMessage: request.HashedMessage, Nonce: request.Nonce, Time: time.Now(),
		Policy: asn1.ObjectIdentifier{2, 999, 1}, AddTSACertificate: request.Certificates, Certificates: c.Chain[1:],
	}
	return stamp.CreateResponseWithOpts(c.Chain[0], c.Key, crypto.SHA256)
}

func (c Credential) respond(query []byte, revoked []x509.RevocationListEntry) ([]byte, error) {
	request, err := ocsp.ParseRequest(query)
	if err != nil {
		return nil, err
	}
	response := ocsp.Response{SerialNumber: request.SerialNumber, ThisUpdate: time.Now().Add(-time.Minute), NextUpdate: time.Now().Add(24 * time.Hour)}
	for _, entry := range revoked {
		if entry.SerialNumber.Cmp(request.SerialNumber) == 0 {
			response.Status, response.RevokedAt = ocsp.Revoked, entry.RevocationTime
		}
	}
	return ocsp.CreateResponse(c.Chain[0], c.Chain[0], response, c.Key)
}

func (c Credential) list(revoked []x509.RevocationListEntry) ([]byte, error) {
	return x509.CreateRevocationList(rand.Reader, &x509.RevocationList{
		Number: big.NewInt(time.Now().UnixNano()), RevokedCertificateEntries: revoked,
		ThisUpdate: time.Now().Add(-time.Minute), NextUpdate: time.Now().Add(24 * time.Hour),
	}, c.Chain[0], c.Key)
}
