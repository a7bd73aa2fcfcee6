package queue

import (
	"cmp"
	"strings"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/jsonx"
)

// Spec is a task as it was submitted. It never changes.
type Spec struct {
	// Seq is the tick at which the task was accepted, and so also its time of creation.
	Seq            int64
	Type           string
	Payload        []byte
	IdempotencyKey string
	SerialKey      string
	BusinessKey    string
	Labels         map[string]string
	Priority       int64
	RunAt          int64
	MaxAttempts    int64
	// Timeout is in microseconds.
	Timeout      int64
	ReviewOnLost bool
	SubmittedBy  string
	Options      Options
}

// Options is the part of a spec that most tasks leave empty.
type Options struct {
	After        []int64 `json:"after,omitempty"`
	RunAnyway    bool    `json:"run_anyway,omitzero"`
	Group        string  `json:"group,omitzero"`
	UniqueKey    string  `json:"unique_key,omitzero"`
	Deadline     int64   `json:"deadline,omitzero"`
	Schedule     string  `json:"schedule,omitzero"`
	ScheduledFor int64   `json:"scheduled_for,omitzero"`
	Trace        string  `json:"trace,omitzero"`
}

// Empty reports whether no option is set.
func (o *Options) Empty() bool {
	return len(o.After)+len(o.Group)+len(o.UniqueKey)+len(o.Schedule)+len(o.Trace) == 0 && o.Deadline == 0 && !o.RunAnyway
}

func (s *Spec) size() int {
	return len(s.Type) + len(s.Payload) + len(s.IdempotencyKey) + len(s.SerialKey) + len(s.BusinessKey) +
		labelBytes(s.Labels) + len(s.Options.Group) + len(s.Options.UniqueKey) + 16*len(s.Options.After)
}

// sameContent reports whether a repeated idempotency key means the same task.
func (s *Spec) sameContent(other *Spec) bool {
	return s.Type == other.Type && s.SerialKey == other.SerialKey && s.BusinessKey == other.BusinessKey &&
		jsonx.Same(s.Payload, other.Payload)
}

// Draft is a checked request for a task.
type Draft struct {
	Spec
	delay, startWithin int64
	debounce           bool
	after              []reference
}

// NewDraft checks a request and fills in its defaults. A request with no idempotency key gets one.
func NewDraft(request *orbit.TaskRequest, submittedBy string) (*Draft, *orbit.Error) {
	if err := checkRequest(request); err != nil {
		return nil, err
	}
	draft := newDraft(request, submittedBy)
	var err *orbit.Error
	if draft.after, err = parseAfter(request.After); err != nil {
		return nil, err
	}
	return draft, nil
}

func newDraft(request *orbit.TaskRequest, submittedBy string) *Draft {
	draft := &Draft{delay: micros(request.Delay + request.Debounce), startWithin: micros(request.StartWithin), debounce: request.Debounce > 0,
		Type: request.Type, Payload: request.Payload,
		IdempotencyKey: request.IdempotencyKey, SerialKey: request.SerialKey, BusinessKey: request.BusinessKey,
		Labels: request.Labels, Priority: int64(request.Priority),
		MaxAttempts: 10, Timeout: time.Hour.Microseconds(),
		ReviewOnLost: request.OnLost == orbit.LostReview, SubmittedBy: submittedBy,
		Options: Options{RunAnyway: request.RunAnyway, Group: request.Group, UniqueKey: request.UniqueKey, Trace: request.Trace}}
	if draft.IdempotencyKey == "" {
		draft.IdempotencyKey = orbit.NewIdempotencyKey()
	}
	if !request.RunAt.IsZero() {
		draft.RunAt = request.RunAt.UnixMicro()
	}
	if !request.Deadline.IsZero() {
		draft.Options.Deadline = max(request.Deadline.UnixMicro(), 1)
	}
	if request.MaxAttempts != nil {
		draft.MaxAttempts = int64(*request.MaxAttempts)
	}
	if request.Timeout != nil {
		draft.Timeout = micros(*request.Timeout)
	}
	return draft
}

// CheckLinks checks how many dependencies the tasks of one call have together.
func CheckLinks(requests []orbit.TaskRequest) *orbit.Error {
	links := 0
	for i := range requests {
		links += len(requests[i].After)
	}
	if links > orbit.MaxDependencies {
		return orbit.CodeTooLarge.Errorf("after names %d tasks in this call; the limit is %d. Join them in stages", links, orbit.MaxDependencies)
	}
	return nil
}

func checkRequest(r *orbit.TaskRequest) *orbit.Error {
	switch {
	case r.Type == "":
		return orbit.CodeInvalid.Errorf(`type is required: it names the handler, like "charge"`)
	case !r.RunAt.IsZero() && r.Delay != 0:
		return orbit.CodeInvalid.Errorf("run_at and delay are both given; keep one")
	case r.Debounce != 0 && (r.UniqueKey == "" || r.Delay != 0 || !r.RunAt.IsZero()):
		return orbit.CodeInvalid.Errorf("debounce needs a unique_key, and takes the place of run_at and delay")
	case !r.Deadline.IsZero() && r.StartWithin != 0:
		return orbit.CodeInvalid.Errorf("deadline and start_within are both given; keep one")
	case !r.Deadline.IsZero() && r.Deadline.Before(r.RunAt):
		return orbit.CodeInvalid.Errorf("deadline is before run_at, so the task could never start")
	case cmp.Or(r.OnLost, orbit.LostRetry) != orbit.LostRetry && r.OnLost != orbit.LostReview:
		return orbit.CodeInvalid.Errorf(`on_lost is %.40q; it must be "retry" or "review"`, r.OnLost)
	}
	return cmp.Or(
		CheckKey("type", r.Type),
		CheckKey("idempotency_key", r.IdempotencyKey),
		CheckKey("serial_key", r.SerialKey),
		CheckKey("business_key", r.BusinessKey),
		CheckKey("group", r.Group),
		CheckKey("unique_key", r.UniqueKey),
		CheckTime("run_at", r.RunAt),
		CheckTime("deadline", r.Deadline),
		checkDelay("debounce", &r.Debounce),
		checkDelay("start_within", &r.StartWithin),
		CheckKey("traceparent", r.Trace),
		admitValue("payload", &r.Payload, orbit.MaxValueBytes),
		checkLabels(r.Labels),
		CheckRange("priority", &r.Priority, -orbit.MaxPriority, orbit.MaxPriority, 10),
		CheckRange("max_attempts", r.MaxAttempts, 1, 1_000_000, 10),
		checkDelay("delay", &r.Delay),
		checkDuration("timeout", r.Timeout, time.Millisecond, longest, "1h"),
	)
}

func checkLabels(labels map[string]string) *orbit.Error {
	if len(labels) > orbit.MaxLabels {
		return orbit.CodeInvalid.Errorf("labels has %d entries; the limit is %d", len(labels), orbit.MaxLabels)
	}
	if bytes := labelBytes(labels); bytes > orbit.MaxProgressBytes {
		return orbit.CodeTooLarge.Errorf("labels are %d bytes together; the limit is %d", bytes, orbit.MaxProgressBytes)
	}
	for name := range labels {
		if name == "" || len(name) > orbit.MaxKeyBytes || strings.Contains(name, ":") {
			return orbit.CodeInvalid.Errorf(`labels: the name %.40q must be 1 to %d bytes with no ":", which parts name from value in a search`, name, orbit.MaxKeyBytes)
		}
	}
	return nil
}

func labelBytes(labels map[string]string) (bytes int) {
	for name, value := range labels {
		bytes += len(name) + len(value)
	}
	return bytes
}
