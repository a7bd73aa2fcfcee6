package history

import (
	"time"

	"github.com/orbit-tasks/orbit"
)

// Final is what the databases and the document store hold once a run has drained.
type Final struct {
	Tasks     []*Task
	KeyStates map[string]int64
	// Journal is the events of the queue Main.
	Journal []Event
	// SkippedTicks is how many ticks the schedule recorded as skipped.
	SkippedTicks int

	// Ledger counts, by event id, the rows that consumers wrote.
	Ledger map[string]int
	// Orders names the rows that committed together with an outbox row, and Parked the outbox rows left.
	Orders, Parked []string

	Documents map[string]Document
}

// Task is a stored task.
type Task struct {
	ID, Queue, Name, Type, Key string
	State                      orbit.State
	// Payload, Odd and ResultDigest are digests: of the payload, of its Odd and of the result.
	Payload, Odd, ResultDigest   string
	Result                       Result
	Created, ScheduledFor, Ended time.Time
	Attempts                     []Attempt
}

// Attempt is one lease, on the database's clock.
type Attempt struct {
	Fence        int64
	Began, Ended time.Time
	// Kind is as in orbit.HistoryEntry.
	Kind string
}

// Event is an entry of the journal. Digest is of its bytes, and Result of its result.
type Event struct {
	ID, Task       string
	State          orbit.State
	Digest, Result string
}

// Document is a sealed PDF as it downloads.
type Document struct {
	Seals []Seal
	// ValidSignatures is how many signatures of the file verify.
	ValidSignatures int
}

// Seal is one seal of a document. Digest is of the part of the download that its revision covers.
type Seal struct {
	RequestID string
	Revision  int64
	Digest    string
}
