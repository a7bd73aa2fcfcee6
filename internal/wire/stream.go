// Package wire declares the WebSocket messages that the SDK and a node exchange.
// Workers and consumers use the same messages, with their own reports and grants.
package wire

import "time"

const (
	// PingEvery is the longest that either side stays silent.
	PingEvery = time.Second
	// DeadAfter is how long a side waits for a message before it gives the link up.
	DeadAfter = 6 * time.Second
	// MaxUnanswered is how many messages with reports a node takes before it has answered the first.
	MaxUnanswered = 8
	// MaxCredit bounds the credit that a stream can hold.
	MaxCredit = 100_000
	// MaxDownBytes bounds a message from a node.
	MaxDownBytes = 64 << 20
)

// Up is a message to the node.
type Up[Report any] struct {
	// Clock is the sender's own monotonic time in microseconds, from any origin.
	Clock int64 `json:"clock,omitzero"`
	// Credit allows the node to push this many more grants.
	Credit int `json:"credit,omitzero"`
	// Reports are applied and answered in the order sent.
	Reports []Report `json:"reports,omitempty"`
	// Stop withdraws all credit for good. The node confirms with Stopped.
	Stop bool `json:"stop,omitzero"`
}

// Down is a message from the node.
type Down[Grant, Answer any] struct {
	Grants []*Grant `json:"grants,omitempty"`
	// Clock is a moment on the client's clock that is not after the start of these grants.
	// Counting a lease from it is safe however long the message was under way.
	Clock int64 `json:"clock,omitzero"`
	// Answers holds one answer for each of the oldest unanswered reports.
	Answers []*Answer `json:"answers,omitempty"`
	// Renew asks for heartbeats now, because a running task of the queue was asked to cancel.
	Renew bool `json:"renew,omitzero"`
	// Stopped says that no grant follows.
	Stopped bool `json:"stopped,omitzero"`
}
