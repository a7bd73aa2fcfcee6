package pades

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"time"
)

// verifier judges a file's signatures from the newest to the oldest.
type verifier struct {
	*file
	options VerifyOptions
	stored  *evidence
	fetched evidence
	// provenAt is the earliest time at which the revisions still to be judged are known to have existed.
	provenAt time.Time
	// stamp is the nearest later document timestamp, and archived the evidence below the newest.
	stamp    *Timestamp
	archived *evidence
}

func (v *verifier) judge(ctx context.Context, s *signature) (Signature, error) {
	out := v.describe(s)
	if !out.Intact {
		out.TrustProblem = "it is not intact"
		return out, nil
	}
	at, own := v.provenAt, standing{}
	var err error
	if out.Timestamp = v.stamp; s.token != nil {
		if own, err = v.standing(ctx, s.token.Signer, s.token.Certificates, at); err != nil {
			return out, err
		}
		out.Timestamp = &Timestamp{Time: s.token.Time.UTC(), Authority: nameOf(s.token.Signer), Trusted: own.distrust == nil}
		if own.distrust == nil {
			at = s.token.Time
		}
	}
	if s.isTimestamp() {
		v.provenAt, v.stamp = at, out.Timestamp
		if revision := v.Revision(s.covers.end); v.archived == nil && revision != nil {
			v.archived = storedEvidence(revision)
		}
	} else {
		if own, err = v.standing(ctx, s.signer, s.certificates, at); err != nil {
			return out, err
		}
		out.Level = v.level(s, out.Timestamp, own.chain)
	}
	if out.Revocation, out.Trusted = own.revocation, own.distrust == nil; !out.Trusted {
		out.TrustProblem = own.distrust.Error()
	}
	if out.Valid && out.Revocation == Revoked {
		out.Valid, out.Problem = false, out.TrustProblem
	}
	return out, nil
}

// standing is how a certificate stood at some time.
type standing struct {
	chain      []*x509.Certificate
	revocation Revocation
	distrust   error
}

func (v *verifier) standing(ctx context.Context, certificate *x509.Certificate, others []*x509.Certificate, at time.Time) (standing, error) {
	others = slices.Concat(others, v.stored.certificates, v.options.Authorities.Certificates)
	s := standing{revocation: RevocationUnknown}
	if s.chain, s.distrust = v.trustedChain(certificate, others, at); s.distrust != nil {
		s.chain = chainOf(certificate, others)
	} else if v.options.Authorities.CheckRevocation && time.Now().Before(certificate.NotAfter) {
		if _, err := v.fetched.gather(ctx, v.options.Authorities, s.chain); err != nil && !errors.Is(err, errNoRevocationServer) {
			return s, err
		}
	}
	answered := 0
	for i, link := range s.chain[:len(s.chain)-1] {
		known := false
		for _, source := range []*evidence{v.stored, &v.fetched} {
			status := source.status(link, s.chain[i+1], at)
			if known = known || status != nil; status != nil && !status.revokedAt.IsZero() && !status.revokedAt.After(at) {
				s.revocation = Revoked
				s.distrust = fmt.Errorf("the certificate of %q was revoked at %s, and no trusted timestamp shows that it signed before", nameOf(link), status.revokedAt.UTC().Format(time.RFC3339))
				return s, nil
			}
		}
		if known {
			answered++
		}
	}
	if answered > 0 && answered == len(s.chain)-1 {
		s.revocation = NotRevoked
	}
	return s, nil
}

func (v *verifier) trustedChain(certificate *x509.Certificate, others []*x509.Certificate, at time.Time) ([]*x509.Certificate, error) {
	if v.options.Roots == nil {
		return nil, errors.New("no trusted certificates were given")
	}
	intermediates := x509.NewCertPool()
	for _, other := range others {
		intermediates.AddCert(other)
	}
	chains, err := certificate.Verify(x509.VerifyOptions{
		Roots: v.options.Roots, Intermediates: intermediates, CurrentTime: at, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny},
	})
	if err != nil {
		return nil, err
	}
	if !maySign(certificate) {
		return nil, errors.New("its certificate is not for signing")
	}
	return chains[0], nil
}

// level is the highest whose parts the file has. It does not depend on trust.
func (v *verifier) level(s *signature, stamp *Timestamp, own []*x509.Certificate) Level {
	if s.format != formatCAdES || !s.message.BindsCertificate() {
		return ""
	}
	if stamp == nil {
		return LevelB
	}
	chains := s.chains(own, v.stored.certificates)
	complete := func(e *evidence) bool {
		return e != nil && len(e.certificates)+len(e.responses)+len(e.lists) > 0 && !slices.ContainsFunc(chains, func(chain []*x509.Certificate) bool {
			for i, link := range chain[:len(chain)-1] {
				if e.status(link, chain[i+1], stamp.Time) == nil {
					return true
				}
			}
			return len(chain) == 1 && !isSelfIssued(chain[0])
		})
	}
	switch {
	case complete(v.archived):
		return LevelLTA
	case complete(v.stored):
		return LevelLT
	}
	return LevelT
}
