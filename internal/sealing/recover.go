package sealing

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/seal"
)

const taskRecover = "orbit-seal.recover"

// noFence is above every fence.
const noFence = math.MaxInt64

// forgotten returns the records, oldest first, that were committed after a state which a restore
// has brought back. It looks only at those written below a fence.
//
// The record with the highest fence started from the truly committed state, so its ancestors were
// committed. It was itself committed, or about to be, if Orbit has never heard of its task. That
// is in doubt when the record is so old that its task may simply have been cleaned up.
func (p *space) forgotten(ctx context.Context, id string, state *document, objects []object, below int64, now time.Time) (records []*record, doubtful bool, err error) {
	var last stem
	_, headFence := state.head().numbers()
	highest := headFence
	for _, o := range objects {
		if revision, fence := o.stem.numbers(); o.isRecord() && o.live() && revision > state.newest() && fence > highest && fence < below {
			last, highest = o.stem, fence
		}
	}
	if last == "" || state.Deleted != nil {
		return nil, false, nil
	}
	for at := last; at != state.head(); at = records[len(records)-1].Parent {
		if revision, _ := at.numbers(); at == "" || revision <= state.newest() || len(records) > seal.MaxRevisions+1 {
			return nil, false, seal.CodeDamaged.Errorf("the store has revisions of document %q, up to %s, that do not follow from the database's %q", id, last, state.head())
		}
		found, err := p.readRecord(ctx, p.objectName(id, at.record()), at)
		if err != nil {
			return nil, false, err
		}
		// What came before a deletion is in quarantine, and of no further use.
		if records = append(records, found); found.Kind == seal.TaskDelete {
			break
		}
	}
	tip := records[0]
	slices.Reverse(records)
	if _, err := p.client.Task(ctx, tip.TaskID); !errors.Is(err, orbit.ErrNotFound) {
		return records[:len(records)-1], false, err
	}
	info, err := p.queue.Info(ctx)
	if err != nil {
		return nil, false, err
	}
	return records, tip.Parent == state.head() && now.Sub(tip.Time) >= time.Duration(info.Retention), nil
}

// catchUp applies what the database has forgotten.
func (c *change) catchUp(ctx context.Context, evenIfDoubtful bool) error {
	objects, err := c.objectsOf(ctx, c.id)
	if err != nil {
		return err
	}
	records, doubtful, err := c.forgotten(ctx, c.id, &c.now, objects, c.Fence, c.Task.StartedAt)
	if err != nil || len(records) == 0 || doubtful && !evenIfDoubtful {
		return err
	}
	c.node.log.Warn("the store has revisions that the database does not; taking them up", "app", c.app, "document", c.id, "revisions", len(records))
	for _, found := range records {
		c.now.apply(found)
	}
	if !c.now.exists() {
		return nil
	}
	_, err = c.verifyStored(ctx, c.id, &c.now)
	return err
}

func (c *change) recover(ctx context.Context, _ *struct{}) (*seal.Revision, error) {
	if err := c.requireManager(ctx, c.Task); err != nil {
		return nil, err
	}
	return nil, c.catchUp(ctx, true)
}
