package auth

import (
	"context"
	"errors"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/store"
)

// ReplaceAdminToken ends every admin token at once and returns a new one, for someone with access to the database.
func ReplaceAdminToken(ctx context.Context, db *store.Store, reason string) (*orbit.Credential, error) {
	// No credential can have this name.
	entry := orbit.AuditEntry{Actor: "(database)", Action: "credential.rotate", Target: AdminName, Reason: reason}
	if err := db.AddAuditEntry(ctx, orbit.DefaultApp, entry); err != nil {
		return nil, err
	}
	token := NewToken()
	stored, err := db.RotateCredential(ctx, "", AdminName, 0, func(admin *store.Credential, _ int64) error {
		admin.TokenHash = Hash(token)
		return nil
	})
	if err != nil {
		return nil, err
	} else if stored == nil {
		return nil, errors.New("the database has no admin token yet; the first start of a node makes one")
	}
	return Issued(stored, token), nil
}
