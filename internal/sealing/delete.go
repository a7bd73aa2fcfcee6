package sealing

import (
	"cmp"
	"context"
	"time"

	"github.com/orbit-tasks/orbit/seal"
)

// deletion is the payload of a delete.
type deletion struct {
	// By is the caller for whom a node submitted it.
	By string `json:"by,omitzero"`
}

func (c *caller) delete(ctx context.Context, id string) error {
	p := c.space
	state, err := p.state(ctx, id)
	if err != nil || state.Deleted != nil {
		return err
	}
	if err := state.usable(id); err != nil {
		return err
	}
	if _, err := p.perform[seal.Revision](ctx, p.queue, seal.TaskDelete, id, deletion{By: c.Name}); err != nil {
		return err
	}
	objects, err := p.objectsOf(ctx, id)
	if err == nil {
		_, err = p.tidy(ctx, id, objects, time.Now())
	}
	if err != nil {
		p.node.log.Warn("a deleted document's objects are left for the next sweep", "app", p.app, "document", id, "error", err)
	}
	return nil
}

func (c *change) delete(ctx context.Context, payload *deletion) (*seal.Revision, error) {
	if err := c.requireManager(ctx, c.Task); err != nil {
		return nil, err
	}
	if c.now.Deleted != nil {
		first, err := c.again(ctx, c.id, *c.now.Deleted)
		if err != nil {
			return nil, err
		}
		return &first.Revision, nil
	}
	if err := c.now.usable(c.id); err != nil {
		return nil, err
	}
	return c.commit(ctx, &record{Credential: cmp.Or(payload.By, c.Task.SubmittedBy)}, nil)
}
