package outbox

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	"github.com/orbit-tasks/orbit"
)

// ParkedRow is a row whose task was refused for good. It stays, and holds up its serial key, until
// someone retries or discards it.
type ParkedRow struct {
	ID             int64  `json:"id"`
	Queue          string `json:"queue"`
	Type           string `json:"type"`
	SerialKey      string `json:"serial_key"`
	IdempotencyKey string `json:"idempotency_key"`
	Reason         string `json:"reason"`
}

// Parked returns up to 1,000 parked rows whose ids are above after, in order.
// Bytes that are not UTF-8 are shown as U+FFFD.
func (o *Outbox) Parked(ctx context.Context, after int64) ([]ParkedRow, error) {
	s := o.db.Statement()
	query := fmt.Sprintf(`SELECT id, queue, type, COALESCE(serial_key, ''), idempotency_key, COALESCE(parked_reason, '')
		FROM orbit_outbox WHERE parked = 1 AND id > %s ORDER BY id LIMIT %d`, s.Number(after), orbit.MaxBatchItems)
	rows, err := o.read(ctx, s, query, func(r *ParkedRow) []any {
		return []any{&r.ID, &r.Queue, &r.Type, &r.SerialKey, &r.IdempotencyKey, &r.Reason}
	})
	parked := make([]ParkedRow, len(rows))
	for i, r := range rows {
		for _, text := range []*string{&r.Queue, &r.Type, &r.SerialKey, &r.IdempotencyKey, &r.Reason} {
			*text = strings.ToValidUTF8(*text, "\uFFFD")
		}
		parked[i] = *r
	}
	return parked, err
}

const unpark = "UPDATE orbit_outbox SET parked = 0, parked_reason = NULL"

// Retry hands parked rows back to the relays, once they or the cause have been mended.
// If one of the rows is not parked, it changes none.
func (o *Outbox) Retry(ctx context.Context, ids ...int64) error {
	return o.changeParked(ctx, unpark, ids)
}

// RetryAll is [Outbox.Retry] for every parked row. It returns how many there were.
func (o *Outbox) RetryAll(ctx context.Context) (int, error) {
	return o.change(ctx, o.db.Statement(), unpark+" WHERE parked = 1")
}

// Discard deletes parked rows. Their tasks never run, and the rows behind them go on.
// If one of the rows is not parked, it deletes none.
func (o *Outbox) Discard(ctx context.Context, ids ...int64) error {
	return o.changeParked(ctx, "DELETE FROM orbit_outbox", ids)
}

func (o *Outbox) changeParked(ctx context.Context, change string, ids []int64) error {
	return o.db.Transact(ctx, func(tx *sql.Tx) error {
		done := map[int64]bool{}
		for _, id := range ids {
			s := o.db.Statement()
			count, err := s.Change(ctx, tx, change+" WHERE parked = 1 AND id = "+s.Number(id))
			if err != nil {
				return err
			}
			if count == 0 && !done[id] {
				return orbit.CodeNotFound.Errorf("the outbox has no parked row %d, so nothing was changed", id)
			}
			done[id] = true
		}
		return nil
	})
}
