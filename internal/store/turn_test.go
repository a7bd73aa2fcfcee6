package store_test

import (
	"errors"
	"testing"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/queue"
	"github.com/orbit-tasks/orbit/internal/store"
	"github.com/orbit-tasks/orbit/internal/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }

var ref = queue.RefOf("app", "q")

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, db testdb.DB) *store.Store {
	s, err := store.Location{URL: db.URL, Dir: db.Dir}.Open()
	check(t, err)
	t.Cleanup(s.Close)
	check(t, s.Migrate(t.Context()))
	return s
}

func lock(t *testing.T, s *store.Store) (*store.Tx, store.Locked) {
	tx, locked, err := s.Lock(t.Context(), ref)
	check(t, err)
	t.Cleanup(tx.Rollback)
	return tx, locked
}

func TestResumeStoresNothingUnlessAllThatItPresumesHolds(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		s := open(t, db)
		// resume reports whether a task was stored, on a presumption that spoil may have changed.
		resume := func(seq int64, readFirst bool, spoil func(*store.Locked)) bool {
			tx, presumed := lock(t, s)
			tx.Rollback()
			spoil(&presumed)
			tx, err := s.Resume(t.Context(), presumed)
			check(t, err)
			if readFirst {
				_, err = tx.Specs([]int64{seq})
			}
			if err == nil {
				err = tx.Commit(&queue.Changes{Header: presumed.Header, Specs: queue.Delta[queue.Spec]{Added: []*queue.Spec{{Seq: seq}}}})
			}
			if tx.Rollback(); !errors.Is(err, store.ErrContended) {
				check(t, err)
			}
			tx, _ = lock(t, s)
			defer tx.Rollback()
			found, readErr := tx.Specs([]int64{seq})
			if check(t, readErr); (len(found) == 1) != (err == nil) {
				t.Fatalf("%d tasks are stored after the answer %v", len(found), err)
			}
			return err == nil
		}
		var seq int64
		for name, spoil := range map[string]func(*store.Locked){
			"another node's commit": func(*store.Locked) {
				tx, locked := lock(t, s)
				check(t, tx.Commit(&queue.Changes{Header: locked.Header}))
			},
			"a new quota": func(presumed *store.Locked) {
				_, err := s.PutApp(t.Context(), ref.App, orbit.QuotaUpdate{MaxRunning: new(int64(1))})
				check(t, err)
				presumed.Metered = false
			},
			"a time to come":      func(presumed *store.Locked) { presumed.Now += time.Hour.Microseconds() },
			"a time long past":    func(presumed *store.Locked) { presumed.Now -= time.Minute.Microseconds() },
			"a queue that's gone": func(presumed *store.Locked) { presumed.ID++ },
		} {
			for _, readFirst := range []bool{false, true} {
				if seq++; resume(seq, readFirst, spoil) {
					t.Errorf("a turn went through after %s", name)
				}
			}
		}
		// On a busy machine even a true time can grow too old.
		for tries := 0; !resume(seq+1, false, func(*store.Locked) {}); tries++ {
			if tries == 20 {
				t.Fatal("a true presumption is refused")
			}
		}
	})
}

func TestATurnThatPresumesAStoredKeyNewStoresNothing(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		s, seq := open(t, db), int64(0)
		commit := func(asked []string, added ...string) (*store.Tx, error) {
			tx, locked := lock(t, s)
			defer tx.Rollback()
			tx.PresumeKeysNew()
			_, err := tx.SpecsByKey(asked)
			check(t, err)
			changes := &queue.Changes{Header: locked.Header}
			for _, key := range added {
				seq += 100
				changes.Specs.Added = append(changes.Specs.Added, &queue.Spec{Seq: seq, IdempotencyKey: key})
			}
			return tx, tx.Commit(changes)
		}
		tx, err := commit([]string{"old", "refused"}, "old")
		if check(t, err); tx.MetStoredKey() {
			t.Error("a new key passed for a stored one")
		}
		for name, added := range map[string][]string{"adds": {"new", "old"}, "only asks for": {"new"}} {
			if tx, err := commit([]string{"new", "old"}, added...); !errors.Is(err, store.ErrContended) || !tx.MetStoredKey() {
				t.Errorf("a turn that %s a stored key gave %v", name, err)
			}
		}
		tx, _ = lock(t, s)
		found, err := tx.SpecsByKey([]string{"new", "old"})
		if check(t, err); len(found) != 1 || found[0].Seq != 100 {
			t.Errorf("these are stored: %+v", found)
		}
	})
}
