package store

import (
	"encoding/json"
	"slices"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/queue"
)

// Times are microseconds since 1970 on the database's clock. A tick is such a time, raised where
// needed to be unique and rising within its queue.

func floorColumns[R any](of func(*R) *queue.Summary) []column[R] {
	return []column[R]{
		number("ready_floor", "No ready item ranks lower.", func(r *R) *int64 { return &of(r).ReadyFloor }),
		number("timer_floor", "No delayed item is due earlier.", func(r *R) *int64 { return &of(r).TimerFloor }),
		number("lease_floor", "No lease runs out earlier.", func(r *R) *int64 { return &of(r).LeaseFloor }),
	}
}

func countColumns[R any](of func(*R) *queue.Summary) []column[R] {
	return []column[R]{
		number("waiting_count", "Items that are pending.", func(r *R) *int64 { return &of(r).Waiting }),
		number("leased_count", "Items under a lease.", func(r *R) *int64 { return &of(r).Leased }),
		number("held_count", "Items that wait for a person.", func(r *R) *int64 { return &of(r).Held }),
	}
}

func tasksOf(r *queue.Header) *queue.Summary { return &r.Tasks }

// ledger is the numbers of a queue's row that no statement looks at. Every commit writes them, and one column is faster than many.
var ledger = slices.Concat([]column[queue.Header]{
	number("tick", "The last number given to a task, event or fence.", func(r *queue.Header) *int64 { return &r.Tick }),
	number("succeeded_count", "Stored tasks that succeeded.", func(r *queue.Header) *int64 { return &r.Succeeded }),
	number("failed_count", "Stored tasks that failed.", func(r *queue.Header) *int64 { return &r.Failed }),
	number("cancelled_count", "Stored tasks that were cancelled.", func(r *queue.Header) *int64 { return &r.Cancelled }),
	number("largest_value", "Bytes of the largest value ever stored; bounds how many rows load at once.", func(r *queue.Header) *int64 { return &r.Largest }),
	number("largest_state", "The same for key states alone.", func(r *queue.Header) *int64 { return &r.LargestState }),
	number("swept_to", "The last event that retention has passed.", func(r *queue.Header) *int64 { return &r.SweptTo }),
	number("sweep_at", "When retention next has something to delete.", func(r *queue.Header) *int64 { return &r.SweepAt }),
	number("subscription_count", "Its rows in orbit_subscriptions.", func(r *queue.Header) *int64 { return &r.SubscriptionCount }),
	number("bundle_count", "Its rows in orbit_backlog.", func(r *queue.Header) *int64 { return &r.Stock.Bundles }),
	number("top_bundle", "None of those is higher.", func(r *queue.Header) *int64 { return &r.Stock.TopBundle }),
}, floorColumns(tasksOf), within([]column[orbit.Totals]{
	number("submitted", "", func(r *orbit.Totals) *int64 { return &r.Submitted }),
	number("started", "", func(r *orbit.Totals) *int64 { return &r.Started }),
	number("succeeded", "", func(r *orbit.Totals) *int64 { return &r.Succeeded }),
	number("failed", "", func(r *orbit.Totals) *int64 { return &r.Failed }),
	number("cancelled", "", func(r *orbit.Totals) *int64 { return &r.Cancelled }),
	number("failed_attempts", "", func(r *orbit.Totals) *int64 { return &r.FailedAttempts }),
	number("lost_attempts", "", func(r *orbit.Totals) *int64 { return &r.LostAttempts }),
	number("first_starts", "", func(r *orbit.Totals) *int64 { return &r.FirstStarts }),
	number("waited_micros", "", func(r *orbit.Totals) *int64 { return &r.WaitedMicros }),
}, func(r *queue.Header) *orbit.Totals { return &r.Totals }))

var queues = declare(shape{
	name: "orbit_queues", keyLength: 1, indexes: []index{{"by_app", []string{"app", "name"}}},
	comment: "One row for each queue. Every transaction that changes a queue locks and writes its row.",
}, slices.Concat([]column[queue.Header]{
	number("id", "A hash of app and name.", func(r *queue.Header) *int64 { return &r.ID }),
	text("app", nameKind, "The app that owns the queue.", func(r *queue.Header) *string { return &r.App }),
	text("name", nameKind, "The queue's name within its app.", func(r *queue.Header) *string { return &r.Name }),
	number("token", "Random for each commit; tells a node whether its cache is current.", func(r *queue.Header) *int64 { return &r.Token }),
	number("writer", "A random number for the node of the last commit.", func(r *queue.Header) *int64 { return &r.Writer }),
	document("settings", "The queue's settings, as JSON.", func(r *queue.Header) *orbit.QueueSettings { return &r.Settings }, nil),
	number("stored_bytes", "Of its tasks, events, checkpoints and key states.", func(r *queue.Header) *int64 { return &r.StoredBytes }),
	number("starved_at", "When its app's quota last denied it even one running task.", func(r *queue.Header) *int64 { return &r.StarvedAt }),
	document("chores", "Work of the queue's own that is under way, as JSON.", func(r *queue.Header) *queue.Chores { return &r.Chores }, isZero),
	number("updated_at", "The time of the last commit.", func(r *queue.Header) *int64 { return &r.UpdatedAt }),
	number("wake_at", "No timer or lease of the queue is due earlier.", func(r *queue.Header) *int64 { return &r.WakeAt }),
	number("last_offer", "The tick of the last commit that left work to claim.", func(r *queue.Header) *int64 { return &r.Offer }),
	number("last_event", "The tick of the newest event.", func(r *queue.Header) *int64 { return &r.LastEvent }),
	number("last_cancel", "The tick of the newest request to stop a running task.", func(r *queue.Header) *int64 { return &r.LastCancel }),
}, countColumns(tasksOf), []column[queue.Header]{
	packedColumn("ledger", "The last tick, counts of ended tasks and of all that has ever happened, and where lanes and retention stand, packed.", ledger),
	text("fresh_work", blobKind, "Stands in for the rows of orbit_work that changed in the last few commits, packed.", func(r *queue.Header) *[]byte { return &r.Stock.Fresh }),
})...)

var items = declare(shape{
	name: "orbit_work", perQueue: true, keyLength: 2,
	indexes: []index{{"by_lane", []string{"lane", "track", "lane_rank", "seq"}}},
	comment: "The changing state of unfinished work, unless it is in orbit_backlog or the fresh_work of orbit_queues. A row is deleted when its work ends.",
},
	number("track", "0 tasks, 1 turns of groups, 2 ticks, 3 deadlines, 4 news for dependants, 5 events that retention must revisit; above 7, deliveries.", func(r *queue.Item) *int64 { return &r.Track }),
	number("seq", "The task, or the event being delivered.", func(r *queue.Item) *int64 { return &r.Seq }),
	number("lane", "1 ready, 2 delayed, 3 leased, 4 held for a person, 5 waiting for dependencies; above that, the line of a serial key or group.", func(r *queue.Item) *queue.LaneID { return &r.Lane }),
	number("lane_rank", "The order within the lane: for 2 the due time, for 3 the expiry.", func(r *queue.Item) *int64 { return &r.Rank }),
	number("priority", "Higher runs first.", func(r *queue.Item) *int64 { return &r.Priority }),
	number("bytes", "Roughly the size of a lease on it.", func(r *queue.Item) *int64 { return &r.Size }),
	number("version", "Rises with each change.", func(r *queue.Item) *int64 { return &r.Version }),
	number("attempt", "Attempts so far.", func(r *queue.Item) *int64 { return &r.Attempt }),
	number("excused", "Attempts made before the last manual retry.", func(r *queue.Item) *int64 { return &r.Excused }),
	number("bounces", "Returns in a row for want of a handler.", func(r *queue.Item) *int64 { return &r.Bounces }),
	number("fence", "The tick of the last lease.", func(r *queue.Item) *int64 { return &r.Fence }),
	flags("flags", "The sum of: 1 holds its serial key, 2 asked to cancel, 4 has a row in orbit_progress, 8 its last attempt was reported on, 16 has rows in orbit_history, 32 has a row in orbit_troubles.",
		func(r *queue.Item) *bool { return &r.HoldsKey }, func(r *queue.Item) *bool { return &r.CancelRequested },
		func(r *queue.Item) *bool { return &r.HasProgress }, func(r *queue.Item) *bool { return &r.Reported }, func(r *queue.Item) *bool { return &r.HasHistory },
		func(r *queue.Item) *bool { return &r.Troubled }),
	text("serial_key", keyKind, "The key whose line it joins when due.", func(r *queue.Item) *string { return &r.Key }),
	text("worker", keyKind, "The holder of the last lease.", func(r *queue.Item) *string { return &r.Worker }),
	text("error", blobKind, "Why the last attempt did not succeed.", func(r *queue.Item) *string { return &r.Error }),
	document("extra", "What most items do without, as JSON.", func(r *queue.Item) *queue.Extra { return &r.Extra }, func(extra *queue.Extra) bool { return *extra == queue.Extra{} }),
)

var lines = declare(shape{
	name: "orbit_lines", perQueue: true, keyLength: 2,
	comment: "One row for each serial key that is held right now.",
},
	number("track", "As in orbit_work; also 6 for unique keys, and 7 for the last follow-up taken from each other queue.", func(r *queue.Line) *int64 { return &r.Track }),
	text("serial_key", keyKind, "The key.", func(r *queue.Line) *string { return &r.Key }),
	number("lane", "The lane in orbit_work of the items that wait for the key.", func(r *queue.Line) *queue.LaneID { return &r.Lane }),
	number("holder", "The item that holds the key.", func(r *queue.Line) *int64 { return &r.Holder }),
	number("lane_floor", "No waiting item ranks lower.", func(r *queue.Line) *int64 { return &r.Floor }),
)

var keyStates = declare(shape{
	name: "orbit_key_states", perQueue: true, keyLength: 1,
	comment: "The value that each serial key carries from task to task. It never expires.",
},
	text("serial_key", keyKind, "The key.", func(r *queue.KeyState) *string { return &r.Key }),
	number("version", "The tick of the last change.", func(r *queue.KeyState) *int64 { return &r.Version }),
	text("state", blobKind, "JSON, as it was sent.", func(r *queue.KeyState) *[]byte { return &r.Value }),
)

var progress = declare(shape{
	name: "orbit_progress", perQueue: true, keyLength: 1,
	comment: "What heartbeats have saved, apart from orbit_work so that its rows stay narrow.",
},
	number("seq", "The task.", func(r *queue.Progress) *int64 { return &r.Seq }),
	text("progress", blobKind, "JSON for those who watch the task.", func(r *queue.Progress) *[]byte { return &r.Progress }),
	text("checkpoint_data", blobKind, "JSON for the next attempt.", func(r *queue.Progress) *[]byte { return &r.Checkpoint }),
	document("steps", "The results of finished steps, as JSON.", func(r *queue.Progress) *map[string]json.RawMessage { return &r.Steps }, isZero),
)

var entries = declare(shape{
	name: "orbit_history", perQueue: true, keyLength: 1,
	indexes: []index{{"by_task", []string{"task_seq", "tick"}}},
	comment: "Attempts that did not succeed, and manual actions.",
},
	number("tick", "The attempt's fence, or the tick of the action.", func(r *queue.Entry) *int64 { return &r.At }),
	number("task_seq", "The task.", func(r *queue.Entry) *int64 { return &r.TaskSeq }),
	number("attempt", "The number of the attempt.", func(r *queue.Entry) *int64 { return &r.Attempt }),
	number("ended_at", "When the attempt ended; 0 for an action.", func(r *queue.Entry) *int64 { return &r.EndedAt }),
	text("kind", nameKind, "failed, released, lost, unknown, cancel, retry or resolve.", func(r *queue.Entry) *queue.Kind { return &r.Kind }),
	text("actor", keyKind, "The worker, or the credential that acted.", func(r *queue.Entry) *string { return &r.Actor }),
	text("request_id", keyKind, "Recognises a repeat of the action.", func(r *queue.Entry) *string { return &r.RequestID }),
	text("detail", blobKind, "The error, or the reason given.", func(r *queue.Entry) *string { return &r.Text }),
	text("late_report", blobKind, "What the worker reported after losing the lease, as JSON.", func(r *queue.Entry) *[]byte { return &r.Late }),
)
