package seal

import (
	"context"
	"net/http"
	"time"
)

// DemoIdentity names the identity that exists until a real one is added. Anyone who may submit can use it.
const DemoIdentity = "demo"

// Identity is who signs. Its key is never shown.
type Identity struct {
	Name              string    `json:"name"`
	Subject           string    `json:"subject"`
	CertificateSHA256 string    `json:"certificate_sha256"`
	NotAfter          time.Time `json:"not_after"`
	Certificate       string    `json:"certificate" doc:"The chain as PEM."`
	Hardware          bool      `json:"hardware" doc:"The key is in a PKCS#11 token."`
	ImageSHA256       string    `json:"image_sha256,omitzero"`
	Credentials       []string  `json:"credentials" doc:"The names of the credentials that may use it."`
	Disabled          bool      `json:"disabled"`
	UpdatedAt         time.Time `json:"updated_at,omitzero"`
	UpdatedBy         string    `json:"updated_by,omitzero"`
}

// IdentityUpdate adds an identity, or changes the parts that are given. A new one needs one of
// Key, PKCS12 and PKCS11. A Certificate alone renews the key that is there.
type IdentityUpdate struct {
	Key         string    `json:"key,omitzero" doc:"A private key as PEM."`
	PKCS12      []byte    `json:"pkcs12,omitzero" doc:"A .p12 or .pfx file, in base64."`
	Password    string    `json:"password,omitzero" doc:"Of key or pkcs12."`
	PKCS11      *TokenKey `json:"pkcs11,omitzero"`
	Certificate string    `json:"certificate,omitzero" doc:"The certificate and its chain as PEM."`
	Image       []byte    `json:"image,omitzero" doc:"A PNG or JPEG file, in base64."`
	Credentials []string  `json:"credentials,omitzero" doc:"Who may use it. For a new identity, the caller by default."`
	Disabled    *bool     `json:"disabled,omitzero"`
}

// TokenKey names a key in the PKCS#11 module that the nodes were started with.
type TokenKey struct {
	Token string `json:"token" doc:"The token's label."`
	Label string `json:"label" doc:"The key's label."`
	PIN   string `json:"pin"`
}

// IdentityList is an app's identities, by name.
type IdentityList struct {
	Identities []Identity `json:"identities"`
}

func identityPath(name string) string { return "/v1/identities/" + segment(name) }

// PutIdentity adds or changes an identity. When it returns, the change holds on every node.
func (c *Client) PutIdentity(ctx context.Context, name string, update IdentityUpdate) (*Identity, error) {
	return c.send[Identity](ctx, request{method: http.MethodPut, path: identityPath(name), body: update})
}

// Identity returns one identity.
func (c *Client) Identity(ctx context.Context, name string) (*Identity, error) {
	return c.send[Identity](ctx, request{method: http.MethodGet, path: identityPath(name)})
}

// Identities lists the identities.
func (c *Client) Identities(ctx context.Context) (*IdentityList, error) {
	return c.send[IdentityList](ctx, request{method: http.MethodGet, path: "/v1/identities"})
}

// DeleteIdentity removes an identity. Its seals stay. It is not an error if there is none.
func (c *Client) DeleteIdentity(ctx context.Context, name string) error {
	_, err := c.send[struct{}](ctx, request{method: http.MethodDelete, path: identityPath(name)})
	return err
}
