package auth

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/orbit-tasks/orbit/internal/durable"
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

// SavedOrNewToken returns the saved admin token. If there is none it saves a new one with create, and otherwise returns "".
func SavedOrNewToken(dataDir string, create bool) (string, error) {
	if token, _ := SavedToken(dataDir); token != "" || !create {
		return token, nil
	}
	if err := os.MkdirAll(dataDir, 0o700); err != nil {
		return "", err
	}
	// Nodes that share the directory agree on the token that was saved first.
	if err := durable.Create(TokenFile(dataDir), tokenLine(NewToken())); err != nil && !errors.Is(err, os.ErrExist) {
		return "", err
	}
	return SavedToken(dataDir)
}
