package cms

import (
	"bytes"
	"crypto"
	"crypto/rand"
	"crypto/x509"
	"encoding/asn1"
	"errors"
	"fmt"
	"slices"
	"time"
)

// Token is an RFC 3161 timestamp.
type Token struct {
	*Message
	Raw  []byte
	Time time.Time
	// ImprintHash is the algorithm of the digest that Verify takes.
	ImprintHash crypto.Hash

	imprint, nonce []byte
}

// ParseToken reads a timestamp token.
func ParseToken(data []byte) (*Token, error) {
	message, err := Parse(data)
	if err != nil {
		return nil, err
	}
	whole, _ := readNode(data, 0)
	info, _ := readNode(message.Content, 0)
	parts := info.children()
	if message.contentType != oidTimestampInfo || len(parts) < 5 || parts[4].tag != tagTime {
		return nil, ErrMalformed
	}
	token := &Token{Message: message, Raw: whole.raw, imprint: parts[2].at(1).octets()}
	if token.Time, err = time.Parse("20060102150405Z0700", string(parts[4].body)); err != nil {
		return nil, ErrMalformed
	}
	if i := slices.IndexFunc(parts[5:], func(n node) bool { return n.tag == tagInteger }); i >= 0 {
		token.nonce = parts[5+i].body
	}
	token.ImprintHash, err = hashOf(parts[2].at(0))
	return token, err
}

// Verify checks that a timestamp authority signed the token for a digest.
func (t *Token) Verify(digest []byte) error {
	if !bytes.Equal(t.imprint, digest) {
		return ErrDigest
	}
	if err := t.Message.Verify(Sum(t.Hash, t.Content)); err != nil {
		return err
	}
	if !slices.Contains(t.Signer.ExtKeyUsage, x509.ExtKeyUsageTimeStamping) {
		return errors.New("its certificate is not for timestamps")
	}
	return nil
}

// Request asks for a timestamp on a SHA-256 digest.
type Request struct{ digest, nonce []byte }

// NewRequest makes a request with a fresh nonce.
func NewRequest(digest []byte) Request {
	nonce := make([]byte, 8)
	_, _ = rand.Read(nonce)         // It never fails.
	nonce[0] = nonce[0]&0x3F | 0x40 // Positive, with no leading zero.
	return Request{digest, nonce}
}

// Encode returns the request as DER.
func (r Request) Encode() []byte {
	wantCertificates := []byte{asn1.TagBoolean, 1, 0xFF}
	imprint := sequence(sequence(encodeOID(oidSHA256), asn1.NullBytes), wrap(tagOctetString, r.digest))
	return sequence(version1, imprint, wrap(tagInteger, r.nonce), wantCertificates)
}

// Accept returns the token in a reply, if it answers this request.
func (r Request) Accept(reply []byte) (*Token, error) {
	root, _ := readNode(reply, 0)
	if root.at(0, 0).tag != tagInteger {
		return nil, errors.New("it is not a timestamp reply")
	}
	if status := root.at(0, 0).decode[int](); status > 1 {
		return nil, fmt.Errorf("the request was rejected with status %d %.200q", status, root.at(0, 1, 0).body)
	}
	token, err := ParseToken(root.at(1).raw)
	switch {
	case err != nil:
		return nil, err
	case token.ImprintHash != crypto.SHA256 || !bytes.Equal(token.imprint, r.digest):
		return nil, errors.New("it is for another digest")
	case !bytes.Equal(token.nonce, r.nonce):
		return nil, errors.New("it has another nonce than the request")
	}
	return token, token.Verify(r.digest)
}
