package seal

import (
	"context"
	"net/http"
	"net/url"
	"time"
)

// PasswordHeader carries the percent-encoded password of an encrypted PDF in the evidence call.
const PasswordHeader = "Pdf-Password"

// Evidence is every record of a document, with a fresh verification of its stored bytes.
type Evidence struct {
	Summary
	CheckedAt time.Time `json:"checked_at"`
	// Valid does not speak of trust, and holds for a document with no signature.
	Valid     bool               `json:"valid" doc:"Every revision is valid."`
	Revisions []RevisionEvidence `json:"revisions"`
}

// RevisionEvidence is a revision's record, and the signatures that came with it.
type RevisionEvidence struct {
	Revision
	Valid      bool        `json:"valid" doc:"Its bytes have the recorded digest, and its signatures are valid in the newest revision."`
	Signatures []Signature `json:"signatures"`
}

// Signature is the verdict on one signature or document timestamp.
type Signature struct {
	Field             string    `json:"field"`
	Kind              string    `json:"kind" enum:"signature,timestamp"`
	Level             Level     `json:"level,omitzero"`
	Signer            string    `json:"signer"`
	Issuer            string    `json:"issuer,omitzero"`
	CertificateSHA256 string    `json:"certificate_sha256,omitzero"`
	SignedAt          time.Time `json:"signed_at,omitzero" doc:"As the signer claims."`
	TimestampedAt     time.Time `json:"timestamped_at,omitzero"`
	TimestampedBy     string    `json:"timestamped_by,omitzero"`
	TimestampTrusted  bool      `json:"timestamp_trusted,omitzero"`
	Intact            bool      `json:"intact" doc:"The signed bytes are unchanged."`
	LaterChanges      string    `json:"later_changes,omitzero" enum:"none,timestamps,signatures,form-filling,annotations,content"`
	Revocation        string    `json:"revocation" enum:"unknown,good,revoked"`
	Valid             bool      `json:"valid" doc:"Intact, not revoked, and it allows the later changes."`
	Problem           string    `json:"problem,omitzero"`
	Trusted           bool      `json:"trusted" doc:"Its certificate chains to the node's --trust."`
	TrustProblem      string    `json:"trust_problem,omitzero"`
}

// Evidence verifies the document afresh. The password is that of an encrypted PDF, or empty.
func (d *Document) Evidence(ctx context.Context, password string) (*Evidence, error) {
	return d.client.send[Evidence](ctx, request{method: http.MethodGet, path: d.path + "/evidence", header: http.Header{PasswordHeader: {url.PathEscape(password)}}})
}
