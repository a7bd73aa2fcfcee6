package sealing

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/jsonx"
	"github.com/orbit-tasks/orbit/seal"
)

// The store names its cluster, and the cluster names its store. The first keeps a wrong --url from
// judging another cluster's objects, and the second keeps a node from writing to an empty mount point.

const (
	storeKey  = seal.ReservedPrefix + "store"
	taskStore = "orbit-seal.store"
)

// storeClaim is the state of storeKey. Nodes that start together each write a marker, and the
// first claim to commit wins, which needs no conditional write in the store.
type storeClaim struct {
	Marker string `json:"marker"`
}

// marker is the object that a claim names.
type marker struct {
	App   string `json:"app"`
	Queue string `json:"queue"`
	// Key signs download links and encrypts cookies. Whoever can read it can read the documents anyway.
	Key string `json:"key"`

	name string
}

var errUnmarked = errors.New("has no marker of this cluster; check --store, and that it is mounted")

func (s *Service) unmarked() error { return fmt.Errorf("the store %s %w", s.config.Store, errUnmarked) }

// confirmCluster says why the store is not this cluster's.
func (s *Service) confirmCluster(ctx context.Context) error {
	names, err := collect(s.config.Store.List(ctx, clustersFolder))
	if err != nil {
		return err
	}
	marked := false
	for _, name := range names {
		switch base := path.Base(name); {
		case base == s.clusterMarker():
			marked = true
		case path.Ext(base) == ".json":
			return fmt.Errorf("the store %s belongs to another Orbit cluster (it has the marker %s, and this cluster is %s); check --url, --data and --store", s.config.Store, name, s.self.Cluster)
		}
	}
	if !marked {
		return s.unmarked()
	}
	return nil
}

func (s *Service) clusterMarker() string { return escape(s.self.Cluster) + ".json" }

// claimCluster marks a store if neither it nor the cluster has been used.
func (s *Service) claimCluster(ctx context.Context) error {
	// Signs of use are read first. They follow the marker, so a node starting alongside cannot mislead this one.
	claim, err := s.home.keyState[storeClaim](ctx, storeKey)
	if err != nil {
		return err
	}
	used := claim != nil
	for _, err := range s.config.Store.List(ctx, appsFolder) {
		if used = true; err != nil {
			return err
		}
		break
	}
	if err := s.confirmCluster(ctx); used || !errors.Is(err, errUnmarked) {
		return err
	}
	if err := s.markCluster(ctx); err != nil {
		return err
	}
	return s.confirmCluster(ctx)
}

func (s *Service) markCluster(ctx context.Context) error {
	_, err := s.home.putJSON(ctx, path.Join(clustersFolder, s.clusterMarker()), map[string]string{"cluster": s.self.Cluster})
	return err
}

// adoptStore makes the store this cluster's, after the database that it belonged to was lost.
func (s *Service) adoptStore(ctx context.Context) error {
	names, err := collect(s.config.Store.List(ctx, clustersFolder))
	if err != nil {
		return err
	}
	if len(names) == 0 {
		return fmt.Errorf("%s has no marker of any cluster, so there is nothing to adopt; check --store", s.config.Store)
	}
	err = s.markCluster(ctx)
	for _, name := range names {
		if err == nil && path.Base(name) != s.clusterMarker() {
			err = s.config.Store.Delete(ctx, name)
		}
	}
	return err
}

// claimStore reads the space's marker, and first writes one if the space is new.
func (p *space) claimStore(ctx context.Context) error {
	claim, err := p.keyState[storeClaim](ctx, storeKey)
	if err != nil {
		return err
	}
	if claim == nil {
		claim = &storeClaim{Marker: path.Join(markersFolder, newToken()+".json")}
		if _, err := p.putJSON(ctx, claim.Marker, marker{App: p.app, Queue: p.queue.Name(), Key: rand.Text()}); err != nil {
			return err
		}
		worker := p.queue.Worker()
		handle(worker, taskStore, p.recordClaim)
		defer runAside(ctx, worker)()
		if claim, err = p.perform[storeClaim](ctx, p.queue, taskStore, storeKey, claim); err != nil {
			return err
		}
	}
	p.marker, err = p.readMarker(ctx, claim.Marker)
	return err
}

func (p *space) recordClaim(ctx context.Context, job *orbit.Job[storeClaim]) (*storeClaim, error) {
	if err := p.requireManager(ctx, job.Task); err != nil {
		return nil, err
	}
	if job.Task.SerialKey != storeKey {
		return nil, orbit.CodeInvalid.Errorf("the serial key must be %q", storeKey)
	}
	claim := job.Payload
	if err := job.KeyState(&claim); err != nil {
		return nil, err
	}
	return &claim, job.SetKeyState(claim)
}

func (p *space) readMarker(ctx context.Context, name string) (marker, error) {
	found := marker{name: name}
	data, err := p.readObject(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return found, p.node.unmarked()
	}
	if err == nil {
		err = jsonx.Decode(data, &found)
	}
	return found, err
}

// confirmStore says why nothing may be written, as when a file system was unmounted under the node.
func (p *space) confirmStore(ctx context.Context) error {
	_, err := p.readMarker(ctx, p.marker.name)
	return err
}
