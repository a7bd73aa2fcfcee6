package server

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/auth"
	"github.com/orbit-tasks/orbit/internal/durable"
	"github.com/orbit-tasks/orbit/internal/store"
)

// TokenFile is where a node with this data directory saves a generated admin token.
func TokenFile(dataDir string) string { return filepath.Join(dataDir, "admin-token") }

// SavedToken returns the admin token saved in a data directory.
func SavedToken(dataDir string) (string, error) {
	data, err := os.ReadFile(TokenFile(dataDir))
	return strings.TrimSpace(string(data)), err
}

// SaveToken replaces the admin token saved in a data directory.
func SaveToken(dataDir, token string) error {
	return durable.Replace(TokenFile(dataDir), tokenLine(token))
}

func tokenLine(token string) func(io.Writer) error {
	return func(file io.Writer) error {
		_, err := io.WriteString(file, token+"\n")
		return err
	}
}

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
		if token, err = savedOrNewToken(config.DataDir, len(existing) == 0); err != nil || token == "" {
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
		config.Logger.Warn("the saved admin token is not the one of this database", "file", TokenFile(config.DataDir))
	}
	return "", nil
}

func savedOrNewToken(dataDir string, create bool) (string, error) {
	if token, _ := SavedToken(dataDir); token != "" || !create {
		return token, nil
	}
	if err := os.MkdirAll(dataDir, 0o700); err != nil {
		return "", err
	}
	// Nodes that share the directory agree on the token that was saved first.
	if err := durable.Create(TokenFile(dataDir), tokenLine(auth.NewToken())); err != nil && !errors.Is(err, os.ErrExist) {
		return "", err
	}
	return SavedToken(dataDir)
}
