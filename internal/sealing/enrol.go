package sealing

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/seal"
)

const taskIdentity = "orbit-seal.identity"

// identityChange is the payload that adds, changes or deletes an identity. Absent parts stay as they are.
type identityChange struct {
	Key         []byte       `json:"key,omitzero"`
	Certificate *certificate `json:"certificate,omitzero"`
	Image       string       `json:"image,omitzero"`
	Credentials []string     `json:"credentials,omitzero"`
	Disabled    *bool        `json:"disabled,omitzero"`
	Delete      bool         `json:"delete,omitzero"`
	// By is the caller for whom a node submitted it.
	By string `json:"by"`
}

func (p *space) changeableIdentity(ctx context.Context, name string) (*identity, error) {
	if name == seal.DemoIdentity {
		return nil, orbit.CodeInvalid.Errorf(`the identity "demo" is built in, and goes away when you add one with another name`)
	}
	if err := checkIdentityName(name); err != nil {
		return nil, err
	}
	return p.keyState[identity](ctx, identityPrefix+name)
}

func needsKey(name string) error {
	return orbit.CodeInvalid.Errorf("there is no identity %q yet; a new one needs key and certificate, pkcs12 or pkcs11", name)
}

func (c *caller) putIdentity(ctx context.Context, name string, update *seal.IdentityUpdate) (*seal.Identity, error) {
	p := c.space
	current, err := p.changeableIdentity(ctx, name)
	if err != nil {
		return nil, err
	}
	hasKey := update.Key != "" || len(update.PKCS12) > 0 || update.PKCS11 != nil
	switch {
	case !hasKey && !current.exists():
		return nil, needsKey(name)
	case len(update.Credentials) > orbit.MaxBatchItems || slices.ContainsFunc(update.Credentials, func(name string) bool { return name == "" || len(name) > orbit.MaxKeyBytes }):
		return nil, orbit.CodeInvalid.Errorf("credentials must be at most %d names of Orbit credentials", orbit.MaxBatchItems)
	}
	payload := identityChange{Credentials: update.Credentials, Disabled: update.Disabled, By: c.Name}
	if hasKey || update.Certificate != "" {
		if payload.Key, payload.Certificate, err = p.readKey(name, update, current); err != nil {
			return nil, err
		}
	}
	if len(update.Image) > 0 {
		if payload.Image, err = p.putImage(ctx, update.Image); err != nil {
			return nil, err
		}
	}
	return p.perform[seal.Identity](ctx, p.queue, taskIdentity, identityPrefix+name, payload)
}

func (c *caller) deleteIdentity(ctx context.Context, name string) error {
	p := c.space
	current, err := p.changeableIdentity(ctx, name)
	if err == nil && current.exists() {
		_, err = p.perform[seal.Identity](ctx, p.queue, taskIdentity, identityPrefix+name, identityChange{Delete: true, By: c.Name})
	}
	return err
}

func (p *space) changeIdentity(ctx context.Context, job *orbit.Job[identityChange]) (*seal.Identity, error) {
	if err := p.requireManager(ctx, job.Task); err != nil {
		return nil, err
	}
	name, isIdentity := strings.CutPrefix(job.Task.SerialKey, identityPrefix)
	if !isIdentity {
		return nil, orbit.CodeInvalid.Errorf("the serial key must start with %q", identityPrefix)
	}
	var state identity
	if err := job.KeyState(&state); err != nil {
		return nil, err
	}
	given, created := &job.Payload, !state.exists()
	if given.Certificate != nil {
		state.Key = given.Key
		state.setCertificate(given.Certificate)
	}
	if created {
		state.Credentials = []string{given.By}
	}
	if given.Credentials != nil {
		state.Credentials = given.Credentials
	}
	if given.Disabled != nil {
		state.Disabled = *given.Disabled
	}
	state.ImageSHA256 = cmp.Or(given.Image, state.ImageSHA256)
	if given.Delete {
		state = identity{}
	} else if !state.exists() {
		return nil, needsKey(name)
	}
	state.Name, state.UpdatedAt, state.UpdatedBy = name, job.Task.StartedAt, given.By
	// The result goes into an event, so it leaves out even the encrypted key.
	return &state.Identity, job.SetKeyState(state)
}
