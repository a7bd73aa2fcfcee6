package sealing

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/jsonx"
	"github.com/orbit-tasks/orbit/seal"
)

func checkText(field, text string) error {
	if len(text) > orbit.MaxKeyBytes || !utf8.ValidString(text) {
		return orbit.CodeInvalid.Errorf("%s must be UTF-8 text of at most %d bytes; it has %d", field, orbit.MaxKeyBytes, len(text))
	}
	return nil
}

func checkID(id string) error {
	// A lone slash is the one text that net/http cannot route as a path segment.
	if id == "" || id == "/" || strings.HasPrefix(id, seal.ReservedPrefix) {
		return orbit.CodeInvalid.Errorf(`a document's id must not be empty, be "/" or start with %q`, seal.ReservedPrefix)
	}
	return checkText("a document's id", id)
}

// state reads a document's committed state, which is empty if there is none.
func (p *space) state(ctx context.Context, id string) (*document, error) {
	if err := checkID(id); err != nil {
		return nil, err
	}
	state, err := p.keyState[document](ctx, id)
	if state == nil && err == nil {
		return &document{}, nil
	}
	return state, err
}

// document is [space.state] for a document that must be there.
func (p *space) document(ctx context.Context, id string) (*document, error) {
	state, err := p.state(ctx, id)
	if err != nil {
		return nil, err
	}
	return state, state.usable(id)
}

// revision is [space.document] with the number of the wanted revision, or else of the newest.
func (p *space) revision(ctx context.Context, id string, wanted *int) (*document, int, error) {
	state, err := p.document(ctx, id)
	switch {
	case err != nil:
		return nil, 0, err
	case wanted == nil:
		return state, state.newest(), nil
	case *wanted < 0:
		return nil, 0, orbit.CodeInvalid.Errorf("revision is %d; the upload is 0, and each seal adds 1", *wanted)
	case *wanted > state.newest():
		return nil, 0, orbit.CodeNotFound.Errorf("there is no revision %d; the newest is %d", *wanted, state.newest())
	}
	return state, *wanted, nil
}

// readRecord reads the record at a full name, with nothing to check it against.
func (p *space) readRecord(ctx context.Context, name string, at stem) (*record, error) {
	data, err := p.readObject(ctx, name)
	if err != nil {
		return nil, err
	}
	found := &record{stem: at, sum: digest(data)}
	if jsonx.Decode(data, found) != nil || found.Document == "" {
		return nil, damaged(name)
	}
	return found, nil
}

func (p *space) record(ctx context.Context, id string, of entry) (*record, error) {
	name := p.objectName(id, of.Stem.record())
	found, err := p.readRecord(ctx, name, of.Stem)
	if err == nil && !bytes.Equal(found.sum, of.Record) {
		return nil, damaged(name)
	}
	return found, err
}

// history reads the record of every revision.
func (p *space) history(ctx context.Context, id string, state *document) ([]seal.Revision, error) {
	revisions := make([]seal.Revision, len(state.Revisions))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelReads)
	for i, entry := range state.Revisions {
		group.Go(func() error {
			found, err := p.record(ctx, id, entry)
			if err == nil {
				revisions[i] = found.Revision
			}
			return err
		})
	}
	return revisions, group.Wait()
}

func (p *space) info(ctx context.Context, id string) (*seal.Info, error) {
	state, err := p.document(ctx, id)
	if err != nil {
		return nil, err
	}
	revisions, err := p.history(ctx, id, state)
	if err != nil {
		return nil, err
	}
	seals := slices.DeleteFunc(revisions, func(r seal.Revision) bool { return r.Kind != seal.TaskSeal })
	return &seal.Info{Summary: state.summary(id), Seals: seals}, nil
}

func (p *space) list(ctx context.Context, query seal.DocumentQuery) (*seal.DocumentPage, error) {
	for {
		page, err := p.queue.ListKeyStates(ctx, query.Prefix, query.Page)
		if err != nil {
			return nil, err
		}
		reply := &seal.DocumentPage{NextCursor: page.NextCursor}
		for _, stored := range page.KeyStates {
			if checkID(stored.Key) != nil {
				continue
			}
			state, err := decodeState[document](stored.Key, stored.Value)
			if err != nil {
				return nil, err
			}
			if state.exists() {
				reply.Documents = append(reply.Documents, state.summary(stored.Key))
			}
		}
		if query.Cursor = page.NextCursor; len(reply.Documents) > 0 || query.Cursor == "" {
			return reply, nil
		}
	}
}
