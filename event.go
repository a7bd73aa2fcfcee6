package orbit

import (
	"encoding/json"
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
	Data            EventData `json:"data"`

	// Raw is the event exactly as it was written. [ParseEvent] sets it.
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
	if err := jsonx.Decode(raw, &event); err != nil {
		return Event{}, CodeInvalid.Errorf("event: %v", err)
	}
	event.Raw = raw
	return event, nil
}

// DecodeResult stores the task's result in v.
func (e Event) DecodeResult(v any) error { return jsonx.DecodeUser(e.Data.Result, v) }
