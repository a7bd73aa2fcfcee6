package outbox

import (
	"cmp"
	"strings"
	"unicode/utf8"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/jsonx"
	"github.com/orbit-tasks/orbit/internal/queue"
)

// The bytes of payload and options that are handled at once.
const (
	// maxRowBytes is above any task that Orbit accepts. A larger row is parked unread.
	maxRowBytes = 2 * orbit.MaxValueBytes
	// insertBytes stays within MariaDB's packet limit when written in hexadecimal.
	insertBytes = 2 << 20
	// relayBytes fits one request.
	relayBytes = orbit.MaxRequestBytes / 4
)

// row is a task as the table holds it.
type row struct {
	id                                                           int64
	queue, taskType, payload, serialKey, idempotencyKey, options string
	// size is the bytes of payload and options.
	size int
}

// fitting is how many of the first rows go into one batch: at least one.
func fitting(rows []*row, room int) int {
	for i, r := range rows {
		if room -= r.size; i > 0 && room < 0 || i == orbit.MaxBatchItems {
			return i
		}
	}
	return len(rows)
}

// newRow gives some of a request's fields their columns. All others go into options, whatever they are.
func newRow(queueName string, request orbit.TaskRequest) (*row, *orbit.Error) {
	r := &row{
		queue: queueName, taskType: request.Type, payload: string(request.Payload),
		serialKey: request.SerialKey, idempotencyKey: request.IdempotencyKey,
	}
	if r.idempotencyKey == "" {
		r.idempotencyKey = orbit.NewIdempotencyKey()
	}
	if strings.Contains(r.taskType+r.serialKey+r.idempotencyKey, "\x00") {
		return nil, orbit.CodeInvalid.Errorf("type, serial_key and idempotency_key cannot hold NUL in an outbox, since PostgreSQL's text cannot")
	}
	request.Payload, request.SerialKey, request.IdempotencyKey = nil, "", ""
	// The outer Type hides the request's, which would be written even if empty.
	options, err := jsonx.Encode(&struct {
		Type string `json:"type,omitzero"`
		orbit.TaskRequest
	}{TaskRequest: request})
	if err != nil {
		return nil, orbit.CodeInvalid.Errorf("%v", err)
	}
	r.options, r.size = string(options), len(options)+len(r.payload)
	_, refusal := r.request()
	return r, refusal
}

// request returns the row's task, or why Orbit would never accept it.
func (r *row) request() (request orbit.TaskRequest, refusal *orbit.Error) {
	if r.size > maxRowBytes {
		return request, orbit.CodeTooLarge.Errorf("payload and options are %d bytes; a payload's limit is %d. Store it elsewhere and send a reference", r.size, orbit.MaxValueBytes)
	}
	if err := jsonx.DecodeStrict([]byte(cmp.Or(jsonText(r.options), "{}")), &request); err != nil {
		return request, orbit.CodeInvalid.Errorf("options: %v", err)
	}
	if request.Type+request.SerialKey+request.IdempotencyKey != "" || request.Payload != nil {
		return request, orbit.CodeInvalid.Errorf("options holds type, payload, serial_key or idempotency_key; put those in their own columns")
	}
	request.Type, request.SerialKey, request.IdempotencyKey = r.taskType, r.serialKey, r.idempotencyKey
	if payload := jsonText(r.payload); payload != "" {
		request.Payload = []byte(payload)
		if err := jsonx.Check(request.Payload); err != nil {
			return request, orbit.CodeInvalid.Errorf("payload: %v", err)
		}
	}
	if !utf8.ValidString(r.taskType) || !utf8.ValidString(r.serialKey) || !utf8.ValidString(r.idempotencyKey) {
		return request, orbit.CodeInvalid.Errorf("type, serial_key or idempotency_key is not UTF-8; check the character set of the connection that wrote it")
	}
	if r.idempotencyKey == "" {
		return request, orbit.CodeInvalid.Errorf("idempotency_key is empty, so a repeated submit would make a second task; set it to a random text")
	}
	if refusal = queue.CheckName("queue", r.queue); refusal == nil {
		_, refusal = queue.NewDraft(&request, "")
	}
	return request, refusal
}

// jsonText removes what surrounds JSON that was copied from a file.
func jsonText(column string) string {
	return strings.Trim(strings.TrimPrefix(column, "\uFEFF"), " \t\r\n")
}
