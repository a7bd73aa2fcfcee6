package outbox

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/userdb"
)

func (o *Outbox) insert(ctx context.Context, tx *sql.Tx, rows []*row) error {
	s := o.db.Statement()
	return s.Exec(ctx, tx, "INSERT INTO orbit_outbox (queue, type, payload, serial_key, idempotency_key, options) "+s.Rows(
		userdb.Texts(rows, func(r *row) string { return r.queue }),
		userdb.Texts(rows, func(r *row) string { return r.taskType }),
		userdb.Texts(rows, func(r *row) string { return r.payload }),
		userdb.Texts(rows, func(r *row) string { return r.serialKey }),
		userdb.Texts(rows, func(r *row) string { return r.idempotencyKey }),
		userdb.Texts(rows, func(r *row) string { return r.options }),
	))
}

// rowSize is the SQL for row.size.
func (o *Outbox) rowSize() string {
	length := "COALESCE(OCTET_LENGTH(%s), 0)"
	if o.db.Dialect == userdb.SQLite {
		length = "COALESCE(LENGTH(CAST(%s AS BLOB)), 0)"
	}
	return fmt.Sprintf(length+" + "+length, "payload", "options")
}

// unblocked holds for a row that is not parked, nor on a parked row's key. As a CASE it leaves
// the planner only one way to the rows: in the order of their ids, stopping at the limit.
const unblocked = `CASE WHEN o.parked = 1 THEN FALSE WHEN COALESCE(o.serial_key, '') = '' THEN TRUE ELSE NOT EXISTS (
	SELECT 1 FROM orbit_outbox p WHERE p.parked = 1 AND p.queue = o.queue AND p.serial_key = o.serial_key) END`

// oldest returns the ids of the next batch: from the wanted queues, or all, but for the resting ones.
//
// Ids are not in commit order, so it always starts at the first row. One statement chooses the whole
// batch, and so sees every row that committed before one that it returns.
func (o *Outbox) oldest(ctx context.Context, wanted, resting []string) (ids []int64, err error) {
	s, condition := o.db.Statement(), unblocked
	if len(wanted) > 0 {
		condition += " AND " + s.In("o.queue", userdb.Texts(wanted, userdb.Itself))
	}
	if len(resting) > 0 {
		condition += " AND NOT (" + s.In("o.queue", userdb.Texts(resting, userdb.Itself)) + ")"
	}
	query := fmt.Sprintf("SELECT id, %s FROM orbit_outbox o WHERE %s ORDER BY id LIMIT %d", o.rowSize(), condition, orbit.MaxBatchItems)
	rows, err := o.read(ctx, s, query, func(r *row) []any { return []any{&r.id, &r.size} })
	for _, r := range rows[:fitting(rows, relayBytes)] {
		ids = append(ids, r.id)
	}
	return ids, err
}

// load reads those of the rows that are still there. One that another relay has parked meanwhile is
// among them, so that the rows behind it do not pass it.
func (o *Outbox) load(ctx context.Context, ids []int64) ([]*row, error) {
	s := o.db.Statement()
	query := fmt.Sprintf(`SELECT id, queue, type, COALESCE(serial_key, ''), idempotency_key, %[1]s,
		COALESCE(CASE WHEN %[1]s <= %[2]d THEN payload END, ''), COALESCE(CASE WHEN %[1]s <= %[2]d THEN options END, '')
		FROM orbit_outbox WHERE %[3]s ORDER BY id`, o.rowSize(), maxRowBytes, s.In("id", userdb.Numbers(ids, userdb.Itself)))
	return o.read(ctx, s, query, func(r *row) []any {
		return []any{&r.id, &r.queue, &r.taskType, &r.serialKey, &r.idempotencyKey, &r.size, &r.payload, &r.options}
	})
}

// read runs one query in a transaction.
func (o *Outbox) read[R any](ctx context.Context, s *userdb.Statement, query string, fields func(*R) []any) (rows []*R, err error) {
	err = o.db.Read(ctx, func(tx *sql.Tx) error {
		rows, err = s.Select(ctx, tx, query, fields)
		return err
	})
	return rows, err
}

// change runs one statement in a transaction, and returns how many rows it changed.
func (o *Outbox) change(ctx context.Context, s *userdb.Statement, text string) (count int, err error) {
	err = o.db.Transact(ctx, func(tx *sql.Tx) error {
		count, err = s.Change(ctx, tx, text)
		return err
	})
	return count, err
}

// sameRows is the condition for rows that were read earlier. After a failover or a restore, an id
// alone may have come to mean another row.
func sameRows(s *userdb.Statement, rows ...*row) string {
	return s.In("id", userdb.Numbers(rows, func(r *row) int64 { return r.id })) +
		" AND " + s.In("idempotency_key", userdb.Texts(rows, func(r *row) string { return r.idempotencyKey }))
}

func (o *Outbox) remove(ctx context.Context, rows []*row) (int, error) {
	s := o.db.Statement()
	return o.change(ctx, s, s.DeleteByKey("orbit_outbox")+" WHERE "+sameRows(s, rows...))
}

func (o *Outbox) park(ctx context.Context, r *row, reason string) (int, error) {
	s := o.db.Statement()
	return o.change(ctx, s, "UPDATE orbit_outbox SET parked = 1, parked_reason = "+s.Text(reason)+" WHERE parked <> 1 AND "+sameRows(s, r))
}
