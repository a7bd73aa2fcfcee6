package pades

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/orbit-tasks/orbit/pades/internal/cms"
)

// VerifyOptions says how to verify.
type VerifyOptions struct {
	Password string
	// Roots are the certificates to trust. With none, no signature is trusted.
	Roots *x509.CertPool
	// Authorities is used only with CheckRevocation, and only for certificates that chain to Roots.
	// Otherwise verifying is offline, and revocation is judged by the data in the file.
	Authorities Authorities
}

// Report is the outcome of verifying a file.
type Report struct {
	// Valid is set if the file has signatures and all of them are valid.
	Valid bool `json:"valid"`
	// Signatures are in the order in which they were made.
	Signatures []Signature `json:"signatures"`
}

// Revocation is what is known of the certificates of a signature.
type Revocation string

// A certificate that was revoked only after a trusted timestamp on the signature counts as good.
const (
	RevocationUnknown Revocation = "unknown"
	NotRevoked        Revocation = "good"
	Revoked           Revocation = "revoked"
)

// Signature describes a signature or a document timestamp.
type Signature struct {
	Field string `json:"field"`
	// Kind is "signature" or "timestamp".
	Kind   string `json:"kind"`
	Format string `json:"format"`
	// Level is empty for a timestamp, and for a signature that is not PAdES.
	Level Level `json:"level,omitempty"`
	// Signer is the certificate's common name, and Fingerprint its SHA-256 digest in hexadecimal.
	Signer      string `json:"signer"`
	Subject     string `json:"subject,omitempty"`
	Issuer      string `json:"issuer,omitempty"`
	Fingerprint string `json:"fingerprint,omitempty"`
	// SignedAt is the time that the signer claims. Timestamp is proof of one.
	SignedAt  time.Time  `json:"signed_at,omitzero"`
	Timestamp *Timestamp `json:"timestamp,omitempty"`
	// TimestampProblem says why a timestamp on the signature was not used.
	TimestampProblem string        `json:"timestamp_problem,omitempty"`
	Reason           string        `json:"reason,omitempty"`
	Location         string        `json:"location,omitempty"`
	Certifies        Certification `json:"certifies,omitempty"`
	// SignedBytes is the length of the revision that it signs.
	SignedBytes int64 `json:"signed_bytes"`

	// Intact is set if the signed bytes are unchanged and the certificate's key signed them.
	Intact bool `json:"intact"`
	// LaterChanges is empty if the signature is not intact.
	LaterChanges    Change     `json:"later_changes,omitempty"`
	MoreThanSigning bool       `json:"more_than_signing"`
	Revocation      Revocation `json:"revocation"`
	// Valid is set if it is intact, not revoked, and allows the later changes. If not, Problem says why.
	Valid   bool   `json:"valid"`
	Problem string `json:"problem,omitempty"`
	// Trusted is set if it is intact and its certificate chains to a root. If not, TrustProblem says why.
	Trusted      bool   `json:"trusted"`
	TrustProblem string `json:"trust_problem,omitempty"`
}

// Timestamp is an authority's proof that a signature existed at a time.
type Timestamp struct {
	Time      time.Time `json:"time"`
	Authority string    `json:"authority"`
	Trusted   bool      `json:"trusted"`
}

// Verify checks every signature of a PDF. A broken signature is no error: it is in the report.
func Verify(ctx context.Context, in io.ReaderAt, size int64, options VerifyOptions) (*Report, error) {
	if err := options.Authorities.check(); err != nil {
		return nil, err
	}
	return withFile(in, size, options.Password, func(f *file) (*Report, error) {
		if err := f.audit(ctx); err != nil {
			return nil, err
		}
		// Later revisions can add no gaps to the pages without that counting as a change itself.
		if i := slices.IndexFunc(f.signatures, func(s *signature) bool { return s.fault == nil }); i >= 0 {
			if first := f.Revision(f.signatures[i].covers.end); first != nil {
				gaps := filledGaps(first, f.Document)
				f.signatures[i].later.note(gaps.most, gaps.example)
			}
		}
		v := &verifier{file: f, options: options, stored: storedEvidence(f.Document), provenAt: time.Now()}
		report := &Report{Valid: len(f.signatures) > 0, Signatures: make([]Signature, len(f.signatures))}
		// A later timestamp vouches for what came before it, so go from the newest.
		for i, s := range slices.Backward(f.signatures) {
			var err error
			if report.Signatures[i], err = v.judge(ctx, s); err != nil {
				return nil, err
			}
			report.Valid = report.Valid && report.Signatures[i].Valid
		}
		return report, nil
	})
}

func (f *file) describe(s *signature) Signature {
	out := Signature{
		Field: s.field.Name, Kind: "signature", Format: string(s.format), Signer: f.Text(s.dict["Name"]),
		SignedAt: f.Date(s.dict["M"]), Reason: f.Text(s.dict["Reason"]), Location: f.Text(s.dict["Location"]),
		Certifies: f.restrictions(s).certified, SignedBytes: s.covers.end, Intact: s.fault == nil, Revocation: RevocationUnknown,
	}
	if s.signer != nil {
		out.Signer, out.Fingerprint = nameOf(s.signer), fingerprintOf(s.signer)
		out.Subject, out.Issuer = s.signer.Subject.String(), s.signer.Issuer.String()
	}
	if s.isTimestamp() {
		out.Kind = "timestamp"
	}
	if s.isTimestamp() && s.token != nil {
		out.SignedAt = s.token.Time.UTC()
	} else if s.message != nil && out.SignedAt.IsZero() {
		out.SignedAt = s.message.SigningTime().UTC()
	}
	problem := s.fault
	if problem == nil {
		out.LaterChanges, out.MoreThanSigning = cmp.Or(s.later.most, Unchanged), s.later.most.exceeds(Signed)
		problem = f.violation(s)
	}
	if s.tokenFault != nil {
		out.TimestampProblem = s.tokenFault.Error()
		if problem == nil && (errors.Is(s.tokenFault, cms.ErrDigest) || errors.Is(s.tokenFault, cms.ErrSignature)) {
			problem = fmt.Errorf("its timestamp is broken: %w", s.tokenFault)
		}
	}
	if out.Valid = problem == nil; !out.Valid {
		out.Problem = problem.Error()
	}
	return out
}
