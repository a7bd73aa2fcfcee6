package inbox

import (
	"fmt"
	"time"
)

// record is what the inbox remembers of an event.
type record struct {
	taskID  string
	version int64
	eventID string
	digest  string
}

// history is what the inbox knows of the tasks in one batch.
type history struct {
	horizon   int64
	byID      map[string]*record
	byVersion map[taskVersion]*record
	highest   map[string]int64
}

type taskVersion struct {
	taskID  string
	version int64
}

func newHistory(records []*record, horizon int64, room int) *history {
	h := &history{horizon, make(map[string]*record, room), make(map[taskVersion]*record, room), make(map[string]int64, room)}
	for _, known := range records {
		h.add(known)
	}
	return h
}

func (h *history) add(r *record) {
	h.byID[r.eventID] = r
	h.byVersion[taskVersion{r.taskID, r.version}] = r
	h.highest[r.taskID] = max(h.highest[r.taskID], r.version)
}

// judge says what becomes of an event, and adds it if it is to be recorded.
func (h *history) judge(e *entry) Result {
	if known := h.byID[e.eventID]; known != nil {
		if known.digest != e.digest {
			return Result{Err: otherContent(e)}
		}
		return Result{Outcome: Duplicate}
	}
	if rival := h.byVersion[taskVersion{e.taskID, e.version}]; rival != nil {
		return Result{Err: fmt.Errorf("%w: events %q and %q both claim version %d of task %q; find out which is true",
			ErrConflict, rival.eventID, e.eventID, e.version, e.taskID)}
	}
	if e.micros() < h.horizon {
		return Result{Err: fmt.Errorf("%w: event %q is from before %s, and may have been applied; check that, and skip its delivery",
			ErrPruned, e.eventID, time.UnixMicro(h.horizon).UTC().Format(time.RFC3339Nano))}
	}
	outcome := Applied
	if e.version < h.highest[e.taskID] {
		outcome = Superseded
	}
	h.add(&e.record)
	return Result{Outcome: outcome}
}

func otherContent(e *entry) error {
	return fmt.Errorf("%w: event %q was received before with other content; find out what altered it", ErrConflict, e.eventID)
}

func (e *entry) micros() int64 { return e.event.Time.UnixMicro() }
