package queue

import (
	"fmt"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/jsonx"
)

// Event is one entry of a queue's journal. The event that ends a task is also the only record of
// its outcome, so the two cannot disagree and a success writes one row.
type Event struct {
	// Seq is a tick, so the journal is in commit order.
	Seq     int64
	TaskSeq int64
	State   orbit.State
	// Ending is State for as long as this event is the task's outcome, and otherwise empty.
	Ending    orbit.State
	TaskType  string
	SerialKey string

	Version, Attempt, Fence int64
	Worker                  string
	// These say which other rows the task has.
	HasProgress, HasHistory bool
	// Tags is how many tags the task has.
	Tags int64
	// Bytes is what deleting the event frees: its body and, if it is an ending, its task.
	Bytes int64

	// Body is the CloudEvent, frozen.
	Body []byte
}

// lastItem is what remains of an ended task's item.
func (e *Event) lastItem() Item {
	return Item{Seq: e.TaskSeq, Version: e.Version, Attempt: e.Attempt, Fence: e.Fence, Worker: e.Worker, HasProgress: e.HasProgress, HasHistory: e.HasHistory}
}

func (e *Event) data() orbit.EventData {
	var event eventBody
	if err := jsonx.Decode(e.Body, &event); err != nil {
		panic(fmt.Sprintf("stored event %d is damaged: %v", e.Seq, err))
	}
	return event.Data
}

// eventBody is an orbit.Event without its JSON methods, which would have the bytes read twice.
type eventBody orbit.Event

// EventID is the public id of an event.
func EventID(queue, seq int64) string { return formatID('e', seq, queue) }

var eventTypes = map[orbit.State]string{
	orbit.StateSucceeded: orbit.EventSucceeded, orbit.StateFailed: orbit.EventFailed, orbit.StateCancelled: orbit.EventCancelled,
	orbit.StateNeedsReview: orbit.EventNeedsReview, orbit.StatePending: orbit.EventReopened,
}

// publish writes the event for a task that has just entered a state.
func (s *State) publish(item *Item, state orbit.State, result []byte) *Event {
	spec := s.head(item.Seq)
	event := &Event{
		Seq: s.tick(), TaskSeq: item.Seq, State: state, TaskType: spec.Type, SerialKey: spec.SerialKey,
		Version: item.Version, Attempt: item.Attempt, Fence: item.Fence, Worker: item.Worker,
		HasProgress: item.HasProgress, HasHistory: item.HasHistory,
	}
	for range spec.Tags {
		event.Tags++
	}
	taskID := TaskID{s.ID, item.Seq}.String()
	event.Body = mustEncode(&eventBody{
		SpecVersion: "1.0", ID: EventID(s.ID, event.Seq), Source: "/orbit/apps/" + s.App + "/queues/" + s.Name,
		Type: eventTypes[state], Subject: taskID, Time: Time(event.Seq), DataContentType: "application/json", Trace: spec.Options.Trace,
		Data: orbit.EventData{
			TaskID: taskID, Queue: s.Name, Version: item.Version, State: state, Type: spec.Type,
			BusinessKey: spec.BusinessKey, SerialKey: spec.SerialKey, Result: jsonx.OrNull(result), Error: item.Error,
		},
	})
	s.noteSize(len(event.Body))
	event.Bytes = int64(len(event.Body))
	s.LastEvent, s.StoredBytes, s.SweepAt = event.Seq, s.StoredBytes+event.Bytes, min(s.SweepAt, event.Seq+micros(s.Settings.Retention))
	s.changes.Events.Added = append(s.changes.Events.Added, event)
	s.journal.adopt(event)
	s.notify(event)
	return event
}

// mustEncode is for values made of parts that were checked when they came in.
func mustEncode[T any](value *T) []byte {
	data, err := jsonx.Encode(value)
	if err != nil {
		panic(err)
	}
	return data
}
