package store

import (
	"context"
	"time"

	"github.com/orbit-tasks/orbit"
)

// PresenceLasts is how long a node's list of workers counts after it was written.
const PresenceLasts = 15 * time.Second

type presence struct {
	App, Node string
	SeenAt    int64
	Workers   []orbit.WorkerInfo
}

var presences = declare(shape{
	name: "orbit_workers", keyLength: 2,
	comment: "The workers and consumers on each node, for display. No rule depends on it.",
},
	text("app", nameKind, "Their app.", func(r *presence) *string { return &r.App }),
	text("node", nameKind, "A random id of the node's process.", func(r *presence) *string { return &r.Node }),
	number("seen_at", "When the node wrote the row, in microseconds since 1970.", func(r *presence) *int64 { return &r.SeenAt }),
	document("workers", "The list, as JSON.", func(r *presence) *[]orbit.WorkerInfo { return &r.Workers }, nil),
)

// Announce replaces a node's workers, given by app, and deletes the rows of nodes that have died.
func (s *Store) Announce(ctx context.Context, node string, workers map[string][]orbit.WorkerInfo) error {
	return s.transact(ctx, func(tx *Tx) error {
		now, err := tx.Now()
		if err != nil {
			return err
		}
		stored, err := presences.without("workers").read(tx, walk{})
		for _, row := range stored {
			if row.Node == node && workers[row.App] == nil || row.Node != node && now-row.SeenAt > PresenceLasts.Microseconds() {
				presences.remove(tx, row)
			}
		}
		for app, list := range workers {
			presences.insert(tx, replaceOnConflict, &presence{app, node, now, list})
		}
		return err
	})
}

// WorkersElsewhere returns an app's workers on the living nodes other than one.
func (s *Store) WorkersElsewhere(ctx context.Context, app, node string) ([]orbit.WorkerInfo, error) {
	return s.glance(ctx, func(tx *Tx) (workers []orbit.WorkerInfo, err error) {
		now, err := tx.Now()
		if err != nil {
			return nil, err
		}
		rows, err := presences.read(tx, walk{where: []condition{
			equal("app", app), compare("node", "<>", node), compare("seen_at", ">=", now-PresenceLasts.Microseconds()),
		}})
		for _, row := range rows {
			workers = append(workers, row.Workers...)
		}
		return workers, err
	})
}
