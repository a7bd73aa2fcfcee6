package service

import (
	"context"
	"io"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/auth"
	"github.com/orbit-tasks/orbit/internal/store"
)

// Diagnose checks the database.
func (s *Service) Diagnose(ctx context.Context, who *auth.Caller) (*orbit.Diagnosis, error) {
	if !who.Admin {
		return nil, orbit.CodeForbidden.Errorf("only the admin token can check the database")
	}
	return s.Store.Diagnose(ctx)
}

// Backup writes all apps' rows to the writer that start returns.
func (s *Service) Backup(ctx context.Context, who *auth.Caller, start func() io.Writer) error {
	if !who.Admin {
		return orbit.CodeForbidden.Errorf("only the admin token can take a backup")
	}
	if err := s.Engine.Outage(); err != nil {
		return err
	}
	// Even a part of a backup shows data, so the entry comes first.
	_ = s.audited(ctx, who, change{action: "cluster.backup", app: orbit.DefaultApp}, nil)
	_, err := s.Store.Backup(ctx, start(), func(store.Contents) {})
	return err
}
