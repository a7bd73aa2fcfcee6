package sealing

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/seal"
)

const minSecretLength = 16

var errOtherSecret = errors.New("it was encrypted with an ORBIT_SEAL_SECRET that this node does not have; give every node the same one")

// vault encrypts keys and passwords. The nonce is a keyed digest of what is encrypted, so a
// repeated request has the same payload, and Orbit knows it for a duplicate. A nil vault has no secret.
type vault struct {
	aead     cipher.AEAD
	nonceKey []byte
	// id starts every ciphertext, to tell a node with the wrong secret from a forged payload.
	id []byte
}

func newVault(secret string) (*vault, error) {
	if secret = strings.TrimSpace(secret); secret == "" {
		return nil, nil
	}
	if len(secret) < minSecretLength {
		return nil, fmt.Errorf("ORBIT_SEAL_SECRET must be %d or more characters; make one with: openssl rand -base64 32", minSecretLength)
	}
	keys, err := hkdf.Key(sha256.New, []byte(secret), nil, "orbit-seal vault", 32+32+8)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(keys[:32])
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCM(block)
	return &vault{aead: aead, nonceKey: keys[32:64], id: keys[64:]}, err
}

func mac(key []byte, parts ...[]byte) []byte {
	hash := hmac.New(sha256.New, key)
	for _, part := range parts {
		hash.Write(digest(part))
	}
	return hash.Sum(nil)
}

// encrypt binds the ciphertext to a purpose, so that a copy is of no use elsewhere.
func (v *vault) encrypt(plain []byte, purpose ...string) ([]byte, error) {
	if v == nil {
		return nil, seal.CodeRefused.Errorf("keys and passwords are stored only encrypted; start every node with the same ORBIT_SEAL_SECRET")
	}
	bound := fmt.Appendf(nil, "%q", purpose)
	nonce := mac(v.nonceKey, bound, plain)[:v.aead.NonceSize()]
	return v.aead.Seal(slices.Concat(v.id, nonce), nonce, plain, bound), nil
}

func (v *vault) made(ciphertext []byte) bool { return v != nil && bytes.HasPrefix(ciphertext, v.id) }

func (v *vault) decrypt(ciphertext []byte, purpose ...string) ([]byte, error) {
	if !v.made(ciphertext) {
		return nil, errOtherSecret
	}
	if rest, size := ciphertext[len(v.id):], v.aead.NonceSize(); len(rest) >= size {
		if plain, err := v.aead.Open(nil, rest[:size], rest[size:], fmt.Appendf(nil, "%q", purpose)); err == nil {
			return plain, nil
		}
	}
	return nil, orbit.CodeForbidden.Errorf("the encrypted value was made for another use; send the request through orbit-seal")
}

// encryptPassword makes a PDF's password usable only for one document, by one credential.
func (p *space) encryptPassword(password, id, credential string) ([]byte, error) {
	return p.node.vault.encrypt([]byte(password), "password", p.app, id, credential)
}

func (p *space) decryptPassword(encrypted []byte, id, credential string) (string, error) {
	password, err := p.node.vault.decrypt(encrypted, "password", p.app, id, credential)
	if err != nil {
		return "", fmt.Errorf("the PDF's password: %w", err)
	}
	return string(password), nil
}
