package orbit

import (
	"bytes"
	"context"
	"encoding/json"
	"iter"
	"time"

	"github.com/orbit-tasks/orbit/internal/jsonx"
)

// The types of events.
const (
	EventSucceeded   = "orbit.task.succeeded"
	EventFailed      = "orbit.task.failed"
	EventCancelled   = "orbit.task.cancelled"
	EventNeedsReview = "orbit.task.needs_review"
	EventReopened    = "orbit.task.reopened"
)

// Event is a CloudEvent about a task. Source and ID together identify it.
type Event struct {
	SpecVersion     string    `json:"specversion"`
	ID              string    `json:"id"`
	Source          string    `json:"source" doc:"/orbit/apps/{app}/queues/{queue}"`
	Type            string    `json:"type"`
	Subject         string    `json:"subject" doc:"The task's id."`
	Time            time.Time `json:"time"`
	DataContentType string    `json:"datacontenttype"`
	Trace           string    `json:"traceparent,omitzero"`
	Data            EventData `json:"data"`

	// Raw is the event exactly as it was written. It is set on every event that was read, and is what encoding one gives.
	Raw json.RawMessage `json:"-"`
}

// EventData is the task as it was when the event was written.
type EventData struct {
	TaskID      string          `json:"task_id"`
	Queue       string          `json:"queue"`
	Version     int64           `json:"version"`
	State       State           `json:"state"`
	Type        string          `json:"type"`
	BusinessKey string          `json:"business_key"`
	SerialKey   string          `json:"serial_key"`
	Result      json.RawMessage `json:"result"`
	Error       string          `json:"error"`
}

// ParseEvent reads an event, such as the body of a webhook. It refuses malformed JSON,
// duplicate keys, invalid UTF-8 and lone surrogates.
func ParseEvent(raw []byte) (Event, error) {
	var event Event
	if err := event.UnmarshalJSON(bytes.Trim(raw, " \t\r\n")); err != nil {
		return Event{}, CodeInvalid.Errorf("event: %v", err)
	}
	return event, nil
}

// eventFields is an Event without its JSON methods.
type eventFields Event

// MarshalJSON returns Raw, if it is set.
func (e Event) MarshalJSON() ([]byte, error) {
	if e.Raw != nil {
		return e.Raw, nil
	}
	return jsonx.Encode(eventFields(e))
}

// UnmarshalJSON keeps a copy of data in Raw.
func (e *Event) UnmarshalJSON(data []byte) error {
	*e = Event{Raw: bytes.Clone(data)}
	return jsonx.Decode(data, (*eventFields)(e))
}

// DecodeResult stores the task's result in v.
func (e Event) DecodeResult(v any) error { return jsonx.DecodeUser(e.Data.Result, v) }

// EventQuery asks for the events of a queue, oldest first.
type EventQuery struct {
	From string `json:"from,omitzero" doc:"Without a cursor: start (the default), now, or a time."`
	Page
	Waiting
}

// EventPage is a part of a queue's journal. NextCursor continues it, also when there are no events yet.
type EventPage struct {
	Events     []Event `json:"events"`
	NextCursor string  `json:"next_cursor"`
}

// Events returns one page of the queue's events. It needs no subscription and changes none.
func (q *Queue) Events(ctx context.Context, query EventQuery) (*EventPage, error) {
	call := get(q.path("/events"), query)
	call.wait = query.Wait
	return q.client.send[EventPage](ctx, call)
}

// Tail yields the queue's events from [FromStart], [FromNow] or an RFC 3339 time, and waits for
// more. It stops after an error.
func (q *Queue) Tail(ctx context.Context, from string) iter.Seq2[Event, error] {
	return q.events(ctx, from, longPoll)
}

// StoredEvents is [Queue.Tail], but stops after the last event that is stored.
func (q *Queue) StoredEvents(ctx context.Context, from string) iter.Seq2[Event, error] {
	return q.events(ctx, from, 0)
}

// events reads the journal page by page. With no wait, an empty page ends it.
func (q *Queue) events(ctx context.Context, from string, wait Duration) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		// The first call does not wait, so that "now" is fixed before any call can be lost.
		for query := (EventQuery{From: from, Limit: MaxBatchItems}); ; query.Wait = wait {
			page, err := q.Events(ctx, query)
			if err != nil {
				yield(Event{}, err)
				return
			}
			if wait == 0 && len(page.Events) == 0 {
				return
			}
			for _, event := range page.Events {
				if !yield(event, nil) {
					return
				}
			}
			query.Cursor = page.NextCursor
		}
	}
}
