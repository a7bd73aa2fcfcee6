package cms

import (
	"bytes"
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/asn1"
	"slices"
)

// Signature is a detached CAdES signature. It has no signing time, which PAdES keeps elsewhere.
type Signature struct {
	// Value is what a timestamp on the signature must cover.
	Value []byte
	// Timestamp is the token to embed, if any.
	Timestamp []byte

	chain      []*x509.Certificate
	attributes []byte
}

func attribute(id string, value []byte) []byte { return sequence(encodeOID(id), wrap(tagSet, value)) }

// sorted joins the members of a set in the order that DER requires.
func sorted(members ...[]byte) []byte {
	slices.SortFunc(members, bytes.Compare)
	return slices.Concat(members...)
}

func serialOf(certificate *x509.Certificate) []byte {
	serial, _ := asn1.Marshal(certificate.SerialNumber) // A parsed certificate has one.
	return serial
}

// Sign signs a SHA-256 digest as the first certificate of a chain.
func Sign(digest []byte, signer crypto.Signer, chain []*x509.Certificate) (*Signature, error) {
	const directoryName = 0xA4
	own := chain[0]
	issuerSerial := sequence(sequence(wrap(directoryName, own.RawIssuer)), serialOf(own))
	attributes := sorted(
		attribute(oidContentType, encodeOID(oidData)),
		attribute(oidMessageDigest, wrap(tagOctetString, digest)),
		attribute(oidSigningCertificateV2, sequence(sequence(sequence(wrap(tagOctetString, Sum(crypto.SHA256, own.Raw)), issuerSerial)))),
	)
	value, err := signer.Sign(rand.Reader, Sum(crypto.SHA256, wrap(tagSet, attributes)), crypto.SHA256)
	return &Signature{Value: value, chain: chain, attributes: attributes}, err
}

var version1 = []byte{tagInteger, 1, 1}

// Encode returns the signature as DER.
func (s *Signature) Encode() []byte {
	own, digestAlgorithm := s.chain[0], sequence(encodeOID(oidSHA256))
	algorithm := sequence(encodeOID(oidECDSAWithSHA256))
	if _, ok := own.PublicKey.(*rsa.PublicKey); ok {
		algorithm = sequence(encodeOID(oidRSAWithSHA256), asn1.NullBytes)
	}
	var unsigned []byte
	if s.Timestamp != nil {
		unsigned = wrap(tagContext1, attribute(oidTimestampToken, s.Timestamp))
	}
	signer := sequence(version1, sequence(own.RawIssuer, serialOf(own)), digestAlgorithm,
		wrap(tagContext0, s.attributes), algorithm, wrap(tagOctetString, s.Value), unsigned)
	certificates := make([][]byte, len(s.chain))
	for i, certificate := range s.chain {
		certificates[i] = certificate.Raw
	}
	return sequence(encodeOID(oidSignedData), wrap(tagContext0, sequence(
		version1, wrap(tagSet, digestAlgorithm), sequence(encodeOID(oidData)),
		wrap(tagContext0, sorted(certificates...)), wrap(tagSet, signer),
	)))
}
