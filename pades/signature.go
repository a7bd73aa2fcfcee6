package pades

import (
	"bytes"
	"cmp"
	"context"
	"crypto"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"

	"github.com/orbit-tasks/orbit/pades/internal/cms"
	"github.com/orbit-tasks/orbit/pades/internal/pdf"
)

const (
	formatCAdES     = "ETSI.CAdES.detached"
	formatTimestamp = "ETSI.RFC3161"
)

// signature is a signed field of a file. The fields after covers are set by audit.
type signature struct {
	field  pdf.Field
	dict   pdf.Dict
	format pdf.Name
	covers byteRange

	signer       *x509.Certificate
	certificates []*x509.Certificate
	message      *cms.Message
	// token is the timestamp on the signature, or the document timestamp itself.
	token *cms.Token
	// fault says why it is not intact, and tokenFault why its timestamp is not.
	fault, tokenFault error
	later             changeSet
}

func (s *signature) isTimestamp() bool { return s.format == formatTimestamp }

// findSignatures lists signatures from the oldest.
func (f *file) findSignatures() (found []*signature) {
	seen := map[pdf.Ref]bool{}
	for _, field := range f.fields {
		ref, shared := field.Value.(pdf.Ref)
		if field.Type != "Sig" || f.Dict(field.Value) == nil || shared && seen[ref] {
			continue
		}
		seen[ref] = true
		s := &signature{field: field, dict: f.Dict(field.Value)}
		s.format = f.Name(s.dict["SubFilter"])
		if r := f.Array(s.dict["ByteRange"]); len(r) == 4 && f.Int(r[0]) == 0 {
			s.covers = byteRange{f.Int(r[1]), f.Int(r[2]), f.Int(r[2]) + f.Int(r[3])}
		}
		found = append(found, s)
	}
	slices.SortStableFunc(found, func(a, b *signature) int { return cmp.Compare(a.covers.gapStart, b.covers.gapStart) })
	return found
}

// audit checks every signature, and what was done to the file after it.
func (f *file) audit(ctx context.Context) error {
	var covered int64
	for _, s := range f.signatures {
		// Each lies in a revision of its own. This also keeps the hashing linear.
		if s.covers.gapStart > 0 && s.covers.gapStart < covered {
			s.fault = errors.New("it lies inside the bytes of an earlier signature")
			continue
		}
		if err := f.checkIntact(ctx, s); err != nil {
			return err
		}
		if s.covers.end <= f.Size() {
			covered = max(covered, s.covers.end)
		}
	}
	after, later := f.Document, changeSet{}
	for _, s := range slices.Backward(f.signatures) {
		if s.fault != nil && !errors.Is(s.fault, cms.ErrUncheckable) {
			continue
		}
		if before := f.Revision(s.covers.end); before == nil {
			later.note(ContentChanged, "the file's structure was replaced")
		} else {
			later.add(compare(before, after))
			after = before
		}
		s.later = later
	}
	return ctx.Err()
}

// checkIntact sets a signature's fault. Its own error is a failure to read.
func (f *file) checkIntact(ctx context.Context, s *signature) (err error) {
	value := f.String(s.dict["Contents"])
	if s.fault = f.checkRange(s.covers, value); s.fault == nil {
		s.fault = f.checkValue(s, value, func(algorithm crypto.Hash) []byte {
			digest, failure := f.digests.sum(ctx, algorithm, s.covers)
			err = cmp.Or(err, failure)
			return digest
		})
	}
	return err
}

// checkRange makes sure that nothing but the signature's own value is left out of what it signs.
func (f *file) checkRange(r byteRange, value []byte) error {
	if r.gapStart <= 0 || r.gapEnd < r.gapStart+2 || r.end < r.gapEnd || r.end > f.Size() {
		return errors.New("it was never finished, or its byte range does not fit the file")
	}
	gap := bytes.Join(bytes.Fields(f.Bytes(r.gapStart, min(r.gapEnd-r.gapStart, 4*cms.MaxSize))), nil)
	if r.gapEnd-r.gapStart > 4*cms.MaxSize || !bytes.EqualFold(gap, []byte("<"+hex.EncodeToString(value)+">")) {
		return errors.New("its byte range does not match its place in the file, which has been altered")
	}
	return nil
}

func (f *file) checkValue(s *signature, value []byte, digest func(crypto.Hash) []byte) (err error) {
	switch s.format {
	case formatTimestamp:
		if s.token, err = cms.ParseToken(value); err != nil {
			return err
		}
		s.token.Supply(f.storedCertificates)
		s.signer, s.certificates = s.token.Signer, s.token.Certificates
		return s.token.Verify(digest(s.token.ImprintHash))
	case "adbe.x509.rsa_sha1":
		return f.checkBareValue(s, value, digest)
	case formatCAdES, "adbe.pkcs7.detached", "adbe.pkcs7.sha1":
	default:
		return fmt.Errorf("%w: its format %q is not supported", cms.ErrUncheckable, s.format)
	}
	if s.message, err = cms.Parse(value); s.message != nil {
		s.signer, s.certificates = s.message.Signer, s.message.Certificates
	}
	switch m := s.message; {
	case err != nil:
	case s.format != "adbe.pkcs7.sha1" || m.Content == nil:
		err = m.Verify(digest(m.Hash))
	case !bytes.Equal(m.Content, digest(crypto.SHA1)):
		err = cms.ErrDigest
	default:
		err = m.Verify(cms.Sum(m.Hash, m.Content))
	}
	if err != nil || s.message.Timestamp() == nil {
		return err
	}
	token, err := cms.ParseToken(s.message.Timestamp())
	if err == nil {
		token.Supply(func() []*x509.Certificate { return slices.Concat(s.certificates, f.storedCertificates()) })
		err = token.Verify(cms.Sum(token.ImprintHash, s.message.Value))
	}
	// The signature stands without its timestamp, which then proves nothing.
	if s.tokenFault = err; err == nil {
		s.token = token
	}
	return nil
}

func (f *file) storedCertificates() []*x509.Certificate {
	return storedEvidence(f.Document).certificates
}

func (f *file) checkBareValue(s *signature, value []byte, digest func(crypto.Hash) []byte) error {
	for _, raw := range f.List(s.dict["Cert"]) {
		certificate, err := x509.ParseCertificate(f.String(raw))
		if err != nil {
			return fmt.Errorf("%w: %w", cms.ErrUncheckable, err)
		}
		s.certificates = append(s.certificates, certificate)
	}
	if len(s.certificates) == 0 {
		return cms.ErrMalformed
	}
	s.signer = s.certificates[0]
	return cms.VerifyBare(s.signer, value, digest)
}
