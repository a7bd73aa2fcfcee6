package pades

import (
	"bytes"
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/crypto/ocsp"
)

const (
	maxChain   = 16
	maxCRLSize = 32 << 20
	clockSkew  = 5 * time.Minute
)

func isSelfIssued(c *x509.Certificate) bool { return bytes.Equal(c.RawSubject, c.RawIssuer) }

// chainOf follows issuers among some certificates as far as they go. It says nothing of trust.
func chainOf(certificate *x509.Certificate, among ...[]*x509.Certificate) []*x509.Certificate {
	chain, candidates := []*x509.Certificate{certificate}, slices.Concat(among...)
	for len(chain) < maxChain && !isSelfIssued(certificate) {
		i := slices.IndexFunc(candidates, func(issuer *x509.Certificate) bool {
			return bytes.Equal(issuer.RawSubject, certificate.RawIssuer) && !slices.ContainsFunc(chain, issuer.Equal) &&
				issuer.CheckSignature(certificate.SignatureAlgorithm, certificate.RawTBSCertificate, certificate.Signature) == nil
		})
		if i < 0 {
			break
		}
		certificate = candidates[i]
		chain = append(chain, certificate)
	}
	return chain
}

// status is an issuer's word on a certificate.
type status struct {
	// revokedAt is zero for a certificate that is not revoked.
	revokedAt     time.Time
	issued, stale time.Time
	raw           []byte
	isCRL         bool
	responder     *x509.Certificate
}

func statusByOCSP(raw []byte, certificate, issuer *x509.Certificate) (*status, error) {
	response, err := ocsp.ParseResponseForCert(raw, certificate, issuer)
	if err != nil {
		// The issuer may sign the response itself, and enclose its own certificate.
		if own, _ := ocsp.ParseResponseForCert(raw, certificate, nil); own != nil && issuer.Equal(own.Certificate) {
			response, err = own, nil
		}
	}
	if err != nil {
		return nil, err
	}
	// The library accepts any certificate of the issuer as its responder.
	if r := response.Certificate; r != nil && !r.Equal(issuer) && !slices.Contains(r.ExtKeyUsage, x509.ExtKeyUsageOCSPSigning) {
		return nil, errors.New("its signer is not an OCSP responder")
	}
	if response.Status == ocsp.Unknown {
		return nil, errors.New("the responder does not know the certificate")
	}
	return &status{revokedAt: response.RevokedAt, issued: response.ThisUpdate, stale: response.NextUpdate, raw: raw, responder: response.Certificate}, nil
}

func statusByCRL(list *x509.RevocationList, certificate, issuer *x509.Certificate) (*status, error) {
	if !bytes.Equal(list.RawIssuer, certificate.RawIssuer) {
		return nil, errors.New("the CRL is from another issuer")
	}
	if err := list.CheckSignatureFrom(issuer); err != nil {
		return nil, err
	}
	s := &status{issued: list.ThisUpdate, stale: list.NextUpdate, raw: list.Raw, isCRL: true}
	for _, entry := range list.RevokedCertificateEntries {
		if entry.SerialNumber.Cmp(certificate.SerialNumber) == 0 {
			s.revokedAt = entry.RevocationTime
			return s, nil
		}
	}
	for _, extension := range list.Extensions {
		if extension.Id.String() == "2.5.29.27" {
			return nil, errors.New("the CRL lists only recent changes")
		}
	}
	return s, nil
}

func (s *status) currentAt(t time.Time) bool {
	return s.stale.IsZero() || t.Before(s.stale.Add(clockSkew))
}

var errNoRevocationServer = errors.New("it names no OCSP or CRL server")

// status asks whether a certificate is revoked: by OCSP, and failing that by CRL.
func (a Authorities) status(ctx context.Context, certificate, issuer *x509.Certificate) (*status, error) {
	responders, lists := certificate.OCSPServer, certificate.CRLDistributionPoints
	if a.OCSPURL != "" || a.CRLURL != "" {
		responders, lists = []string{a.OCSPURL}, []string{a.CRLURL}
	}
	var failures []error
	for i, address := range slices.Concat(responders, lists) {
		if !isWebURL(address) {
			continue
		}
		ask := a.askResponder
		if i >= len(responders) {
			ask = a.fetchCRL
		}
		s, err := ask(ctx, address, certificate, issuer)
		if now := time.Now(); err == nil && s.revokedAt.IsZero() && (!s.currentAt(now) || s.issued.After(now.Add(clockSkew))) {
			err = fmt.Errorf("the answer of %s is out of date", s.issued.Format(time.RFC3339))
		}
		if err == nil {
			return s, nil
		}
		failures = append(failures, err)
	}
	return nil, fmt.Errorf("cannot tell whether the certificate of %q is revoked: %w", nameOf(certificate), cmp.Or(errors.Join(failures...), errNoRevocationServer))
}

func (a Authorities) askResponder(ctx context.Context, address string, certificate, issuer *x509.Certificate) (*status, error) {
	request, err := ocsp.CreateRequest(certificate, issuer, nil)
	if err != nil {
		return nil, err
	}
	reply, err := a.fetch(ctx, address, "application/ocsp-request", request, 1<<20)
	if err != nil {
		return nil, err
	}
	return statusByOCSP(reply, certificate, issuer)
}

func (a Authorities) fetchCRL(ctx context.Context, address string, certificate, issuer *x509.Certificate) (*status, error) {
	reply, err := a.fetch(ctx, address, "", nil, maxCRLSize)
	if err != nil {
		return nil, err
	}
	list, err := x509.ParseRevocationList(unarmour(reply))
	if err != nil {
		return nil, err
	}
	return statusByCRL(list, certificate, issuer)
}
