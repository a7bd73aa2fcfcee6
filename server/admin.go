package server

import (
	"context"
	"errors"
	"regexp"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/auth"
	"github.com/orbit-tasks/orbit/internal/store"
)

var tokenPattern = regexp.MustCompile(`^[!-~]{16,}$`)

func checkAdminToken(token string) error {
	if token != "" && !tokenPattern.MatchString(token) {
		return errors.New("the admin token (ORBIT_ADMIN_TOKEN) must be 16 or more ASCII characters with no spaces; leave it unset for a random one")
	}
	return nil
}

// bootstrap makes the default app and the admin token, unless they exist. It returns the admin
// token if this node knows it.
func bootstrap(ctx context.Context, db *store.Store, config *Config) (string, error) {
	if _, err := db.EnsureApp(ctx, orbit.DefaultApp); err != nil {
		return "", err
	}
	existing, err := db.Credentials(ctx, "")
	if err != nil {
		return "", err
	}
	token := config.AdminToken
	if token == "" {
		// The token is saved before it is stored, so that no crash leaves one that nobody knows.
		if token, err = auth.SavedOrNewToken(config.DataDir, len(existing) == 0); err != nil || token == "" {
			return "", err
		}
	}
	admin, err := db.AddCredential(ctx, store.Credential{Name: auth.AdminName, TokenHash: auth.Hash(token), Scopes: orbit.Scopes()})
	switch {
	case err != nil:
		return "", err
	case admin.TokenHash == auth.Hash(token):
		return token, nil
	case config.AdminToken != "":
		config.Logger.Warn("ORBIT_ADMIN_TOKEN is ignored: the database already has another admin token")
	default:
		config.Logger.Warn("the saved admin token is not the one of this database", "file", auth.TokenFile(config.DataDir))
	}
	return "", nil
}
