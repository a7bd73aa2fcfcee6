package store

import (
	"fmt"
	"slices"

	"github.com/orbit-tasks/orbit/internal/queue"
)

var taskKeys = declare(shape{name: "orbit_task_keys", perQueue: true, keyLength: 1, comment: "One row for each task in orbit_tasks."},
	text("idempotency_key", keyKind, "The task's key.", func(r *queue.Spec) *string { return &r.IdempotencyKey }),
	number("seq", "The task.", func(r *queue.Spec) *int64 { return &r.Seq }),
)

var errKeyTaken = fmt.Errorf("%w: an idempotency key was presumed to be new", ErrContended)

// PresumeKeysNew has SpecsByKey find nothing, which saves a read. If one of the keys is stored after all,
// Commit fails with ErrContended.
func (tx *Tx) PresumeKeysNew() { tx.presumesKeys = true }

// MetStoredKey reports whether the transaction has come upon an idempotency key that was stored before.
func (tx *Tx) MetStoredKey() bool { return tx.metStoredKey }

// SpecsByKey implements queue.Source.
func (tx *Tx) SpecsByKey(keys []string) ([]*queue.Spec, error) {
	if tx.presumesKeys {
		tx.presumedKeys = append(tx.presumedKeys, keys...)
		return nil, nil
	}
	seqs, err := tx.seqsByKey(keys)
	if err != nil {
		return nil, err
	}
	return tx.Specs(seqs)
}

func (tx *Tx) seqsByKey(keys []string) (seqs []int64, err error) {
	found, err := tx.readIn(taskKeys, walk{}, "idempotency_key", keys)
	for _, task := range found {
		seqs, tx.metStoredKey = append(seqs, task.Seq), true
	}
	return seqs, err
}

// writeKeys also checks the keys that were presumed to be new. The table's primary key does that for those
// that it adds. The others, as of a task that was refused, have to be looked up.
func (tx *Tx) writeKeys(added, removed []*queue.Spec) error {
	if !slices.EqualFunc(tx.presumedKeys, added, func(key string, task *queue.Spec) bool { return key == task.IdempotencyKey }) {
		isAdded := make(map[string]bool, len(added))
		for _, task := range added {
			isAdded[task.IdempotencyKey] = true
		}
		stored, err := tx.seqsByKey(slices.DeleteFunc(slices.Clone(tx.presumedKeys), func(key string) bool { return isAdded[key] }))
		if err != nil {
			return err
		} else if len(stored) > 0 {
			return errKeyTaken
		}
	}
	taskKeys.write(tx, &queue.Delta[queue.Spec]{Added: added, Removed: removed})
	return nil
}
