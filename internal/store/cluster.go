package store

import (
	"context"
	"crypto/rand"
)

type fact struct{ Name, Value string }

var facts = declare(shape{name: "orbit_cluster", keyLength: 1, comment: "Facts about the cluster as a whole."},
	text("name", nameKind, "Which fact; so far only id.", func(r *fact) *string { return &r.Name }),
	text("fact", nameKind, "Its value.", func(r *fact) *string { return &r.Value }),
)

// Cluster returns the random id of the cluster on this database, which the first call makes.
func (s *Store) Cluster(ctx context.Context) (id string, err error) {
	err = s.transact(ctx, func(tx *Tx) error {
		facts.insert(tx, skipOnConflict, &fact{"id", rand.Text()})
		found, err := facts.first(tx, walk{where: []condition{equal("name", "id")}})
		if found != nil {
			id = found.Value
		}
		return err
	})
	return id, err
}
