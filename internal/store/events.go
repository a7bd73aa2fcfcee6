package store

import (
	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/queue"
)

var events = declareBlocks("orbit_events", "The journal, in commit order, up to 16 events to a row. The event that ends a task is also the record of its outcome.",
	func(r *queue.Event) *[]byte { return &r.Body },
	number("seq", "The tick at which the event was written.", func(r *queue.Event) *int64 { return &r.Seq }),
	number("task_seq", "The task.", func(r *queue.Event) *int64 { return &r.TaskSeq }),
	number("version", "The task's version.", func(r *queue.Event) *int64 { return &r.Version }),
	number("attempt", "The task's attempts so far.", func(r *queue.Event) *int64 { return &r.Attempt }),
	number("fence", "The tick of the task's last lease.", func(r *queue.Event) *int64 { return &r.Fence }),
	number("tags", "How many tags the task has.", func(r *queue.Event) *int64 { return &r.Tags }),
	number("bytes", "What deleting the event, and the task that it ends, would free.", func(r *queue.Event) *int64 { return &r.Bytes }),
	flags("flags", "The task has rows in: 1 orbit_progress, 2 orbit_history.",
		func(r *queue.Event) *bool { return &r.HasProgress }, func(r *queue.Event) *bool { return &r.HasHistory }),
	text("state", nameKind, "The state that the task entered.", func(r *queue.Event) *orbit.State { return &r.State }),
	text("ending", nameKind, "The state while this is the task's outcome; otherwise empty.", func(r *queue.Event) *orbit.State { return &r.Ending }),
	text("task_type", keyKind, "The task's type.", func(r *queue.Event) *string { return &r.TaskType }),
	text("serial_key", keyKind, "The task's serial key.", func(r *queue.Event) *string { return &r.SerialKey }),
	text("worker", keyKind, "The holder of the task's last lease.", func(r *queue.Event) *string { return &r.Worker }),
)

// Events implements queue.Source.
func (tx *Tx) Events(seqs []int64) ([]*queue.Event, error) { return events.at(tx, whole, seqs) }

// EventHeadsAt implements queue.Source.
func (tx *Tx) EventHeadsAt(seqs []int64) ([]*queue.Event, error) { return events.at(tx, heads, seqs) }

// EventsAfter implements queue.Source.
func (tx *Tx) EventsAfter(seq int64, limit int) ([]*queue.Event, error) {
	return events.between(tx, whole, seq, queue.Never, limit)
}

// EventHeads implements queue.Source.
func (tx *Tx) EventHeads(after, through int64, limit int) ([]*queue.Event, error) {
	return events.between(tx, heads, after, through, limit)
}

func (tx *Tx) writeEvents(delta *queue.Delta[queue.Event]) error {
	done, err := events.write(tx, delta)
	if err == nil {
		tx.writeEndings(&done)
	}
	return err
}
