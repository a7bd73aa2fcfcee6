package store

import (
	"context"
	"crypto/rand"
)

type fact struct{ Name, Value string }

var facts = declare(shape{name: "orbit_cluster", keyLength: 1, comment: "Facts about the cluster as a whole."},
	text("name", nameKind, "Which fact; id or session_secret.", func(r *fact) *string { return &r.Name }),
	text("fact", nameKind, "Its value.", func(r *fact) *string { return &r.Value }),
)

// Cluster returns the random id of the cluster on this database, which the first call makes.
func (s *Store) Cluster(ctx context.Context) (string, error) { return s.randomFact(ctx, "id") }

// SessionSecret returns the random text with which every node encrypts the console's cookies.
func (s *Store) SessionSecret(ctx context.Context) (string, error) {
	return s.randomFact(ctx, "session_secret")
}

// randomFact returns a fact that the first call on any node makes.
func (s *Store) randomFact(ctx context.Context, name string) (value string, err error) {
	err = s.transact(ctx, func(tx *Tx) error {
		facts.insert(tx, skipOnConflict, &fact{name, rand.Text()})
		found, err := facts.first(tx, walk{where: []condition{equal("name", name)}})
		if found != nil {
			value = found.Value
		}
		return err
	})
	return value, err
}
