package inbox

import (
	"context"
	"database/sql"
	"errors"
	"maps"
	"slices"

	"github.com/orbit-tasks/orbit/internal/userdb"
)

// register finds the inbox's row, or makes it.
func (b *Inbox) register(ctx context.Context, tx *sql.Tx, purpose string) error {
	ifPresent := " ON CONFLICT DO NOTHING"
	if b.db.Dialect == userdb.MySQL {
		ifPresent = " ON DUPLICATE KEY UPDATE id = id"
	}
	s := b.db.Statement()
	if err := s.Exec(ctx, tx, "INSERT INTO orbit_inbox (purpose, queue) VALUES ("+s.Text(purpose)+", "+s.Text(b.queue)+")"+ifPresent); err != nil {
		return err
	}
	if b.db.Dialect == userdb.Postgres {
		// At stricter levels the snapshot is older than the tasks' locks. Locking the horizon makes a
		// transaction start again if an event was applied and pruned in between.
		const lock = "SELECT CASE WHEN current_setting('transaction_isolation') LIKE 'read %' THEN '' ELSE ' FOR SHARE OF orbit_inbox' END"
		if err := tx.QueryRowContext(ctx, lock).Scan(&b.horizonLock); err != nil {
			return err
		}
	}
	s = b.db.Statement()
	return s.Scan(ctx, tx, "SELECT id FROM orbit_inbox WHERE purpose = "+s.Text(purpose)+" AND queue = "+s.Text(b.queue), &b.id)
}

var keepNewestTime = map[userdb.Dialect]string{
	userdb.MySQL:    " ON DUPLICATE KEY UPDATE event_time = GREATEST(event_time, VALUES(event_time))",
	userdb.Postgres: " ON CONFLICT (task_id, inbox_id) DO UPDATE SET event_time = GREATEST(orbit_inbox_tasks.event_time, excluded.event_time)",
	userdb.SQLite:   " ON CONFLICT (task_id, inbox_id) DO UPDATE SET event_time = MAX(event_time, excluded.event_time)",
}

// lockTasks locks the batch's tasks, in an order that every transaction follows, and returns them.
// It must come before any read: MySQL takes its snapshot at the first one.
func (b *Inbox) lockTasks(ctx context.Context, tx *sql.Tx, batch []*entry) (userdb.Column, error) {
	newest := make(map[string]int64, len(batch))
	for _, e := range batch {
		newest[e.taskID] = max(newest[e.taskID], e.micros())
	}
	ids := slices.Sorted(maps.Keys(newest))
	s, tasks := b.db.Statement(), userdb.Texts(ids, userdb.Itself)
	return tasks, s.Exec(ctx, tx, "INSERT INTO orbit_inbox_tasks (task_id, inbox_id, event_time) "+s.Rows(
		tasks,
		userdb.Numbers(ids, func(string) int64 { return b.id }),
		userdb.Numbers(ids, func(id string) int64 { return newest[id] }),
	)+keepNewestTime[b.db.Dialect])
}

// readHistory reads the horizon and the tasks' records together. Pruning raises the horizon before
// it deletes, so one statement never sees records missing that the horizon does not account for.
func (b *Inbox) readHistory(ctx context.Context, tx *sql.Tx, tasks userdb.Column, room int) (*history, error) {
	s := b.db.Statement()
	records := "SELECT task_id, version, event_id, digest FROM orbit_inbox_events WHERE inbox_id = " + s.Number(b.id) + " AND "
	if b.db.Dialect == userdb.Postgres {
		// One look-up for each task. A plan for a list, cached while the table was small, would scan all of it.
		records = "SELECT found.* FROM unnest(" + s.Array(tasks) + ") AS task (id), LATERAL (" + records + "task_id = task.id OFFSET 0) AS found"
	} else {
		records += s.In("task_id", tasks)
	}
	var horizon int64
	found, err := s.Select(ctx, tx, "SELECT horizon, COALESCE(task_id, ''), COALESCE(version, 0), COALESCE(event_id, ''), COALESCE(digest, '') "+
		"FROM orbit_inbox LEFT JOIN ("+records+") AS known ON 1 = 1 WHERE orbit_inbox.id = "+s.Number(b.id)+b.horizonLock,
		func(r *record) []any { return []any{&horizon, &r.taskID, &r.version, &r.eventID, &r.digest} })
	if len(found) == 0 && err == nil {
		err = errors.New("the inbox's row in orbit_inbox is gone; restore it, or open the inbox again to start afresh")
	}
	// With no records, the horizon comes in a row that is otherwise empty.
	return newHistory(slices.DeleteFunc(found, func(r *record) bool { return r.version == 0 }), horizon, room), err
}

func (b *Inbox) writeRecords(ctx context.Context, tx *sql.Tx, entries []*entry) error {
	s := b.db.Statement()
	return s.Exec(ctx, tx, "INSERT INTO orbit_inbox_events (task_id, inbox_id, version, event_id, digest, event_time) "+s.Rows(
		userdb.Texts(entries, func(e *entry) string { return e.taskID }),
		userdb.Numbers(entries, func(*entry) int64 { return b.id }),
		userdb.Numbers(entries, func(e *entry) int64 { return e.version }),
		userdb.Texts(entries, func(e *entry) string { return e.eventID }),
		userdb.Texts(entries, func(e *entry) string { return e.digest }),
		userdb.Numbers(entries, (*entry).micros),
	))
}

// idTaken reports whether an event's id is recorded for another task, which readHistory does not find.
func (b *Inbox) idTaken(ctx context.Context, e *entry) bool {
	var count int
	err := b.db.Read(ctx, func(tx *sql.Tx) error {
		s := b.db.Statement()
		return s.Scan(ctx, tx, "SELECT COUNT(*) FROM orbit_inbox_events WHERE event_id = "+s.Text(e.eventID)+
			" AND inbox_id = "+s.Number(b.id)+" AND task_id <> "+s.Text(e.taskID), &count)
	})
	return err == nil && count > 0
}
