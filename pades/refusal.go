package pades

import (
	"errors"
	"fmt"

	"github.com/orbit-tasks/orbit/pades/internal/pdf"
)

// Reason says why a request was refused. Its values are stable.
type Reason string

// The reasons for a refusal.
const (
	NotPDF                Reason = "not-a-pdf"
	Truncated             Reason = "truncated"
	Damaged               Reason = "damaged"
	TooComplex            Reason = "too-complex"
	PasswordRequired      Reason = "password-required"
	WrongPassword         Reason = "wrong-password"
	PermissionsForbid     Reason = "permissions-forbid"
	CertificateEncrypted  Reason = "certificate-encrypted"
	UnsupportedEncryption Reason = "unsupported-encryption"
	CertifiedNoChanges    Reason = "certified-no-changes"
	CertifiedNeedsField   Reason = "certified-needs-field"
	Locked                Reason = "locked-by-signature"
	BrokenSignature       Reason = "existing-signature-invalid"
	AlreadySigned         Reason = "already-signed"
	NoSuchPage            Reason = "no-such-page"
	OffPage               Reason = "off-page"
	NoSuchField           Reason = "no-such-field"
	FieldSigned           Reason = "field-already-signed"
	KeywordNotFound       Reason = "keyword-not-found"
	InvalidOption         Reason = "invalid-option"
	InvalidImage          Reason = "invalid-image"
	UnsuitableIdentity    Reason = "unsuitable-identity"
	CertificateRevoked    Reason = "certificate-revoked"
)

// Refusal is an error that repeating the request will not cure.
type Refusal struct {
	Reason Reason `json:"reason"`
	// Detail names the cause and what to do. Text from the file is quoted in it.
	Detail string `json:"detail"`
	// Fields lists the empty signature fields, where choosing one would help.
	Fields []string `json:"fields,omitempty"`
}

func (r *Refusal) Error() string { return fmt.Sprintf("%s (%s)", r.Detail, r.Reason) }

func refuse(reason Reason, format string, arguments ...any) *Refusal {
	return &Refusal{Reason: reason, Detail: fmt.Sprintf(format, arguments...)}
}

// offering adds the fields that could take the seal.
func (r *Refusal) offering(fields []string) *Refusal {
	const shown = 30
	if r.Fields = fields; len(fields) == 0 {
		r.Detail += "; the file has no empty signature field"
	} else {
		r.Detail += fmt.Sprintf("; the empty signature fields are %q", fields[:min(len(fields), shown)])
	}
	if len(fields) > shown {
		r.Detail += fmt.Sprintf(" and %d more", len(fields)-shown)
	}
	return r
}

var fileFaults = []struct {
	err    error
	reason Reason
	advice string
}{
	{pdf.ErrNotPDF, NotPDF, "export the document as a PDF"},
	{pdf.ErrTruncated, Truncated, "it was truncated in transfer or while being saved, so get it again"},
	{pdf.ErrDamaged, Damaged, "get a whole copy"},
	{pdf.ErrLimit, TooComplex, "export it again or split it"},
	{pdf.ErrPassword, WrongPassword, "check the password"},
	{pdf.ErrCertificate, CertificateEncrypted, "get a copy with a password or no encryption"},
	{pdf.ErrEncryption, UnsupportedEncryption, "get a copy with a password or no encryption"},
}

// explain turns a fault in a file into a refusal, and leaves other errors as they are.
func explain(err error, password string) error {
	if errors.Is(err, pdf.ErrPassword) && password == "" {
		return refuse(PasswordRequired, "the file is encrypted; give its password")
	}
	for _, fault := range fileFaults {
		if errors.Is(err, fault.err) {
			return refuse(fault.reason, "%v; %s", err, fault.advice)
		}
	}
	return err
}
