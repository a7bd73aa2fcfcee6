package cms

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/x509"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"time"
)

// Message is signed data with one signer.
type Message struct {
	// Signer is nil if its certificate is missing or unreadable.
	Signer       *x509.Certificate
	Certificates []*x509.Certificate
	// Hash is the algorithm of the digest that Verify takes.
	Hash crypto.Hash
	// Content is nil in a detached signature.
	Content []byte
	// Value is the bare signature.
	Value []byte

	contentType, algorithm     string
	signerID, signed, unsigned node
	unreadable                 error
}

const maxCertificates = 100

// Parse reads signed data. Padding after it is ignored.
func Parse(data []byte) (*Message, error) {
	root, _ := readNode(data[:min(len(data), MaxSize)], 0)
	signedData := root.at(1, 0)
	parts := signedData.children()
	if root.at(0).oid() != oidSignedData || len(parts) < 4 {
		return nil, ErrMalformed
	}
	signers, certificates := parts[len(parts)-1].children(), signedData.tagged(tagContext0).children()
	if len(signers) != 1 || len(certificates) > maxCertificates {
		return nil, ErrMalformed
	}
	signer := signers[0]
	m := &Message{
		contentType: parts[2].at(0).oid(), Content: parts[2].at(1, 0).octets(),
		signerID: signer.at(1), signed: signer.tagged(tagContext0), unsigned: signer.tagged(tagContext1),
	}
	next := 3
	if m.signed.raw != nil {
		next++
	}
	m.algorithm, m.Value = signer.at(next, 0).oid(), signer.at(next+1).octets()
	for _, raw := range certificates {
		certificate, err := x509.ParseCertificate(raw.raw)
		if err != nil {
			m.unreadable = err
			continue
		}
		m.Certificates = append(m.Certificates, certificate)
	}
	m.Signer = findSigner(m.signerID, m.Certificates)
	var err error
	m.Hash, err = hashOf(signer.at(2))
	return m, err
}

// Supply looks for a missing signer among other certificates.
func (m *Message) Supply(certificates func() []*x509.Certificate) {
	if m.Signer == nil {
		m.Signer = findSigner(m.signerID, certificates())
	}
}

// findSigner prefers the exact issuer. Some signers spell its name otherwise than the certificate.
func findSigner(id node, certificates []*x509.Certificate) (found *x509.Certificate) {
	serial := id.at(1).decode[*big.Int]()
	for _, certificate := range certificates {
		if id.tag != tagSequence && len(id.body) > 0 && bytes.Equal(id.body, certificate.SubjectKeyId) {
			return certificate
		}
		if serial != nil && serial.Cmp(certificate.SerialNumber) == 0 {
			if found = certificate; bytes.Equal(id.at(0).raw, certificate.RawIssuer) {
				break
			}
		}
	}
	return found
}

func (n node) attribute(id string) node {
	for _, attribute := range n.children() {
		if attribute.at(0).oid() == id {
			return attribute.at(1, 0)
		}
	}
	return node{}
}

// SigningTime is the time that the signer claims, or zero.
func (m *Message) SigningTime() time.Time {
	return m.signed.attribute(oidSigningTime).decode[time.Time]()
}

// Timestamp returns the token that covers Value, or nil.
func (m *Message) Timestamp() []byte { return m.unsigned.attribute(oidTimestampToken).raw }

// BindsCertificate reports whether the signature covers its certificate, as CAdES requires.
func (m *Message) BindsCertificate() bool {
	return m.signed.attribute(oidSigningCertificateV2).raw != nil || m.signed.attribute(oidSigningCertificate).raw != nil
}

// Verify checks the signature against the digest of what it signs.
func (m *Message) Verify(digest []byte) error {
	var message []byte
	if m.signed.raw != nil {
		if !bytes.Equal(m.signed.attribute(oidMessageDigest).octets(), digest) {
			return ErrDigest
		}
		if m.signed.attribute(oidContentType).oid() != m.contentType {
			return ErrMalformed
		}
		message = slices.Concat([]byte{tagSet}, m.signed.raw[1:])
		digest = Sum(m.Hash, message)
	}
	switch {
	case m.Signer == nil && m.unreadable != nil:
		return fmt.Errorf("%w: %w", ErrUncheckable, m.unreadable)
	case m.Signer == nil:
		return fmt.Errorf("%w: it lacks its signer's certificate", ErrUncheckable)
	case message == nil && m.Signer.PublicKeyAlgorithm == x509.Ed25519:
		return ErrUncheckable
	}
	return cmp.Or(m.checkBinding(), checkSignature(m.Signer.PublicKey, m.algorithm, m.Hash, message, digest, m.Value))
}

func (m *Message) checkBinding() (err error) {
	hash, id := crypto.SHA256, m.signed.attribute(oidSigningCertificateV2).at(0, 0)
	if id.raw == nil {
		hash, id = crypto.SHA1, m.signed.attribute(oidSigningCertificate).at(0, 0)
	}
	if id.at(0).tag == tagSequence {
		if hash, err = hashOf(id.at(0)); err != nil {
			return err
		}
	}
	if id.raw != nil && !bytes.Equal(id.tagged(tagOctetString).body, Sum(hash, m.Signer.Raw)) {
		return ErrSignature
	}
	return nil
}

// VerifyBare checks the signature of the format adbe.x509.rsa_sha1, which names no digest.
func VerifyBare(certificate *x509.Certificate, data []byte, digest func(crypto.Hash) []byte) error {
	value, _ := readNode(data, 0)
	err := ErrMalformed
	for _, hash := range []crypto.Hash{crypto.SHA1, crypto.SHA256, crypto.SHA384, crypto.SHA512} {
		if err = checkSignature(certificate.PublicKey, "", hash, nil, digest(hash), value.octets()); !errors.Is(err, ErrSignature) {
			break
		}
	}
	return err
}

// Unbundle returns the certificates of a PKCS#7 bundle, one after another. It returns other data as it is.
func Unbundle(data []byte) []byte {
	if root, _ := readNode(data, 0); root.at(0).oid() == oidSignedData {
		return root.at(1, 0).tagged(tagContext0).body
	}
	return data
}
