package engine

import (
	"context"
	"log/slog"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/queue"
)

// logOutcomes logs what a commit did to tasks. It leaves out their errors, which often quote the payload.
func logOutcomes(log *slog.Logger, ref queue.Ref, changes *queue.Changes) {
	ctx := context.Background()
	write := func(level slog.Level, message string, seq, attempt int64, more slog.Attr) {
		log.LogAttrs(ctx, level, message, slog.String("task_id", queue.TaskID{Queue: ref.ID, Seq: seq}.String()),
			slog.String("app", ref.App), slog.String("queue", ref.Name), slog.Int64("attempt", attempt), more)
	}
	for _, entry := range changes.Entries.Added {
		switch entry.Kind {
		case queue.KindLost, queue.KindUnknown:
			write(slog.LevelWarn, "an attempt was lost", entry.TaskSeq, entry.Attempt, slog.String("worker", entry.Actor))
		case queue.KindFailed:
			write(slog.LevelInfo, "an attempt failed", entry.TaskSeq, entry.Attempt, slog.String("worker", entry.Actor))
		}
	}
	debugging := log.Enabled(ctx, slog.LevelDebug)
	for _, event := range changes.Events.Added {
		switch taskType := slog.String("type", event.TaskType); {
		case event.State == orbit.StateNeedsReview:
			write(slog.LevelWarn, "a task needs review", event.TaskSeq, event.Attempt, taskType)
		case event.State == orbit.StateFailed:
			write(slog.LevelInfo, "a task failed", event.TaskSeq, event.Attempt, taskType)
		case debugging:
			write(slog.LevelDebug, "a task changed state", event.TaskSeq, event.Attempt, slog.String("state", string(event.State)))
		}
	}
}
