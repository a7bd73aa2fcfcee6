package outbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/orbit-tasks/orbit"
)

const (
	// callLimit bounds one call to Orbit or the database, so that a silent one is tried afresh.
	callLimit = time.Minute
	// troublePause follows a failure that says nothing of when to try again.
	troublePause = time.Second
	// standbyPause follows a batch that another relay finished first, and leaves the work to that one.
	standbyPause = time.Second
)

// Relay submits an outbox's committed rows, and deletes each once Orbit has stored its task.
//
// Any number of relays may run, and they take no locks, so a frozen one holds nothing up. A row's
// idempotency key makes a second submit harmless. Order holds because a relay sends a row only
// after the earlier rows of its key were accepted, or in one atomic batch with them.
type Relay struct {
	outbox   *Outbox
	client   *orbit.Client
	interval time.Duration
	queues   []string
	log      *slog.Logger
}

// RelayOption changes a default of [Outbox.Relay].
type RelayOption func(*Relay)

// PollEvery sets how often an idle relay looks for rows. The default is 100 ms.
func PollEvery(interval time.Duration) RelayOption { return func(r *Relay) { r.interval = interval } }

// OnlyQueues leaves the rows of all other queues to other relays.
func OnlyQueues(names ...string) RelayOption { return func(r *Relay) { r.queues = names } }

// Logger sets where a relay reports trouble and parked rows. The default is slog.Default.
func Logger(log *slog.Logger) RelayOption { return func(r *Relay) { r.log = log } }

// Relay returns a relay that submits through client.
func (o *Outbox) Relay(client *orbit.Client, options ...RelayOption) *Relay {
	r := &Relay{outbox: o, client: client, interval: 100 * time.Millisecond, log: slog.Default()}
	for _, option := range options {
		option(r)
	}
	return r
}

// Run relays until ctx ends, and then returns nil. It outlasts outages of Orbit and of the
// database. It returns an error only if its token is unknown or may not submit.
func (r *Relay) Run(ctx context.Context) error {
	if r.interval <= 0 {
		return orbit.CodeInvalid.Errorf("the poll interval is %s; it must be above 0, like 100ms", r.interval)
	}
	resting := map[string]time.Time{}
	for {
		start := time.Now()
		maps.DeleteFunc(resting, func(_ string, until time.Time) bool { return until.Before(start) })
		round, err := r.relayBatch(ctx, slices.Collect(maps.Keys(resting)))
		var pause time.Duration
		switch {
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, errToken):
			return err
		case err != nil:
			r.log.Warn("outbox: trying again", "error", err)
			pause = troublePause
		case round.found == 0:
			// Looking is slow behind a great many blocked rows. It must not keep the database busy.
			pause = max(r.interval, min(4*time.Since(start), 10*time.Second))
		case len(round.accepted) > 0 && round.removed == 0:
			pause = standbyPause
		}
		for queue, cause := range round.held {
			wait := troublePause
			if refusal, ok := errors.AsType[*orbit.Error](cause); ok {
				wait = cmp.Or(time.Duration(refusal.RetryAfter), wait)
			}
			resting[queue] = time.Now().Add(wait)
			r.log.Warn("outbox: a queue's rows must wait", "queue", queue, "for", wait, "error", cause)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		}
	}
}

// Flush relays until no row is left but parked ones and those behind them, and returns how many it
// relayed. It does not wait out a quota: it finishes the other queues, and returns that refusal.
func (r *Relay) Flush(ctx context.Context) (relayed int, err error) {
	var resting []string
	var causes []error
	for {
		round, err := r.relayBatch(ctx, resting)
		relayed += round.removed
		for queue, cause := range round.held {
			resting, causes = append(resting, queue), append(causes, fmt.Errorf("queue %s: %w", queue, cause))
		}
		if err != nil || round.found == 0 {
			return relayed, errors.Join(append(causes, err)...)
		}
	}
}

// round is what became of one batch of rows.
type round struct {
	found, removed int
	accepted       []*row
	refused        []refusal
	// held says why a queue takes no more for now.
	held map[string]error
}

type refusal struct {
	row   *row
	cause *orbit.Error
}

func (r *Relay) relayBatch(ctx context.Context, resting []string) (*round, error) {
	result := &round{held: map[string]error{}}
	rows, err := r.nextRows(ctx, resting)
	if err != nil {
		return result, fmt.Errorf("reading the outbox: %w", err)
	}
	result.found = len(rows)
	byQueue := map[string][]*row{}
	for _, row := range rows {
		byQueue[row.queue] = append(byQueue[row.queue], row)
	}
	for queue, rows := range byQueue {
		if err := r.submit(ctx, rows, result); errors.Is(err, errToken) {
			return result, err
		} else if err != nil {
			result.held[queue] = err
		}
	}
	if err := r.mark(ctx, result); err != nil {
		return result, fmt.Errorf("updating the outbox: %w", err)
	}
	return result, nil
}

func (r *Relay) nextRows(ctx context.Context, resting []string) ([]*row, error) {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	for {
		ids, err := r.outbox.oldest(ctx, r.queues, resting)
		if err != nil || len(ids) == 0 {
			return nil, err
		}
		if rows, err := r.outbox.load(ctx, ids); err != nil || len(rows) > 0 {
			return rows, err
		}
	}
}

// mark deletes the accepted rows, and parks the refused.
func (r *Relay) mark(ctx context.Context, result *round) error {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	if len(result.accepted) > 0 {
		removed, err := r.outbox.remove(ctx, result.accepted)
		if err != nil {
			return err
		}
		result.removed = removed
	}
	for _, refused := range result.refused {
		count, err := r.outbox.park(ctx, refused.row, refused.cause.Error())
		if err != nil {
			return err
		}
		if count > 0 {
			r.log.Error("outbox: a row is parked", "id", refused.row.id, "queue", refused.row.queue, "serial_key", refused.row.serialKey, "reason", refused.cause)
		}
	}
	return nil
}
