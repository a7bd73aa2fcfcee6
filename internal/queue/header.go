package queue

import (
	"crypto/sha256"
	"encoding/binary"
	"time"

	"github.com/orbit-tasks/orbit"
)

// Ref names a queue.
type Ref struct {
	ID   int64
	App  string
	Name string
}

// RefOf returns the reference to a queue. Its id follows from the names, so that no node has to
// look it up and it means the same queue after a restore or failover.
func RefOf(app, name string) Ref { return Ref{ID: digest(app, name), App: app, Name: name} }

// digest hashes a list of strings to a positive number.
func digest(parts ...string) int64 {
	var joined []byte
	for _, part := range parts {
		joined = append(binary.AppendUvarint(joined, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(joined)
	return int64(binary.BigEndian.Uint64(sum[:]) >> 1)
}

// Header is a queue's own row: the one that every turn locks and writes.
type Header struct {
	Ref
	// Token is random for each commit. A node that finds its own may trust what it has in memory.
	Token    int64
	Tick     int64
	Settings orbit.QueueSettings
	Tasks    Summary

	Succeeded, Failed, Cancelled int64
	// Largest is the size of the largest value ever stored. It says how many rows are safe to load at once.
	Largest int64

	SubscriptionCount int64
	// SweepAt is when retention next has something to delete.
	SweepAt int64
	Chores  Chores

	UpdatedAt int64
	Signals
}

// Chores is work of the queue's own that most queues have none of.
type Chores struct {
	// Retired lists the tracks of deleted and replayed subscriptions, whose rows are still to be deleted.
	Retired []int64 `json:"retired,omitempty"`
}

// Signals is what other nodes poll for.
type Signals struct {
	// WakeAt is no later than the first timer or lease expiry.
	WakeAt int64
	// Offer changes with every commit that leaves work to be claimed.
	Offer int64
	// LastEvent and LastCancel are the ticks of the newest event and of the newest request to stop a running task.
	LastEvent, LastCancel int64
}

// NewHeader returns the header of a queue that has just come into being.
func NewHeader(ref Ref) Header {
	return Header{
		Ref: ref,
		Settings: orbit.QueueSettings{
			Lease:         orbit.Duration(30 * time.Second),
			Retention:     orbit.Duration(720 * time.Hour),
			ManualSuccess: true,
		},
		Tasks: emptySummary, SweepAt: Never,
		Signals: Signals{WakeAt: Never},
	}
}

// Info describes the queue to a user.
func (h *Header) Info() orbit.QueueInfo {
	return orbit.QueueInfo{Name: h.Name, QueueSettings: h.Settings, Counts: map[orbit.State]int64{
		orbit.StatePending: h.Tasks.Waiting, orbit.StateRunning: h.Tasks.Leased, orbit.StateNeedsReview: h.Tasks.Held,
		orbit.StateSucceeded: h.Succeeded, orbit.StateFailed: h.Failed, orbit.StateCancelled: h.Cancelled,
	}}
}

// loadBudget bounds the bytes that one step loads or hands out.
const loadBudget = 8 << 20

// SafeCount is how many of the queue's values fit the load budget, however large each one is.
func (h *Header) SafeCount() int { return int(max(1, loadBudget/max(1, h.Largest))) }

func (h *Header) noteSize(bytes int) { h.Largest = max(h.Largest, int64(bytes)) }

func (h *Header) countEnded(state orbit.State, change int64) {
	switch state {
	case orbit.StateSucceeded:
		h.Succeeded += change
	case orbit.StateFailed:
		h.Failed += change
	default:
		h.Cancelled += change
	}
}
