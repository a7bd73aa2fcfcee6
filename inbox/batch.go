package inbox

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync/atomic"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/userdb"
)

// effect is the user's code, for the events of a batch that are to be applied.
type effect func(ctx context.Context, tx *sql.Tx, entries []*entry) error

// eventFailure is an error of the user's code for one event.
type eventFailure struct {
	error
	entry *entry
}

func (f eventFailure) Unwrap() error { return f.error }

var (
	errRecording = errors.New("recording the event")
	errEnded     = errors.New("the transaction did not outlast the handler, which must return every SQL error and must not commit, roll back or run DDL")
	// errNotStarted marks a failure that no event caused.
	errNotStarted = errors.New("reading the inbox")
)

func oneByOne(apply Func) effect {
	return func(_ context.Context, tx *sql.Tx, entries []*entry) error {
		for _, e := range entries {
			if err := recovering(func() error { return apply(e.ctx, tx, e.event) }); err != nil {
				return eventFailure{err, e}
			}
		}
		return nil
	}
}

func together(apply BatchFunc) effect {
	return func(ctx context.Context, tx *sql.Tx, entries []*entry) error {
		events := make([]orbit.Event, len(entries))
		for i, e := range entries {
			events[i] = e.event
		}
		return recovering(func() error { return apply(ctx, tx, events) })
	}
}

// provenFirst gives the user's code one event to a transaction until it has left one open. Code that
// commits, out of habit, would otherwise commit the records of events that it has not yet seen.
func provenFirst(apply effect) effect {
	var proven atomic.Bool
	return func(ctx context.Context, tx *sql.Tx, entries []*entry) error {
		switch {
		case proven.Load():
			return apply(ctx, tx, entries)
		case len(entries) > 1:
			return errors.New("the batch must be split")
		}
		if err := apply(ctx, tx, entries); err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, "SELECT 1"); err != nil {
			return fmt.Errorf("%w: %w", errEnded, err)
		}
		proven.Store(true)
		return nil
	}
}

// recovering keeps one event's panic from the others in its transaction.
func recovering(call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the handler panicked: %v\n%s", cause, debug.Stack())
		}
	}()
	return call()
}

// settle gives each event of a batch its result. When a transaction fails it splits the batch
// until the cause stands alone, which costs nothing while all goes well, as savepoints would.
// It reports whether the user's code or the commit lost to another transaction.
func (b *Inbox) settle(ctx context.Context, batch []*entry, apply effect) (contended bool) {
	if len(batch) == 0 {
		return false
	}
	transact := b.db.Try
	if len(batch) == 1 {
		transact = b.db.Transact
	}
	var results []Result
	err := transact(ctx, func(tx *sql.Tx) (err error) {
		results, err = b.attempt(ctx, tx, batch, apply)
		return err
	})
	if err == nil {
		for i, e := range batch {
			*e.result = results[i]
		}
		return false
	}

	contended = userdb.Contended(err)
	failure, blamed := errors.AsType[eventFailure](err)
	switch {
	case blamed && (len(batch) == 1 || !contended):
		*failure.entry.result = Result{Err: failure.error}
		at := slices.Index(batch, failure.entry)
		before := b.settle(ctx, batch[:at], apply)
		return b.settleHalves(ctx, batch[at+1:], apply) || before
	case len(batch) == 1 && errors.Is(err, errRecording) && b.idTaken(ctx, batch[0]):
		err = otherContent(batch[0])
	case len(batch) == 1, ctx.Err() != nil, errors.Is(err, ErrCommitUnconfirmed), errors.Is(err, errNotStarted) && !contended:
	default:
		return b.settleHalves(ctx, batch, apply) || contended && !errors.Is(err, errNotStarted)
	}
	for _, e := range batch {
		*e.result = Result{Err: err}
	}
	return contended
}

func (b *Inbox) settleHalves(ctx context.Context, batch []*entry, apply effect) (contended bool) {
	first := b.settle(ctx, batch[:len(batch)/2], apply)
	return b.settle(ctx, batch[len(batch)/2:], apply) || first
}

// attempt is the body of one transaction. Its results hold only if that commits.
func (b *Inbox) attempt(ctx context.Context, tx *sql.Tx, batch []*entry, apply effect) ([]Result, error) {
	known, err := b.lockHistory(ctx, tx, batch)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errNotStarted, err)
	}
	results := make([]Result, len(batch))
	var fresh, due []*entry
	for i, e := range batch {
		switch results[i] = known.judge(e); results[i].Outcome {
		case Applied:
			fresh, due = append(fresh, e), append(due, e)
		case Superseded:
			fresh = append(fresh, e)
		}
	}
	if len(fresh) > 0 {
		if err := b.writeRecords(ctx, tx, fresh); err != nil {
			return nil, fmt.Errorf("%w: %w", errRecording, err)
		}
	}
	if len(due) == 0 {
		return results, nil
	}
	// MySQL ends a transaction on a deadlock, and then lets COMMIT succeed. If the user's code hides
	// that error, only the loss of this savepoint shows it.
	if _, err := tx.ExecContext(ctx, "SAVEPOINT orbit_inbox"); err != nil {
		return nil, err
	}
	if err := apply(ctx, tx, due); err != nil {
		return nil, err
	}
	if _, err := tx.ExecContext(ctx, "RELEASE SAVEPOINT orbit_inbox"); err != nil {
		return nil, fmt.Errorf("%w: %w", errEnded, err)
	}
	return results, nil
}

func (b *Inbox) lockHistory(ctx context.Context, tx *sql.Tx, batch []*entry) (*history, error) {
	tasks, err := b.lockTasks(ctx, tx, batch)
	if err != nil {
		return nil, err
	}
	return b.readHistory(ctx, tx, tasks, len(batch))
}
