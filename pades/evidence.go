package pades

import (
	"bytes"
	"context"
	"crypto/x509"
	"fmt"
	"slices"
	"time"

	"github.com/orbit-tasks/orbit/pades/internal/pdf"
)

// evidence is validation data, as a file's document security store holds it.
type evidence struct {
	certificates []*x509.Certificate
	responses    [][]byte
	lists        []*x509.RevocationList
}

// gather asks about each certificate of a chain, and returns the first that is revoked.
func (e *evidence) gather(ctx context.Context, authorities Authorities, chain []*x509.Certificate) (revoked *x509.Certificate, err error) {
	e.certificates = append(e.certificates, chain...)
	for i, certificate := range chain[:len(chain)-1] {
		s := e.status(certificate, chain[i+1], time.Now())
		if s == nil {
			if s, err = authorities.status(ctx, certificate, chain[i+1]); err != nil {
				return nil, err
			}
			e.add(s)
		}
		if !s.revokedAt.IsZero() {
			return certificate, nil
		}
	}
	return nil, nil
}

func (e *evidence) add(s *status) {
	if s.responder != nil {
		e.certificates = append(e.certificates, s.responder)
	}
	if !s.isCRL {
		e.responses = append(e.responses, s.raw)
	} else if list, err := x509.ParseRevocationList(s.raw); err == nil {
		e.lists = append(e.lists, list)
	}
}

// status returns a revocation if there is one, else an answer that was current at a time, else nil.
func (e *evidence) status(certificate, issuer *x509.Certificate, at time.Time) (found *status) {
	consider := func(s *status, err error) {
		if err == nil && (!s.revokedAt.IsZero() || found == nil && s.currentAt(at)) {
			found = s
		}
	}
	for _, response := range e.responses {
		if bytes.Contains(response, certificate.SerialNumber.Bytes()) { // Parsing checks a signature.
			consider(statusByOCSP(response, certificate, issuer))
		}
	}
	for _, list := range e.lists {
		consider(statusByCRL(list, certificate, issuer))
	}
	return found
}

// storedItems returns the certificates, responses or lists in a revision's store. An unreadable one
// proves nothing, and does no harm.
func storedItems(revision *pdf.Document, kind pdf.Name) (items [][]byte) {
	for _, item := range revision.Array(revision.Dict(revision.Catalog()["DSS"])[kind]) {
		_ = revision.Try(func() { items = append(items, revision.Decoded(revision.Stream(item))) })
	}
	return items
}

func storedEvidence(revision *pdf.Document) *evidence {
	e := &evidence{responses: storedItems(revision, "OCSPs")}
	for _, raw := range storedItems(revision, "Certs") {
		if certificate, err := x509.ParseCertificate(raw); err == nil {
			e.certificates = append(e.certificates, certificate)
		}
	}
	for _, raw := range storedItems(revision, "CRLs") {
		if list, err := x509.ParseRevocationList(raw); err == nil {
			e.lists = append(e.lists, list)
		}
	}
	return e
}

// store appends the evidence that the file lacks, and reads it back.
func (f *file) store(e evidence) error {
	items := map[pdf.Name][][]byte{"OCSPs": e.responses}
	for _, certificate := range e.certificates {
		items["Certs"] = append(items["Certs"], certificate.Raw)
	}
	for _, list := range e.lists {
		items["CRLs"] = append(items["CRLs"], list.Raw)
	}
	missing := func(kind pdf.Name) (absent [][]byte) {
		held := storedItems(f.Document, kind)
		for _, item := range items[kind] {
			if !slices.ContainsFunc(held, func(other []byte) bool { return bytes.Equal(item, other) }) {
				held, absent = append(held, item), append(absent, item)
			}
		}
		return absent
	}
	kinds := []pdf.Name{"Certs", "OCSPs", "CRLs"}
	update, dss, changed := f.Update(), f.Dict(f.Catalog()["DSS"]).Clone(), false
	for _, kind := range kinds {
		for _, item := range missing(kind) {
			array, _ := update.Resolve(dss[kind]).(pdf.Array)
			dss[kind], changed = append(slices.Clip(array), update.Add(pdf.Deflate(nil, item))), true
		}
	}
	if !changed {
		return nil
	}
	catalog := f.Catalog().Clone()
	if ref, ok := catalog["DSS"].(pdf.Ref); ok && f.Dict(ref) != nil {
		update.Set(ref, dss)
	} else {
		catalog["DSS"] = update.Add(dss)
		update.Set(f.root(), catalog)
	}
	if err := f.extend(update.Encode()); err != nil {
		return err
	}
	if slices.ContainsFunc(kinds, func(kind pdf.Name) bool { return missing(kind) != nil }) {
		return fmt.Errorf("%w: validation data added to it cannot be read back", pdf.ErrDamaged)
	}
	return nil
}
