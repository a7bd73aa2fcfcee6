package pades

import (
	"cmp"
	"context"
	"crypto"
	"crypto/x509"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/orbit-tasks/orbit/pades/internal/cms"
	"github.com/orbit-tasks/orbit/pades/internal/pdf"
)

// TimestampOptions says how to timestamp a document.
type TimestampOptions struct {
	Password    string
	Authorities Authorities
}

// AddTimestamp adds a document timestamp, which also renews any earlier ones.
//
// If the file has validation data, or CheckRevocation is set, fresh data for its signatures goes in
// first. A file can name any server, so only certificates that chain to Authorities.Certificates or
// to the timestamp server's own authorities are asked about.
func AddTimestamp(ctx context.Context, in io.ReaderAt, size int64, options TimestampOptions) (*Result, error) {
	authorities := options.Authorities
	if authorities.TimestampURL == "" {
		return nil, refuse(InvalidOption, "a document timestamp needs a timestamp server, and none is configured")
	}
	if err := authorities.check(); err != nil {
		return nil, err
	}
	return withFile(in, size, options.Password, func(f *file) (*Result, error) {
		if err := f.audit(ctx); err != nil {
			return nil, err
		}
		if err := cmp.Or(f.checkSignatures(), f.checkPermissions(false)); err != nil {
			return nil, err
		}
		result := &Result{Repaired: f.repaired}
		return result, f.recordDigests(ctx, result, func() error {
			if authorities.CheckRevocation || f.Catalog()["DSS"] != nil {
				if err := f.refreshEvidence(ctx, authorities); err != nil {
					return err
				}
			}
			added, err := f.addTimestamp(ctx, authorities)
			if err == nil {
				result.Field, result.SignedAt = added.field.Name, added.token.Time.UTC()
			}
			return err
		})
	})
}

func (f *file) addTimestamp(ctx context.Context, authorities Authorities) (*signature, error) {
	d := f.newDraft(f.unusedName("Timestamp"), pdf.Dict{"Type": pdf.Name("DocTimeStamp"), "SubFilter": pdf.Name(formatTimestamp)})
	if err := f.addField(d.update, d.field, d.ref, nil, nil); err != nil {
		return nil, err
	}
	return f.finish(ctx, d, timestampRoom, func(digest []byte) ([]byte, error) {
		token, err := authorities.timestamp(ctx, digest)
		if err != nil {
			return nil, err
		}
		return token.Raw, nil
	})
}

// preserve does what a level asks for after the signature itself.
func (f *file) preserve(ctx context.Context, s *signature, level Level, authorities Authorities) error {
	if !level.includes(LevelLT) && !authorities.CheckRevocation {
		return nil
	}
	var found evidence
	for _, chain := range s.chains(authorities.Certificates, f.storedCertificates()) {
		if top := chain[len(chain)-1]; !isSelfIssued(top) {
			return refuse(UnsuitableIdentity, "to check revocation the chain must reach its root; add the certificate of %q, which issued that of %q", top.Issuer.String(), nameOf(top))
		}
		revoked, err := found.gather(ctx, authorities, chain)
		switch {
		case errors.Is(err, errNoRevocationServer):
			return refuse(UnsuitableIdentity, "%v; configure one, or seal at a lower level", err)
		case err != nil:
			return err
		case revoked != nil:
			return refuse(CertificateRevoked, "the certificate of %q is revoked; get a new one", nameOf(revoked))
		}
	}
	if !level.includes(LevelLT) {
		return nil
	}
	err := f.store(found)
	if err == nil && level.includes(LevelLTA) {
		_, err = f.addTimestamp(ctx, authorities)
	}
	return err
}

// chains returns the chain of the signer, and that of its timestamp.
func (s *signature) chains(others ...[]*x509.Certificate) (chains [][]*x509.Certificate) {
	pool := slices.Concat(append(others, s.certificates)...)
	if s.signer != nil {
		chains = append(chains, chainOf(s.signer, pool))
	}
	if s.token != nil && s.token.Signer != nil && !s.isTimestamp() {
		chains = append(chains, chainOf(s.token.Signer, s.token.Certificates, pool))
	}
	return chains
}

func (f *file) refreshEvidence(ctx context.Context, authorities Authorities) error {
	// Only a token shows which certificates the server signs with.
	probe, err := authorities.timestamp(ctx, cms.Sum(crypto.SHA256, nil))
	if err != nil {
		return err
	}
	known, stored := slices.Concat(authorities.Certificates, probe.Certificates), storedEvidence(f.Document)
	chains := [][]*x509.Certificate{chainOf(probe.Signer, known)}
	for _, s := range f.signatures {
		chains = append(chains, s.chains(known, stored.certificates)...)
	}
	var found evidence
	for i, chain := range chains {
		// Servers forget expired certificates. What was stored while they were valid stands.
		if !slices.ContainsFunc(known, chain[len(chain)-1].Equal) || time.Now().After(chain[0].NotAfter) {
			continue
		}
		revoked, err := found.gather(ctx, authorities, chain)
		if err != nil && !errors.Is(err, errNoRevocationServer) {
			return err
		}
		if revoked != nil && i == 0 {
			return refuse(CertificateRevoked, "the certificate of %q is revoked; use another timestamp server", nameOf(revoked))
		}
	}
	return f.store(found)
}
