package sealing

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"path"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/seal"
)

// CheckOptions says what a check may change. With none it only reads.
type CheckOptions struct {
	// Recover gives the database the revisions that it has forgotten.
	Recover bool
	// Adopt takes over the store of another cluster, whose database was lost.
	Adopt bool
	// Clean does what a node's sweep does.
	Clean bool
	// Progress is called after each document is read.
	Progress func(documents int)
}

// Finding is one way in which store and database disagree.
type Finding struct {
	App      string `json:"app"`
	Document string `json:"document,omitzero"`
	// Kind is missing, damaged, forgotten, quarantined or error.
	Kind      string `json:"kind"`
	Detail    string `json:"detail"`
	Recovered bool   `json:"recovered"`
}

// Report is the outcome of a check.
type Report struct {
	Documents int `json:"documents"`
	// Unreferenced counts objects outside quarantine that no key state names. They do no harm.
	Unreferenced int       `json:"unreferenced"`
	Cleaned      Cleaned   `json:"cleaned"`
	Findings     []Finding `json:"findings"`
}

// Faults counts the findings that were not recovered.
func (r *Report) Faults() (count int) {
	for _, finding := range r.Findings {
		if !finding.Recovered {
			count++
		}
	}
	return count
}

// checker is a check under way. It is safe while nodes are serving.
type checker struct {
	CheckOptions
	mu     sync.Mutex
	report Report
}

// Check compares the store with the database, and reads every object that a document needs.
func (s *Service) Check(ctx context.Context, options CheckOptions) (*Report, error) {
	if options.Adopt {
		if err := s.adoptStore(ctx); err != nil {
			return nil, err
		}
	}
	if err := s.confirmCluster(ctx); err != nil {
		return nil, err
	}
	apps, err := s.markedApps(ctx)
	if err != nil {
		return nil, err
	}
	c := &checker{CheckOptions: options}
	for _, app := range apps {
		p, err := s.newSpace(app)
		if err == nil {
			err = c.checkSpace(ctx, p)
		}
		if err != nil {
			return nil, fmt.Errorf("app %q: %w", app, err)
		}
	}
	return &c.report, nil
}

// markedApps lists the apps within reach that have used the store.
func (s *Service) markedApps(ctx context.Context) ([]string, error) {
	var apps []string
	for name, err := range s.config.Store.List(ctx, markersFolder) {
		var found marker
		if err == nil && path.Ext(name) == ".json" {
			found, err = s.home.readMarker(ctx, name)
		}
		if err != nil {
			return nil, err
		}
		if found.Queue == s.config.Queue && (s.self.Admin || found.App == s.self.App) {
			apps = append(apps, found.App)
		}
	}
	if len(apps) == 0 {
		return nil, fmt.Errorf("the store %s has no marker of queue %q; check --store and --queue", s.config.Store, s.config.Queue)
	}
	return slices.Compact(slices.Sorted(slices.Values(apps))), nil
}

func (c *checker) checkSpace(ctx context.Context, p *space) error {
	claim, err := p.keyState[storeClaim](ctx, storeKey)
	switch {
	case err != nil:
	case c.Recover:
		if err = p.forbidManualSuccess(ctx); err == nil {
			err = p.claimStore(ctx)
		}
	case claim != nil:
		_, err = p.readMarker(ctx, claim.Marker)
	default:
		err = errors.New("the database has forgotten this app's documents altogether; run the check with --recover")
	}
	if err != nil {
		return err
	}
	// The worker starts only if it is needed, since it delays the other tasks that it is offered.
	stop := func() {}
	startWorker := sync.OnceFunc(func() {
		worker := p.queue.Worker()
		handle(worker, taskRecover, p.onDocument((*change).recover))
		stop = runAside(ctx, worker)
	})
	err = each(p.folders(ctx), func(f folder) { c.checkFolder(ctx, p, f, startWorker) })
	if stop(); err != nil {
		return err
	}
	return each(p.keyStates(ctx, ""), func(stored orbit.KeyState) { c.checkState(ctx, p, stored) })
}

func each[T any](items iter.Seq2[T, error], visit func(T)) error {
	var group errgroup.Group
	group.SetLimit(parallelReads)
	defer func() { _ = group.Wait() }()
	for item, err := range items {
		if err != nil {
			return err
		}
		group.Go(func() error { visit(item); return nil })
	}
	return nil
}

func (c *checker) note(change func(*Report)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change(&c.report)
}

func (c *checker) found(finding Finding) {
	c.note(func(r *Report) { r.Findings = append(r.Findings, finding) })
}

func (c *checker) fault(p *space, id string, err error) {
	kind := "error"
	switch {
	case err == nil:
		return
	case errors.Is(err, fs.ErrNotExist):
		kind = "missing"
	case errors.Is(err, seal.ErrDamaged):
		kind = "damaged"
	}
	c.found(Finding{App: p.app, Document: id, Kind: kind, Detail: explain(err).Detail})
}

// checkFolder looks for what the store has and the database does not. The folder was listed before
// the state is read, so a change under way cannot look forgotten.
func (c *checker) checkFolder(ctx context.Context, p *space, f folder, startWorker func()) {
	id, err := p.idOf(ctx, f)
	state := &document{}
	if id != "" {
		state, err = c.recoverDocument(ctx, p, id, f, startWorker)
	}
	if c.fault(p, id, err); err != nil {
		return
	}
	referenced := state.objects()
	for _, o := range f.objects {
		switch {
		case o.live() && !referenced[o.name]:
			c.note(func(r *Report) { r.Unreferenced++ })
		case !o.live() && referenced[o.name]:
			if c.Recover {
				err = p.store.Move(ctx, p.objectName(id, o.at), p.objectName(id, o.name))
				c.fault(p, id, err)
			}
			c.found(Finding{p.app, id, "quarantined", "the database needs " + o.at, c.Recover && err == nil})
		}
	}
	if c.Clean && id != "" {
		did, err := p.tidy(ctx, id, f.objects, time.Now())
		c.fault(p, id, err)
		c.note(func(r *Report) {
			r.Cleaned = Cleaned{r.Cleaned.Quarantined + did.Quarantined, r.Cleaned.Removed + did.Removed}
		})
	}
}

// recoverDocument returns a document's state, after any recovery.
func (c *checker) recoverDocument(ctx context.Context, p *space, id string, f folder, startWorker func()) (*document, error) {
	state, err := p.state(ctx, id)
	if err != nil {
		return nil, err
	}
	records, doubtful, err := p.forgotten(ctx, id, state, f.objects, noFence, time.Now())
	if err != nil || len(records) == 0 {
		return state, err
	}
	last := records[len(records)-1]
	finding := Finding{App: p.app, Document: id, Kind: "forgotten", Detail: fmt.Sprintf(
		"the database has %d revisions, and the store goes on to a %s of %s as revision %d", len(state.Revisions), last.Kind, last.Time.Format(time.RFC3339), last.Revision.Revision)}
	if doubtful {
		finding.Detail += "; if the database was not restored, that is only an attempt that failed long ago"
	}
	if c.Recover {
		startWorker()
		if _, err = p.perform[seal.Revision](ctx, p.queue, taskRecover, id, nil); err == nil {
			state, err = p.state(ctx, id)
		}
		finding.Recovered = err == nil
	}
	c.found(finding)
	return state, err
}

// checkState looks for what the database has and the store does not.
func (c *checker) checkState(ctx context.Context, p *space, stored orbit.KeyState) {
	if checkID(stored.Key) != nil {
		if identity, err := decodeState[identity](stored.Key, stored.Value); err == nil && identity.ImageSHA256 != "" {
			_, err := p.readImage(ctx, identity.ImageSHA256)
			c.fault(p, stored.Key, err)
		}
		return
	}
	state, err := decodeState[document](stored.Key, stored.Value)
	if err == nil && !state.exists() {
		return
	}
	if err == nil {
		_, err = p.verifyStored(ctx, stored.Key, state)
	}
	if err != nil {
		// It may have been deleted since it was listed.
		if _, now := p.document(ctx, stored.Key); errors.Is(now, seal.ErrGone) {
			return
		}
	}
	c.fault(p, stored.Key, err)
	c.note(func(r *Report) {
		if r.Documents++; c.Progress != nil {
			c.Progress(r.Documents)
		}
	})
}
