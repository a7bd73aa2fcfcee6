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
	// LargestState is the same for key states alone.
	Largest, LargestState int64
	StoredBytes           int64
	Totals                orbit.Totals
	// StarvedAt is when the app's quota last denied the queue even one running task.
	StarvedAt int64

	SubscriptionCount int64
	// SweepAt is when retention next has something to delete, and SweptTo the last event that it has passed.
	SweepAt, SweptTo int64
	Chores           Chores

	Stock Stock

	UpdatedAt int64
	Signals
}

// Stock is the store's record of where the queue's items are. The rules only pass it on.
type Stock struct {
	Fresh              []byte
	Bundles, TopBundle int64
}

// Chores is work of the queue's own that most queues have none of.
type Chores struct {
	// Retired lists the tracks of deleted and replayed subscriptions, whose rows are still to be deleted.
	Retired []int64 `json:"retired,omitempty"`
	// Tracks has the summaries of the fixed tracks that hold items, other than the tasks'.
	Tracks map[int64]Summary `json:"tracks,omitempty"`
	// Starts is the queue's window for its rate.
	Starts Window `json:"starts,omitempty"`
	// Limited is set while a limit or quota holds all ready tasks back. The quota is asked again at OverQuotaUntil.
	Limited        bool  `json:"limited,omitzero"`
	OverQuotaUntil int64 `json:"over_quota_until,omitzero"`
	// PlainTurn is when the tasks with no group last had their turn among the groups.
	PlainTurn int64 `json:"plain_turn,omitzero"`
	// RegroupFrom is the next group to review after a change of the limits for every group.
	RegroupFrom int64 `json:"regroup_from,omitzero"`
	// Edges and Forwards count those rows.
	Edges    int64 `json:"edges,omitzero"`
	Forwards int64 `json:"forwards,omitzero"`
}

// Signals is what other nodes poll for.
type Signals struct {
	// Writer is the node of the last commit.
	Writer int64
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
		WakeAt: Never,
	}
}

// Info describes the queue to a user.
func (h *Header) Info() orbit.QueueInfo {
	info := orbit.QueueInfo{Name: h.Name, QueueSettings: h.Settings, Totals: h.Totals, Bytes: h.StoredBytes, Counts: map[orbit.State]int64{
		orbit.StatePending: h.Tasks.Waiting, orbit.StateRunning: h.Tasks.Leased, orbit.StateNeedsReview: h.Tasks.Held,
		orbit.StateSucceeded: h.Succeeded, orbit.StateFailed: h.Failed, orbit.StateCancelled: h.Cancelled,
	}}
	floor := h.Tasks.ReadyFloor
	if turns, ok := h.Chores.Tracks[turnTrack]; ok {
		floor = min(floor, turns.ReadyFloor)
	}
	if floor != Never && h.Tasks.Waiting > 0 {
		info.ReadySince = Time(readySince(floor))
	}
	return info
}

// loadBudget bounds the bytes that one step loads or hands out.
const loadBudget = 8 << 20

// SafeCount is how many of the queue's values fit the load budget, however large each one is.
func (h *Header) SafeCount() int { return int(max(1, loadBudget/max(1, h.Largest))) }

func (h *Header) noteSize(bytes int) { h.Largest = max(h.Largest, int64(bytes)) }

// countEnded changes the number of stored tasks that ended in a state.
func (h *Header) countEnded(state orbit.State, change int64) {
	stored, total := &h.Cancelled, &h.Totals.Cancelled
	switch state {
	case orbit.StateSucceeded:
		stored, total = &h.Succeeded, &h.Totals.Succeeded
	case orbit.StateFailed:
		stored, total = &h.Failed, &h.Totals.Failed
	}
	*stored, *total = *stored+change, *total+max(change, 0)
}
