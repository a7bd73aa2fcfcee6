package userdb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"time"
)

// ErrCommitUnconfirmed means that COMMIT was sent and no verdict came back.
var ErrCommitUnconfirmed = errors.New("the database did not confirm COMMIT, so the transaction may or may not be stored")

const (
	// endLimit bounds the wait for the reply to COMMIT or ROLLBACK. The MySQL driver would wait for ever.
	endLimit = 30 * time.Second
	// contentionLimit is how long a transaction is repeated while it loses to others.
	contentionLimit = 30 * time.Second
)

// Transact runs work in a transaction at the session's isolation level. It starts again after a
// deadlock, a lock timeout or a serialization failure.
func (db *DB) Transact(ctx context.Context, work func(*sql.Tx) error) error {
	return repeat(ctx, func() error { return db.Try(ctx, work) })
}

// Try is Transact with one attempt.
func (db *DB) Try(ctx context.Context, work func(*sql.Tx) error) error {
	return db.try(ctx, sql.LevelDefault, work)
}

// Read is Transact for queries, each of which sees exactly what was committed when it began.
func (db *DB) Read(ctx context.Context, work func(*sql.Tx) error) error {
	level := sql.LevelReadCommitted
	if db.Dialect == SQLite {
		level = sql.LevelDefault
	}
	return repeat(ctx, func() error { return db.try(ctx, level, work) })
}

func repeat(ctx context.Context, attempt func() error) error {
	for tries, start := 1, time.Now(); ; tries++ {
		err := attempt()
		if !Contended(err) || tries > 1 && time.Since(start) > contentionLimit {
			return err
		}
		select {
		case <-ctx.Done():
			return errors.Join(ctx.Err(), err)
		case <-time.After(rand.N(time.Millisecond << min(tries, 7))):
		}
	}
}

func (db *DB) try(ctx context.Context, level sql.IsolationLevel, work func(*sql.Tx) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	// Only BEGIN follows ctx. A cancelled COMMIT would expose rows that PostgreSQL has not yet replicated.
	life, abandon := context.WithCancel(context.WithoutCancel(ctx))
	detach := context.AfterFunc(ctx, abandon)
	tx, err := db.pool.BeginTx(life, &sql.TxOptions{Isolation: level})
	if detach(); err != nil {
		abandon()
		return errors.Join(ctx.Err(), err)
	}
	committing := false
	defer func() {
		if !committing {
			_ = end(ctx, tx.Rollback, abandon)
		}
	}()
	if err := work(tx); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	committing = true
	if err = end(ctx, tx.Commit, abandon); err != nil && !refusedCommit(err) {
		return fmt.Errorf("%w: %w", ErrCommitUnconfirmed, err)
	}
	return err
}

// end waits for a COMMIT or ROLLBACK. If ctx ends first, the statement runs on with nobody waiting.
func end(ctx context.Context, statement func() error, abandon context.CancelFunc) error {
	reply := make(chan error, 2)
	silence := time.AfterFunc(endLimit, func() {
		reply <- fmt.Errorf("no reply in %s", endLimit)
		abandon()
	})
	go func() {
		reply <- statement()
		silence.Stop()
		abandon()
	}()
	select {
	case err := <-reply:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// The MySQL driver's errors have no method that gives their number.
var mysqlContention = regexp.MustCompile(`\bError (1213|1205|1020)\b`)

// Contended reports whether a transaction lost to another one, and may succeed if it starts again.
func Contended(err error) bool {
	if err == nil || errors.Is(err, ErrCommitUnconfirmed) {
		return false
	}
	state := sqlState(err)
	return state == "40001" || state == "40P01" || state == "55P03" || sqliteBusy(err) || mysqlContention.MatchString(err.Error())
}

// refusedCommit reports whether the database itself answered COMMIT by rolling back.
func refusedCommit(err error) bool {
	state := sqlState(err)
	deferredCheck := strings.HasPrefix(state, "23") || state == "P0001" || strings.Contains(err.Error(), "constraint failed")
	return deferredCheck || Contended(err)
}

func sqliteBusy(err error) bool {
	return strings.Contains(err.Error(), "database is locked") || strings.Contains(err.Error(), "database table is locked")
}

// postgresError is what the errors of pgx and lib/pq have in common.
type postgresError interface {
	error
	SQLState() string
}

func sqlState(err error) string {
	if failure, ok := errors.AsType[postgresError](err); ok {
		return failure.SQLState()
	}
	return ""
}
