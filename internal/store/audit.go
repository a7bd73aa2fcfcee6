package store

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"time"

	"github.com/orbit-tasks/orbit"
)

// AuditEntry is a row of orbit_audit. Its time is in its id.
type AuditEntry struct {
	ID  int64
	App string
	orbit.AuditEntry
}

// auditSpread keeps apart the entries of one microsecond.
const auditSpread = 1024

var audit = declare(shape{
	name: "orbit_audit", keyLength: 1, indexes: []index{{"by_app", []string{"app", "id"}}},
	comment: "Administrative changes and manual actions. It holds no token, secret, payload or result.",
},
	number("id", "1024 times the time in microseconds since 1970, plus a random number below 1024.", func(r *AuditEntry) *int64 { return &r.ID }),
	text("app", nameKind, "The app that was changed.", func(r *AuditEntry) *string { return &r.App }),
	text("actor", keyKind, "The credential that acted.", func(r *AuditEntry) *string { return &r.Actor }),
	text("address", keyKind, "Where the call came from.", func(r *AuditEntry) *string { return &r.Address }),
	text("action_name", keyKind, "What was done, like task.cancel.", func(r *AuditEntry) *string { return &r.Action }),
	text("queue_name", keyKind, "The queue, if it was done within one.", func(r *AuditEntry) *string { return &r.Queue }),
	text("target", keyKind, "The id or name of what was acted on.", func(r *AuditEntry) *string { return &r.Target }),
	flags("unconfirmed", "1 if the change may or may not have been stored.", func(r *AuditEntry) *bool { return &r.Unconfirmed }),
	text("reason", blobKind, "Why, in the actor's words.", func(r *AuditEntry) *string { return &r.Reason }),
	document("detail", "The settings that were given, as JSON.", func(r *AuditEntry) *json.RawMessage { return &r.Detail }, isZero),
)

// AddAuditEntry stores an entry at the database's time.
func (s *Store) AddAuditEntry(ctx context.Context, app string, entry orbit.AuditEntry) error {
	return s.transact(ctx, func(tx *Tx) error {
		now, err := tx.Now()
		if err == nil {
			audit.insert(tx, failOnConflict, &AuditEntry{now*auditSpread + rand.Int64N(auditSpread), app, entry})
		}
		return err
	})
}

// Audit returns an app's matching entries below an id, newest first: of the given queues, or all if there are none.
func (s *Store) Audit(ctx context.Context, app string, queues []string, query orbit.AuditQuery, below int64) ([]*AuditEntry, error) {
	where := []condition{equal("app", app), compare("id", "<", below)}
	for _, term := range [][2]string{{"actor", query.Actor}, {"action_name", query.Action}, {"queue_name", query.Queue}, {"target", query.Target}} {
		if term[1] != "" {
			where = append(where, equal(term[0], term[1]))
		}
	}
	if len(queues) > 0 {
		where = append(where, s.dialect.in("queue_name", vectorOf(queues)))
	}
	found, err := s.glance(ctx, func(tx *Tx) ([]*AuditEntry, error) {
		return audit.read(tx, walk{index: "by_app", where: where, descending: true, limit: query.Limit})
	})
	for _, entry := range found {
		entry.At = time.UnixMicro(entry.ID / auditSpread).UTC()
	}
	return found, err
}

// PruneAudit deletes the entries that are older than age, in small steps.
func (s *Store) PruneAudit(ctx context.Context, age time.Duration) error {
	now, err := s.Now(ctx)
	expired := walk{where: []condition{compare("id", "<", max(now-age.Microseconds(), 0)*auditSpread)}, limit: 500}
	for err == nil {
		var old []*AuditEntry
		old, err = s.glance(ctx, func(tx *Tx) ([]*AuditEntry, error) { return audit.without("reason", "detail").read(tx, expired) })
		if len(old) == 0 {
			break
		}
		err = s.transact(ctx, func(tx *Tx) error { audit.remove(tx, old...); return nil })
	}
	return err
}
