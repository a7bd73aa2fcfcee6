// Package history records what Orbit's users asked and were told, and judges that against the
// guarantees. It knows nothing of faults, and shares no code with the rules that it judges.
package history

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"os"
)

// Kind says what a record is about.
type Kind string

// The kinds of records. A call that was asked and never answered may or may not have had its effect.
const (
	// Asked and Accepted are a submit and its reply.
	Asked    Kind = "asked"
	Accepted Kind = "accepted"
	// Altered is the answer to an idempotency key that was sent again with other content.
	Altered Kind = "altered"
	// Started, Acted and Returned are a handler's start, its side effect and its outcome.
	Started  Kind = "started"
	Acted    Kind = "acted"
	Returned Kind = "returned"
	// Received is an event that reached a consumer.
	Received Kind = "received"
	// Written precedes the end of a transaction with an outbox row, and Committed follows a confirmed commit.
	Written   Kind = "written"
	Committed Kind = "committed"
	// Probed is the answer to a call on another app's task.
	Probed Kind = "probed"
	// Sealed is a seal that was reported as made, and Downloaded what a later download held of it.
	Sealed     Kind = "sealed"
	Downloaded Kind = "downloaded"
	// Errored is an error that the SDK returned and should not have.
	Errored Kind = "errored"
)

// Record is one line of a history.
type Record struct {
	Kind  Kind   `json:"kind"`
	Actor string `json:"actor"`
	// Name is the business key of a task, or the request id of a seal.
	Name string `json:"name,omitzero"`
	// ID is that of a task or an event.
	ID string `json:"id,omitzero"`
	// Key is a serial key, a document or a delivery.
	Key   string `json:"key,omitzero"`
	Fence int64  `json:"fence,omitzero"`
	// Number is the key state that a handler saw, or a seal's revision.
	Number int64  `json:"number,omitzero"`
	Digest string `json:"digest,omitzero"`
	// Text is a handler's queue or its outcome, or an error or its code.
	Text string `json:"text,omitzero"`
}

// DigestLength is how many hexadecimal digits of a SHA-256 a record keeps.
const DigestLength = 16

// Digest stands for some bytes in a record.
func Digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:DigestLength/2])
}

// Log appends to the one file of a history. Each record is one write, so the file's order is the
// order in which things happened, across processes and with no clock.
type Log struct {
	file  *os.File
	actor string
}

// Open opens a history for one actor.
func Open(path, actor string) (*Log, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	return &Log{file, actor}, err
}

// Add writes a record. It panics if it cannot: a history with a gap would blame Orbit.
func (l *Log) Add(record Record) {
	record.Actor = l.actor
	line, err := json.Marshal(record)
	if err == nil {
		// The newline comes first, so that a record cut short by SIGKILL spoils no other.
		_, err = l.file.Write(append([]byte("\n"), line...))
	}
	if err != nil {
		panic(err)
	}
}

// Close closes the file.
func (l *Log) Close() error { return l.file.Close() }

// Read returns a history's whole records.
func Read(path string) (records []Record, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	lines := bufio.NewScanner(file)
	for lines.Scan() {
		var record Record
		if json.Unmarshal(lines.Bytes(), &record) == nil {
			records = append(records, record)
		}
	}
	return records, lines.Err()
}
