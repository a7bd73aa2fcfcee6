package queue

import (
	"slices"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/jsonx"
)

// Kind says how an attempt ended, or which manual action was taken.
type Kind string

// The kinds of entries. A successful attempt needs none: its event is its record.
const (
	KindFailed   Kind = "failed"
	KindReleased Kind = "released"
	KindLost     Kind = "lost"
	KindUnknown  Kind = "unknown"
	KindCancel   Kind = "cancel"
	KindRetry    Kind = "retry"
	KindResolve  Kind = "resolve"
)

// Entry is one line of a task's history.
type Entry struct {
	// At is an attempt's fence, or the tick of a manual action.
	At      int64
	TaskSeq int64
	Kind    Kind
	Attempt int64
	Actor   string
	// EndedAt is 0 for a manual action.
	EndedAt   int64
	Text      string
	RequestID string
	// Late is the report that came after the attempt was lost, as JSON.
	Late []byte
}

func (s *State) recordAttempt(item *Item, kind Kind, text string) {
	item.HasHistory = true
	s.entries.put(&Entry{At: item.Fence, TaskSeq: item.Seq, Kind: kind, Attempt: item.Attempt, Actor: item.Worker, EndedAt: s.tick(), Text: text})
}

// History returns a task's latest attempts and manual actions, oldest first.
func (s *State) History(task *Task) (history []orbit.HistoryEntry, err error) {
	entries, err := s.source.History(task.Spec.Seq, orbit.MaxBatchItems)
	if err != nil {
		return nil, err
	}
	last := &task.Item
	lastIsRecorded := last.Fence == 0
	for _, entry := range slices.Backward(entries) {
		view := orbit.HistoryEntry{
			Kind: string(entry.Kind), Attempt: int(entry.Attempt), Actor: entry.Actor,
			At: Time(entry.At), EndedAt: Time(entry.EndedAt), Text: entry.Text,
		}
		if entry.EndedAt != 0 {
			view.Fence = entry.At
		}
		if len(entry.Late) > 0 {
			if err := jsonx.Decode(entry.Late, &view.Late); err != nil {
				return nil, err
			}
		}
		lastIsRecorded = lastIsRecorded || entry.At == last.Fence
		history = append(history, view)
	}
	if state := task.State(); !lastIsRecorded && (state == orbit.StateRunning || state == orbit.StateSucceeded) {
		history = append(history, orbit.HistoryEntry{
			Kind: string(state), Attempt: int(last.Attempt), Fence: last.Fence, Actor: last.Worker,
			At: Time(last.Fence), EndedAt: task.View().EndedAt,
		})
		slices.SortStableFunc(history, func(a, b orbit.HistoryEntry) int { return a.At.Compare(b.At) })
	}
	return history, nil
}
