// Package store keeps Orbit's rows in MySQL, PostgreSQL or SQLite.
package store

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/queue"
)

var (
	// ErrContended means that a lock was not free in time, or that a turn presumed wrongly. Nothing committed; try again.
	ErrContended = errors.New("a database lock is held")
	// ErrCommitUnknown means that a commit was sent and not confirmed.
	ErrCommitUnknown = errors.New("the database did not confirm the commit")
	// ErrUnusable means that the database will not work until a person changes something.
	ErrUnusable = errors.New("cannot use the database")
)

// Time limits of a transaction. They are above the 5 s after which the database itself ends a stalled one.
const (
	workLimit   = 7 * time.Second
	commitLimit = 10 * time.Second
	readLimit   = 30 * time.Second
	// connectLimit is for each host, so that a dead one leaves time for the next.
	connectLimit = 2 * time.Second
)

// Store is a pool of connections to one database.
type Store struct {
	dialect dialect
	primary *primary
}

// Open prepares a store for a mysql:// or postgres:// URL. It does not connect yet.
func Open(databaseURL string) (*Store, error) {
	parsed, err := url.Parse(databaseURL)
	if err != nil {
		// The parser's message would quote the password.
		return nil, errors.New("the database URL is malformed; percent-encode special characters in the password")
	}
	var d dialect
	p := newPrimary()
	switch parsed.Scheme {
	case "mysql", "mariadb":
		d, err = openMySQL(parsed, p)
	case "postgres", "postgresql":
		d, err = openPostgres(databaseURL, p)
	default:
		err = errors.New("the database URL must look like mysql://user:pass@host:port/db or postgres://user:pass@host:port/db")
	}
	if err != nil {
		return nil, err
	}
	p.closeIdle = d.reset
	return &Store{d, p}, nil
}

// Embedded reports whether the database is a file of this process, which other nodes seldom share.
func (s *Store) Embedded() bool {
	_, embedded := s.dialect.(*sqLite)
	return embedded
}

// Close closes every connection.
func (s *Store) Close() { s.dialect.close() }

// Tx is a transaction. Reads of per-queue tables stay within its queue.
type Tx struct {
	dialect dialect
	session session
	ctx     context.Context
	cancel  context.CancelFunc
	// reign ends when the host that the transaction began on is no longer the primary.
	reign context.Context
	queue int64
	// tick, settings and stock are the queue's, as stored. fresh and backlog are as much of the stock as has been needed.
	tick     int64
	settings orbit.QueueSettings
	stock    queue.Stock
	fresh    freshItems
	backlog  backlog
	// presumedKeys is the idempotency keys that were taken to be new, with no read.
	presumedKeys               []string
	presumesKeys, metStoredKey bool
	// opened is room for one decompressed block.
	opened []byte
	// broken is set when the connection's state is in doubt.
	broken bool
}

var timeLimits = map[purpose]time.Duration{forWriting: workLimit, forReading: readLimit, forMaintenance: 24 * time.Hour, forPolling: readLimit}

func (s *Store) begin(ctx context.Context, p purpose, begin string) (*Tx, error) {
	ctx, cancel := context.WithTimeout(ctx, timeLimits[p])
	connection, err := s.dialect.connect(ctx, p)
	if err != nil {
		cancel()
		if s.dialect.misconfigured(err) {
			err = fmt.Errorf("%w: %w", ErrUnusable, err)
		} else if s.dialect.contended(err) {
			err = fmt.Errorf("%w: %w", ErrContended, err)
		}
		return nil, err
	}
	if begin != "" {
		connection.send(plain(begin))
	}
	reign := s.primary.currentReign()
	unhook := context.AfterFunc(reign, cancel)
	return &Tx{dialect: s.dialect, session: connection, ctx: ctx, reign: reign, cancel: func() { unhook(); cancel() }}, nil
}

func (tx *Tx) check(err error) error {
	switch {
	case err == nil:
		return nil
	case tx.dialect.contended(err):
		return fmt.Errorf("%w: %w", ErrContended, err)
	case len(tx.presumedKeys) > 0 && tx.dialect.duplicate(err):
		tx.metStoredKey = true
		return errKeyTaken
	default:
		tx.broken = true
		return err
	}
}

// commit sends the queued writes and COMMIT together. The caller's context cannot interrupt it:
// that would only turn a known outcome into an unknown one.
func (tx *Tx) commit() error {
	ctx, cancel := context.WithTimeout(tx.reign, commitLimit)
	defer cancel()
	tx.session.send(plain("COMMIT"))
	err := tx.check(tx.session.flush(ctx))
	if err == nil {
		tx.release()
		return nil
	}
	tx.Rollback()
	if errors.Is(err, ErrContended) {
		return err
	}
	return fmt.Errorf("%w: %w", ErrCommitUnknown, err)
}

// Rollback ends the transaction, unless it has ended already.
func (tx *Tx) Rollback() {
	if tx.session != nil && !tx.broken {
		tx.session.send(plain("ROLLBACK"))
		tx.broken = tx.session.flush(tx.ctx) != nil
	}
	tx.release()
}

func (tx *Tx) release() {
	if tx.session != nil {
		tx.session.release(!tx.broken)
		tx.session = nil
		tx.cancel()
	}
}

// transact commits what change does, and starts over if it loses a race for a lock.
func (s *Store) transact(ctx context.Context, change func(*Tx) error) error {
	ctx, cancel := context.WithTimeout(ctx, workLimit)
	defer cancel()
	for {
		tx, err := s.begin(ctx, forWriting, s.dialect.syntax().beginWrite)
		if err != nil {
			return err
		}
		if err = change(tx); err == nil {
			err = tx.commit()
		}
		tx.Rollback()
		if !errors.Is(err, ErrContended) {
			return err
		}
	}
}

// Now reads the database's clock, in microseconds.
func (tx *Tx) Now() (int64, error) { return tx.number(plain("SELECT " + tx.dialect.syntax().now)) }

// Now reads the database's clock, in microseconds.
func (s *Store) Now(ctx context.Context) (int64, error) { return s.glance(ctx, (*Tx).Now) }
