package sealing

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"path"
	"strings"
	"time"
)

// quarantineDays is how long an unused object is kept, in case the database is restored from a backup.
const quarantineDays = 30

// folder is one document's objects.
type folder struct {
	name    string
	objects []object
}

func (p *space) objectsOf(ctx context.Context, id string) (objects []object, err error) {
	names, err := collect(p.store.List(ctx, p.objectName(id, "")))
	for _, name := range names {
		objects = append(objects, parseObject(strings.TrimPrefix(name, p.objectName(id, "")+"/")))
	}
	return objects, err
}

// folders yields the folder of every document in the store. It stops after an error.
func (p *space) folders(ctx context.Context) iter.Seq2[folder, error] {
	return func(yield func(folder, error) bool) {
		var current folder
		root := p.folder("documents")
		for name, err := range p.store.List(ctx, root) {
			if err != nil {
				yield(folder{}, err)
				return
			}
			name = strings.TrimPrefix(name, root+"/")
			within := documentFolder.FindString(name)
			if within == "" {
				continue
			}
			if next := path.Join(root, within); next != current.name {
				if current.name != "" && !yield(current, nil) {
					return
				}
				current = folder{name: next}
			}
			current.objects = append(current.objects, parseObject(name[len(within):]))
		}
		if current.name != "" {
			yield(current, nil)
		}
	}
}

// idOf reads the id of a folder's document from one of its records. It is empty if there are none.
func (p *space) idOf(ctx context.Context, f folder) (id string, err error) {
	for _, o := range f.objects {
		if !o.isRecord() {
			continue
		}
		var found *record
		if found, err = p.readRecord(ctx, path.Join(f.name, o.at), o.stem); err != nil {
			continue
		}
		if p.objectName(found.Document, "") == f.name {
			return found.Document, nil
		}
		err = damaged(path.Join(f.name, o.at))
	}
	return "", err
}

func expired(o object, now time.Time) bool {
	// The date has no time of day, hence one more.
	return !o.quarantined.IsZero() && now.After(o.quarantined.AddDate(0, 0, quarantineDays+1))
}

// neat reports whether a folder's names alone show that there is nothing to clean up: one record
// and one piece for each revision, or the record of a deletion.
func (f folder) neat(now time.Time) bool {
	live, revisions := map[string]bool{}, map[int]bool{}
	for _, o := range f.objects {
		if expired(o, now) {
			return false
		}
		if o.live() {
			live[o.name] = true
		}
	}
	for _, o := range f.objects {
		if revision, _ := o.stem.numbers(); o.live() && o.isRecord() && len(live) > 1 {
			if revisions[revision] || revision > 0 && !live[o.stem.increment()] {
				return false
			}
			revisions[revision] = true
		}
	}
	return len(live) == 1 || len(live) == 2*len(revisions)
}

// unused reports whether a committed state proves that an object will never be used. Age proves
// nothing: a frozen node may yet commit an object, unless another has committed under a higher fence.
func (d *document) unused(o object, referenced map[string]bool) bool {
	if d.head() == "" || referenced[o.name] {
		return false
	}
	_, fence := o.stem.numbers()
	_, committed := d.head().numbers()
	// A document is uploaded only once.
	return o.stem != "" && (fence < committed || d.Deleted != nil) || uploadPattern.MatchString(o.name)
}

// Cleaned counts what a clean-up did.
type Cleaned struct {
	Quarantined int `json:"quarantined"`
	Removed     int `json:"removed"`
}

// tidy moves a document's unused objects to quarantine, and removes those that have served their time there.
func (p *space) tidy(ctx context.Context, id string, objects []object, now time.Time) (did Cleaned, err error) {
	state, err := p.state(ctx, id)
	if err != nil {
		return did, err
	}
	referenced := state.objects()
	for _, o := range objects {
		switch at := p.objectName(id, o.at); {
		case !state.unused(o, referenced):
		case o.live():
			err = p.store.Move(ctx, at, p.objectName(id, path.Join(quarantineFolder, now.UTC().Format(quarantineDate)+"-"+o.name)))
			did.Quarantined++
		case expired(o, now):
			err = p.store.Delete(ctx, at)
			did.Removed++
		}
		// Another node may have been quicker.
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return did, err
		}
	}
	return did, nil
}

func (s *Service) sweep(ctx context.Context) {
	for _, p := range s.allServed() {
		if err := p.sweep(ctx, time.Now()); err != nil && ctx.Err() == nil {
			s.log.Error("the sweep of the store stopped", "app", p.app, "error", err)
		}
	}
}

func (p *space) sweep(ctx context.Context, now time.Time) error {
	if err := p.confirmStore(ctx); err != nil {
		return err
	}
	for f, err := range p.folders(ctx) {
		if err != nil {
			return err
		}
		if f.neat(now) {
			continue
		}
		id, err := p.idOf(ctx, f)
		if id != "" {
			_, err = p.tidy(ctx, id, f.objects, now)
		}
		if err != nil {
			p.node.log.Warn("cannot clean up a document's folder", "folder", f.name, "error", err)
		}
	}
	return nil
}
