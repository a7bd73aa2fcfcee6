package main

import (
	"context"
	"database/sql"

	"github.com/orbit-tasks/orbit"
)

// purpose names this use of the events. Another purpose would apply each of them again.
const purpose = "task-results"

// TaskResult is a row of task_results.
type TaskResult struct {
	TaskID        string      // 任务编号 / The task.
	BusinessKey   string      // 业务单号 / Your own reference.
	State         orbit.State // 任务状态 / The state of the task.
	Version       int64       // 已应用的最高任务版本 / The highest version applied.
	Result        string      // 任务结果，原样保存的 JSON / The result, as the JSON text that was sent.
	Error         string      // 失败原因 / Why the task did not succeed.
	AppliedEvents int64       // 已应用的事件数，重复事件不计入 / How many events were applied; duplicates do not count.
}

// saveResult needs no guard of its own: the inbox passes it each event once, and never a lower version.
func saveResult(ctx context.Context, tx *sql.Tx, event orbit.Event) error {
	task := event.Data
	_, err := tx.ExecContext(ctx, `
		INSERT INTO task_results (task_id, business_key, state, version, result, error, applied_events) VALUES (?, ?, ?, ?, ?, ?, 1)
		ON DUPLICATE KEY UPDATE state = VALUES(state), version = VALUES(version), result = VALUES(result), error = VALUES(error),
			applied_events = applied_events + 1`,
		task.TaskID, task.BusinessKey, task.State, task.Version, string(task.Result), task.Error)
	return err
}

func readResult(ctx context.Context, db *sql.DB, taskID string) (r TaskResult, err error) {
	err = db.QueryRowContext(ctx, "SELECT task_id, business_key, state, version, result, error, applied_events FROM task_results WHERE task_id = ?", taskID).
		Scan(&r.TaskID, &r.BusinessKey, &r.State, &r.Version, &r.Result, &r.Error, &r.AppliedEvents)
	return r, err
}
