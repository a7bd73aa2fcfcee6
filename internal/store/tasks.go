package store

import "github.com/orbit-tasks/orbit/internal/queue"

var specs = declareBlocks("orbit_tasks", "Each task as it was submitted, up to 16 to a row. See orbit_work until a task ends, and orbit_events after.",
	func(r *queue.Spec) *[]byte { return &r.Payload },
	number("seq", "The tick at which the task was accepted.", func(r *queue.Spec) *int64 { return &r.Seq }),
	number("priority", "Higher runs first.", func(r *queue.Spec) *int64 { return &r.Priority }),
	number("run_at", "The earliest start, or 0.", func(r *queue.Spec) *int64 { return &r.RunAt }),
	number("max_attempts", "How many attempts are allowed.", func(r *queue.Spec) *int64 { return &r.MaxAttempts }),
	number("timeout", "The limit of one attempt, in microseconds.", func(r *queue.Spec) *int64 { return &r.Timeout }),
	flags("review_on_lost", "1 if a lost attempt needs review, 0 if it is retried.", func(r *queue.Spec) *bool { return &r.ReviewOnLost }),
	text("type", keyKind, "Names the handler.", func(r *queue.Spec) *string { return &r.Type }),
	text("idempotency_key", keyKind, "Unique within the queue.", func(r *queue.Spec) *string { return &r.IdempotencyKey }),
	text("serial_key", keyKind, "Tasks with one key run one at a time.", func(r *queue.Spec) *string { return &r.SerialKey }),
	text("business_key", keyKind, "The submitter's own reference.", func(r *queue.Spec) *string { return &r.BusinessKey }),
	text("submitted_by", nameKind, "The name of the submitting credential.", func(r *queue.Spec) *string { return &r.SubmittedBy }),
	document("labels", "A JSON object of strings.", func(r *queue.Spec) *map[string]string { return &r.Labels }, func(labels *map[string]string) bool { return len(*labels) == 0 }),
	document("options", "What most tasks do without, as JSON.", func(r *queue.Spec) *queue.Options { return &r.Options }, (*queue.Options).Empty),
)

// Specs implements queue.Source.
func (tx *Tx) Specs(seqs []int64) ([]*queue.Spec, error) { return specs.at(tx, whole, seqs) }

// SpecHeads implements queue.Source.
func (tx *Tx) SpecHeads(seqs []int64) ([]*queue.Spec, error) { return specs.at(tx, heads, seqs) }

func (tx *Tx) writeSpecs(delta *queue.Delta[queue.Spec]) error {
	done, err := specs.write(tx, delta)
	if err != nil {
		return err
	}
	tx.writeTags(delta.Added, &done)
	return tx.writeKeys(delta.Added, done.removed)
}
