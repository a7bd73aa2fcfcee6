package sealing

import (
	"context"
	"slices"
	"sort"
	"time"

	"github.com/orbit-tasks/orbit/pades"
	"github.com/orbit-tasks/orbit/seal"
)

// opened is a document's newest revision and all of its records, checked against each other.
type opened struct {
	*spool
	summary   seal.Summary
	revisions []seal.Revision
}

func (p *space) openDocument(ctx context.Context, id string) (*opened, error) {
	state, err := p.document(ctx, id)
	if err != nil {
		return nil, err
	}
	file := &opened{summary: state.summary(id)}
	if file.revisions, err = p.verifyStored(ctx, id, state); err != nil {
		return nil, err
	}
	file.spool, err = p.assemble(ctx, id, state, state.newest())
	return file, err
}

func (p *space) evidence(ctx context.Context, id, password string) (*seal.Evidence, error) {
	file, err := p.openDocument(ctx, id)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return p.node.verify(ctx, file, password)
}

// verify verifies the newest revision, which holds every earlier one, and gives each signature to
// the revision in which it ends.
func (s *Service) verify(ctx context.Context, file *opened, password string) (*seal.Evidence, error) {
	report, err := pades.Verify(ctx, file, file.Size(), pades.VerifyOptions{Password: password, Roots: s.config.Roots, Authorities: s.config.Authorities})
	if err != nil {
		return nil, err
	}
	revisions := file.revisions
	evidence := &seal.Evidence{Summary: file.summary, CheckedAt: time.Now().UTC(), Valid: true}
	for _, revision := range revisions {
		evidence.Revisions = append(evidence.Revisions, seal.RevisionEvidence{Revision: revision})
	}
	for _, signature := range report.Signatures {
		// One whose range is nonsense cannot have been made here.
		i := sort.Search(len(revisions), func(i int) bool { return revisions[i].Size >= signature.SignedBytes }) % len(revisions)
		evidence.Revisions[i].Signatures = append(evidence.Revisions[i].Signatures, describeSignature(&signature))
	}
	for i := range evidence.Revisions {
		r := &evidence.Revisions[i]
		recorded := i == 0 || slices.ContainsFunc(r.Signatures, func(s seal.Signature) bool {
			return s.Field == r.Field && (r.Kind == seal.TaskTimestamp || s.CertificateSHA256 == r.CertificateSHA256)
		})
		r.Valid = recorded && !slices.ContainsFunc(r.Signatures, func(s seal.Signature) bool { return !s.Valid })
		evidence.Valid = evidence.Valid && r.Valid
	}
	return evidence, nil
}

func describeSignature(s *pades.Signature) seal.Signature {
	described := seal.Signature{
		Field: s.Field, Kind: s.Kind, Level: seal.Level(s.Level), Signer: s.Signer, Issuer: s.Issuer, CertificateSHA256: s.Fingerprint,
		SignedAt: s.SignedAt.UTC(), Intact: s.Intact, LaterChanges: string(s.LaterChanges), Revocation: string(s.Revocation),
		Valid: s.Valid, Problem: s.Problem, Trusted: s.Trusted, TrustProblem: s.TrustProblem,
	}
	if stamp := s.Timestamp; stamp != nil {
		described.TimestampedAt, described.TimestampedBy, described.TimestampTrusted = stamp.Time.UTC(), stamp.Authority, stamp.Trusted
	}
	return described
}
