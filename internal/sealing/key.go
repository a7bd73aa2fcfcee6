package sealing

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/jsonx"
	"github.com/orbit-tasks/orbit/pades"
	"github.com/orbit-tasks/orbit/seal"
)

// privateKey is the secret part of an identity: a key, or the way to one in hardware.
type privateKey struct {
	PEM   string         `json:"pem,omitzero"`
	Token *seal.TokenKey `json:"token,omitzero"`
}

// certificate is what is shown of a key.
type certificate struct {
	Chain    string    `json:"chain"`
	Subject  string    `json:"subject"`
	SHA256   string    `json:"sha256"`
	NotAfter time.Time `json:"not_after"`
	Hardware bool      `json:"hardware,omitzero"`
}

func certificateOf(signer *pades.Identity) *certificate {
	return &certificate{
		Chain: string(pades.MarshalCertificates(signer.Chain)), Subject: signer.Name(), SHA256: signer.Fingerprint(), NotAfter: signer.Chain[0].NotAfter.UTC(),
	}
}

func (i *identity) setCertificate(c *certificate) {
	i.Certificate, i.Subject, i.CertificateSHA256, i.NotAfter, i.Hardware = c.Chain, c.Subject, c.SHA256, c.NotAfter, c.Hardware
}

var errNoModule = errors.New("the key is in a PKCS#11 token; start every node with --pkcs11-module")

func (s *Service) openKey(key *privateKey, chain string) (*pades.Identity, error) {
	switch {
	case key.Token == nil:
		return pades.ParseIdentity([]byte(key.PEM), []byte(chain), "")
	case s.config.PKCS11Module == "":
		return nil, errNoModule
	}
	return pades.OpenToken(pades.TokenKey{Module: s.config.PKCS11Module, Token: key.Token.Token, Label: key.Token.Label, PIN: key.Token.PIN}, []byte(chain))
}

func (p *space) decryptKey(of *identity) (*privateKey, error) {
	plain, err := p.node.vault.decrypt(of.Key, "key", p.app, of.Name)
	if err != nil {
		return nil, fmt.Errorf("the key of identity %q: %w", of.Name, err)
	}
	key := &privateKey{}
	return key, jsonx.Decode(plain, key)
}

// readKey checks the key and certificate of an update, and returns them ready to store. With a
// certificate alone, the key is that of current.
func (p *space) readKey(name string, update *seal.IdentityUpdate, current *identity) (encrypted []byte, described *certificate, err error) {
	key, file := &privateKey{Token: update.PKCS11}, cmp.Or(update.Key, string(update.PKCS12))
	var signer *pades.Identity
	switch {
	case len(file)+len(update.Certificate) > seal.MaxKeyBytes:
		return nil, nil, orbit.CodeTooLarge.Errorf("the key and certificates are over the limit of %d KiB", seal.MaxKeyBytes>>10)
	case update.Key != "" && len(update.PKCS12) > 0 || file != "" && key.Token != nil:
		return nil, nil, orbit.CodeInvalid.Errorf("give only one of key, pkcs12 and pkcs11")
	case file != "":
		if signer, err = pades.ParseIdentity([]byte(file), []byte(update.Certificate), update.Password); err == nil {
			var plain []byte
			plain, _, err = signer.MarshalPEM()
			key.PEM = string(plain)
		}
	case key.Token != nil:
		signer, err = p.node.openKey(key, update.Certificate)
	default:
		if key, err = p.decryptKey(current); err == nil {
			signer, err = p.node.openKey(key, update.Certificate)
		}
	}
	if errors.Is(err, errNoModule) {
		err = seal.CodeRefused.Errorf("%v", err)
	}
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = signer.Close() }()
	if err := signer.Check(time.Now()); err != nil {
		return nil, nil, err
	}
	described = certificateOf(signer)
	described.Hardware = key.Token != nil
	if encrypted, err = jsonx.Encode(key); err == nil {
		encrypted, err = p.node.vault.encrypt(encrypted, "key", p.app, name)
	}
	return encrypted, described, err
}
