package history

import (
	"encoding/json"
	"time"
)

// The queues of the workload. Limited belongs to the app Tenant, and Seals is the sealing service's.
const (
	Main    = "main"
	Limited = "limited"
	Seals   = "seals"
	Tenant  = "tenant"
)

// Ledger names the subscription, the inbox and the table that events are applied to.
const Ledger = "ledger"

// The types of the workload's tasks.
const (
	// Add adds 1 to its key's state.
	Add   = "add"
	Plain = "plain"
	// Flaky fails its first attempt.
	Flaky = "flaky"
	// Chain has one follow-up, named by FollowUpOf.
	Chain = "chain"
	// Doomed sets its key's state and a follow-up, and then fails for good.
	Doomed = "doomed"
	// Charge must not act twice, so it is submitted with on_lost: review.
	Charge = "charge"
	// Tick comes from the schedule.
	Tick = "tick"
)

// FollowUpOf is the name of a task's follow-up.
func FollowUpOf(name string) string { return name + "/next" }

// The schedule's period, and the limits of the queue Limited and its app.
const (
	TickEvery     = time.Second
	MaxRunning    = 2
	RateCount     = 15
	RatePer       = time.Second
	MaxUnfinished = 10
)

// Payload is that of every task but a tick.
type Payload struct {
	// Odd is JSON that careless code would alter. The result repeats it.
	Odd   json.RawMessage `json:"odd,omitzero"`
	Pause time.Duration   `json:"pause,omitzero"`
	// Gates is a directory. The handler waits in it for the files "FENCE.act" and "FENCE.return".
	Gates string `json:"gates,omitzero"`
}

// Result is that of every task.
type Result struct {
	Fence int64           `json:"fence"`
	Count int64           `json:"count,omitzero"`
	Odd   json.RawMessage `json:"odd,omitzero"`
}
