package store

import (
	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/queue"
)

// The tables that control when tasks run: dependencies, groups, schedules, and follow-ups for other queues.

var edges = declare(shape{
	name: "orbit_dependencies", perQueue: true, keyLength: 2,
	comment: "Which task runs after which. A row lasts as long as the earlier task.",
},
	number("parent", "The task that must end first.", func(r *queue.Edge) *int64 { return &r.Parent }),
	number("linked_at", "The tick at which the other began to wait.", func(r *queue.Edge) *int64 { return &r.At }),
	number("child", "The task that waits.", func(r *queue.Edge) *int64 { return &r.Child }),
)

var groups = declare(shape{
	name: "orbit_groups", perQueue: true, keyLength: 1,
	comment: "Groups of tasks that are in use, or have limits of their own.",
},
	number("id", "A hash of the name; also the lane of its ready tasks in orbit_work.", func(r *queue.Group) *int64 { return &r.ID }),
	text("name", keyKind, "The group.", func(r *queue.Group) *string { return &r.Name }),
	number("lane_floor", "No ready task of the group ranks lower.", func(r *queue.Group) *int64 { return &r.Floor }),
	number("running", "Its tasks under a lease.", func(r *queue.Group) *int64 { return &r.Running }),
	flags("limited", "1 while a limit holds its tasks back.", func(r *queue.Group) *bool { return &r.Limited }),
	document("starts", "Its recent starts, for its rate, as JSON.", func(r *queue.Group) *queue.Window { return &r.Starts }, isZero),
	document("own_limits", "Limits in place of the queue's for every group, as JSON.", func(r *queue.Group) **orbit.Limits { return &r.Own }, isZero),
)

var schedules = declare(shape{
	name: "orbit_schedules", perQueue: true, keyLength: 1, indexes: []index{{"by_name", []string{"name"}}},
	comment: "Timetables that make tasks.",
},
	number("id", "A hash of the name.", func(r *queue.Schedule) *int64 { return &r.ID }),
	text("name", nameKind, "The schedule's name within its queue.", func(r *queue.Schedule) *string { return &r.Name }),
	number("origin", "The time from which a fixed interval is counted.", func(r *queue.Schedule) *int64 { return &r.Origin }),
	number("next_at", "The first tick still to come; 0 while paused.", func(r *queue.Schedule) *int64 { return &r.Next }),
	number("last_task", "The last task that it made.", func(r *queue.Schedule) *int64 { return &r.LastTask }),
	number("tick_count", "The number of its last row in orbit_ticks.", func(r *queue.Schedule) *int64 { return &r.Ticks }),
	document("settings", "Its timetable, task and policies, as JSON.", func(r *queue.Schedule) *orbit.ScheduleSettings { return &r.Settings }, nil),
)

var ticks = declare(shape{
	name: "orbit_ticks", perQueue: true, keyLength: 2,
	comment: "The latest 1,000 ticks of each schedule, run or skipped.",
},
	number("schedule_id", "The schedule.", func(r *queue.Tick) *int64 { return &r.Schedule }),
	number("line", "Counts the schedule's rows.", func(r *queue.Tick) *int64 { return &r.Number }),
	number("due_at", "When the tick was due.", func(r *queue.Tick) *int64 { return &r.At }),
	number("due_through", "For missed ticks, when the last was due.", func(r *queue.Tick) *int64 { return &r.Through }),
	number("tick_count", "How many ticks the row stands for.", func(r *queue.Tick) *int64 { return &r.Count }),
	number("task_seq", "The task that it made, or that was in its way.", func(r *queue.Tick) *int64 { return &r.TaskSeq }),
	text("triggered_by", nameKind, "clock, manual or backfill.", func(r *queue.Tick) *string { return &r.Trigger }),
	text("skipped", nameKind, "Why it made no task.", func(r *queue.Tick) *string { return &r.Skipped }),
)

var forwards = declare(shape{
	name: "orbit_forwards", perQueue: true, keyLength: 1,
	comment: "Follow-ups on their way to another queue.",
},
	number("seq", "The tick at which it was recorded.", func(r *queue.Forward) *int64 { return &r.Seq }),
	text("target", nameKind, "The other queue's name.", func(r *queue.Forward) *string { return &r.Queue }),
	text("submitted_by", nameKind, "The credential that completed the task before it.", func(r *queue.Forward) *string { return &r.SubmittedBy }),
	document("request", "The task, as JSON.", func(r *queue.Forward) *orbit.TaskRequest { return &r.Request }, nil),
)

var forwardHeads = forwards.without("request")

// Edges implements queue.Source.
func (tx *Tx) Edges(parents []int64, limit int) ([]*queue.Edge, error) {
	return tx.readIn(edges, walk{limit: limit}, "parent", parents)
}

func edgesFrom(parent, at int64) []condition {
	return []condition{equal("parent", parent), compare("linked_at", ">=", at)}
}

// EdgesFrom implements queue.Source.
func (tx *Tx) EdgesFrom(parent, at int64, limit int) ([]*queue.Edge, error) {
	return edges.read(tx, walk{where: edgesFrom(parent, at), limit: limit})
}

// CountEdges implements queue.Source.
func (tx *Tx) CountEdges(parent, from int64) (int64, error) {
	return tx.count(&edges.shape, walk{where: edgesFrom(parent, from)})
}

// Groups implements queue.Source.
func (tx *Tx) Groups(ids []int64) ([]*queue.Group, error) {
	return tx.readIn(groups, walk{}, "id", ids)
}

// GroupsFrom implements queue.Source.
func (tx *Tx) GroupsFrom(id int64, limit int) ([]*queue.Group, error) {
	return groups.read(tx, walk{where: []condition{compare("id", ">=", id)}, limit: limit})
}

// Schedules implements queue.Source.
func (tx *Tx) Schedules(ids []int64) ([]*queue.Schedule, error) {
	return tx.readIn(schedules, walk{}, "id", ids)
}

// SchedulesFrom returns up to limit schedules by name, from one on.
func (tx *Tx) SchedulesFrom(name string, limit int) ([]*queue.Schedule, error) {
	return schedules.read(tx, walk{index: "by_name", where: []condition{compare("name", ">=", name)}, limit: limit})
}

// Ticks returns a schedule's history, newest first.
func (tx *Tx) Ticks(schedule int64) ([]*queue.Tick, error) {
	return ticks.read(tx, walk{where: []condition{equal("schedule_id", schedule)}, descending: true})
}

// Forwards returns the oldest forwards.
func (tx *Tx) Forwards(limit int) ([]*queue.Forward, error) {
	return forwards.read(tx, walk{limit: limit})
}

// ForwardHeads implements queue.Source.
func (tx *Tx) ForwardHeads(seqs []int64) ([]*queue.Forward, error) {
	return tx.readIn(forwardHeads, walk{}, "seq", seqs)
}
