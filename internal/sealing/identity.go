package sealing

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/pades"
	"github.com/orbit-tasks/orbit/seal"
)

// identityPrefix starts the serial key of an identity.
const identityPrefix = seal.ReservedPrefix + "identity:"

// identity is the state of an identity's key. Each seal reads it afresh, so a change holds on all nodes at once.
type identity struct {
	seal.Identity
	// Key is an encrypted privateKey. A deleted identity has none, and remains so that demo does not return.
	Key []byte `json:"key,omitzero"`
}

func (i *identity) exists() bool { return i != nil && len(i.Key) > 0 }

func checkIdentityName(name string) error {
	if name == "" || len(name) > 200 || checkText("", name) != nil || strings.ContainsFunc(name, unicode.IsControl) {
		return orbit.CodeInvalid.Errorf("an identity's name must be 1 to 200 bytes of text, with no control characters")
	}
	return nil
}

// demoIdentity returns nil once a real identity has been added.
func (p *space) demoIdentity(ctx context.Context) (*identity, error) {
	page, err := p.queue.ListKeyStates(ctx, identityPrefix, orbit.Page{Limit: 1})
	if err != nil || len(page.KeyStates) > 0 {
		return nil, err
	}
	demo, err := p.node.demo()
	if err != nil {
		return nil, err
	}
	found := &identity{Name: seal.DemoIdentity}
	found.setCertificate(certificateOf(demo))
	return found, nil
}

func (p *space) identity(ctx context.Context, name string) (*identity, error) {
	if err := checkIdentityName(name); err != nil {
		return nil, err
	}
	if name == seal.DemoIdentity {
		demo, err := p.demoIdentity(ctx)
		if demo == nil && err == nil {
			err = orbit.CodeNotFound.Errorf(`the identity "demo" went away when a real one was added; name one of those as identity`)
		}
		return demo, err
	}
	found, err := p.keyState[identity](ctx, identityPrefix+name)
	if err == nil && !found.exists() {
		return nil, orbit.CodeNotFound.Errorf("there is no identity %q; add it with orbit-seal identities put", name)
	}
	return found, err
}

func (p *space) storedIdentities(ctx context.Context) (all []*identity, err error) {
	for stored, err := range p.keyStates(ctx, identityPrefix) {
		if err != nil {
			return nil, err
		}
		found, err := decodeState[identity](stored.Key, stored.Value)
		if err != nil {
			return nil, err
		}
		if found.exists() {
			all = append(all, found)
		}
	}
	return all, nil
}

func (p *space) identities(ctx context.Context) (list []seal.Identity, err error) {
	demo, err := p.demoIdentity(ctx)
	if err != nil {
		return nil, err
	}
	if demo != nil {
		return []seal.Identity{demo.Identity}, nil
	}
	stored, err := p.storedIdentities(ctx)
	for _, found := range stored {
		list = append(list, found.Identity)
	}
	return list, err
}

// mayUse says why a credential cannot seal as an identity.
func mayUse(identity *seal.Identity, credential string) error {
	switch {
	case identity.Name != seal.DemoIdentity && !slices.Contains(identity.Credentials, credential):
		return orbit.CodeForbidden.Errorf("credential %q may not use identity %q; add it to the identity's credentials", credential, identity.Name)
	case identity.Disabled:
		return seal.CodeRefused.Errorf("identity %q is disabled", identity.Name)
	}
	return nil
}

func (p *space) usableIdentity(ctx context.Context, name, credential string) (*identity, error) {
	found, err := p.identity(ctx, name)
	if errors.Is(err, orbit.ErrNotFound) {
		// "Not found" would be taken to mean the document.
		return nil, seal.CodeRefused.Errorf("%s", explain(err).Detail)
	}
	if err != nil {
		return nil, err
	}
	return found, mayUse(&found.Identity, credential)
}

// openIdentity returns an identity's signer for a credential. The caller closes it.
func (p *space) openIdentity(ctx context.Context, name, credential string) (*pades.Identity, error) {
	found, err := p.usableIdentity(ctx, name, credential)
	if err != nil {
		return nil, err
	}
	if name == seal.DemoIdentity {
		return p.node.demo()
	}
	key, err := p.decryptKey(found)
	if err != nil {
		return nil, err
	}
	var image *pades.Image
	if found.ImageSHA256 != "" {
		if image, err = p.image(ctx, found.ImageSHA256); err != nil {
			return nil, err
		}
	}
	signer, err := p.node.openKey(key, found.Certificate)
	if err == nil {
		signer.Image = image
	}
	return signer, err
}

// checkSecret refuses a secret that opens none of the identities. With no secret a node does
// start, so that a lost one locks nobody out of their documents.
func (p *space) checkSecret(ctx context.Context) error {
	stored, err := p.storedIdentities(ctx)
	if err != nil || len(stored) == 0 || slices.ContainsFunc(stored, func(i *identity) bool { return p.node.vault.made(i.Key) }) {
		return err
	}
	if p.node.vault == nil {
		p.node.log.Warn("ORBIT_SEAL_SECRET is not set, so this node cannot use the stored identities")
		return nil
	}
	return fmt.Errorf("identity %q: %w. If it is lost, start with none, delete the identities, and add them again under a new one", stored[0].Name, errOtherSecret)
}
