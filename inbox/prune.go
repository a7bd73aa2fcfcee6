package inbox

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/orbit-tasks/orbit/internal/userdb"
)

// pruneStep is how many tasks one transaction forgets, which keeps its locks short.
const pruneStep = "500"

// Prune forgets the tasks whose events are all older than before, and returns how many events
// that was. It first stores before as the horizon, which never moves back: from then on, an older
// event that is not recorded is refused with [ErrPruned]. It may run beside consumers.
//
// Choose a time older than any event that the subscription has yet to deliver.
func (b *Inbox) Prune(ctx context.Context, before time.Time) (forgotten int, err error) {
	if before.After(time.Now()) {
		return 0, fmt.Errorf("the horizon %s is in the future, and would refuse new events for good; give a time in the past", before.Format(time.RFC3339))
	}
	horizon := before.UnixMicro()
	err = b.db.Transact(ctx, func(tx *sql.Tx) error {
		s := b.db.Statement()
		return s.Exec(ctx, tx, "UPDATE orbit_inbox SET horizon = "+s.Number(horizon)+" WHERE id = "+s.Number(b.id)+" AND horizon < "+s.Number(horizon))
	})
	for after := ""; err == nil; {
		var tasks []*string
		if tasks, err = b.tasksBefore(ctx, horizon, after); err != nil || len(tasks) == 0 {
			break
		}
		var count int
		if count, err = b.forget(ctx, tasks, horizon); err == nil {
			forgotten, after = forgotten+count, *tasks[len(tasks)-1]
		}
	}
	return forgotten, err
}

func (b *Inbox) tasksBefore(ctx context.Context, horizon int64, after string) (tasks []*string, err error) {
	err = b.db.Read(ctx, func(tx *sql.Tx) error {
		s := b.db.Statement()
		tasks, err = s.Select(ctx, tx, "SELECT task_id FROM orbit_inbox_tasks WHERE task_id > "+s.Text(after)+
			" AND inbox_id = "+s.Number(b.id)+" AND event_time < "+s.Number(horizon)+" ORDER BY task_id LIMIT "+pruneStep,
			func(id *string) []any { return []any{id} })
		return err
	})
	return tasks, err
}

func (b *Inbox) forget(ctx context.Context, tasks []*string, horizon int64) (events int, err error) {
	ids := userdb.Texts(tasks, func(id *string) string { return *id })
	err = b.db.Transact(ctx, func(tx *sql.Tx) error {
		for _, table := range []string{"orbit_inbox_tasks", "orbit_inbox_events"} {
			s := b.db.Statement()
			if events, err = s.Change(ctx, tx, s.DeleteByKey(table)+" WHERE "+s.In("task_id", ids)+
				" AND inbox_id = "+s.Number(b.id)+" AND event_time < "+s.Number(horizon)); err != nil {
				return err
			}
		}
		return nil
	})
	return events, err
}
