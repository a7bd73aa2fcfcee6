package sealing

import (
	"context"
	"encoding/hex"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/seal"
)

// change is one attempt of a task on a document.
type change struct {
	*space
	*orbit.Attempt
	id string
	// now starts as the state that came with the lease, and is committed if the attempt succeeds.
	now document
}

// onDocument makes a handler of a method of change.
func (p *space) onDocument[P any](method func(*change, context.Context, *P) (*seal.Revision, error)) func(context.Context, *orbit.Job[P]) (*seal.Revision, error) {
	return func(ctx context.Context, job *orbit.Job[P]) (*seal.Revision, error) {
		c := &change{space: p, Attempt: job.Attempt, id: job.Task.SerialKey}
		if err := checkID(c.id); err != nil {
			return nil, err
		}
		if err := job.KeyState(&c.now); err != nil {
			return nil, err
		}
		if err := p.confirmStore(ctx); err != nil {
			return nil, err
		}
		// Building on a state that a restore took back would drop seals that were reported as made.
		if err := c.catchUp(ctx, false); err != nil {
			return nil, err
		}
		result, err := method(c, ctx, &job.Payload)
		if err != nil || c.now.head() == "" {
			return result, err
		}
		return result, job.SetKeyState(&c.now)
	}
}

// commit stores a revision's increment, if it has one, and then its record. Neither counts until
// Orbit has taken the new state.
func (c *change) commit(ctx context.Context, r *record, increment []byte) (*seal.Revision, error) {
	r.Document, r.Revision.Revision, r.Kind, r.PreviousSHA256 = c.id, len(c.now.Revisions), c.Task.Type, c.now.SHA256
	r.Time, r.TaskID, r.App, r.Queue, r.Parent = c.Task.StartedAt, c.Task.ID, c.app, c.queue.Name(), c.now.head()
	r.stem = newStem(r.Revision.Revision, c.Fence)
	if len(increment) > 0 {
		r.AddedSize, r.AddedSHA256 = int64(len(increment)), hex.EncodeToString(digest(increment))
		if err := c.store.Put(ctx, c.objectName(c.id, r.stem.increment()), section(increment)); err != nil {
			return nil, err
		}
	}
	var err error
	if r.sum, err = c.putJSON(ctx, c.objectName(c.id, r.stem.record()), r); err != nil {
		return nil, err
	}
	c.now.apply(r)
	return &r.Revision, nil
}

// again returns the record of a revision that an earlier request made.
func (p *space) again(ctx context.Context, id string, of entry) (*record, error) {
	found, err := p.record(ctx, id, of)
	if err == nil {
		found.Duplicate = true
	}
	return found, err
}
