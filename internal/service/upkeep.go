package service

import (
	"context"
	"errors"
	"time"

	"github.com/orbit-tasks/orbit/internal/store"
)

// Node identifies a node: ID is random for each start, and Name is for people.
type Node struct{ ID, Name string }

// Upkeep announces this node's workers, stores the last use of credentials and prunes the audit
// log, for as long as the service is serving. No rule depends on any of it.
func (s *Service) Upkeep(auditRetention time.Duration) {
	var announced, pruned time.Time
	for tick := time.Tick(time.Second); s.Serving.Err() == nil; {
		select {
		case <-s.Serving.Done():
			continue
		case <-tick:
		}
		if s.Engine.Outage() != nil {
			continue
		}
		err := s.Auth.StoreUses(s.Serving)
		changed := s.roster.changed.Swap(false)
		if workers := s.roster.byApp(s.Node.Name); changed || len(workers) > 0 && time.Since(announced) > store.PresenceLasts/4 {
			announced, err = time.Now(), errors.Join(err, s.Store.Announce(s.Serving, s.Node.ID, workers))
		}
		if time.Since(pruned) > min(auditRetention, time.Minute) {
			// A long backlog of entries must not hold up the announcements.
			ctx, cancel := context.WithTimeout(s.Serving, 2*time.Second)
			pruned, err = time.Now(), errors.Join(err, s.Store.PruneAudit(ctx, auditRetention))
			cancel()
		}
		if err != nil {
			s.Log.Debug("upkeep failed", "error", err)
		}
	}
	if !announced.IsZero() && s.Engine.Connected() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = s.Store.Announce(ctx, s.Node.ID, nil) // The rows expire anyway.
	}
}
