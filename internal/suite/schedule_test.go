package suite_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/testdb"
	"github.com/orbit-tasks/orbit/orbittest"
	"github.com/orbit-tasks/orbit/server"
)

func everySecond() orbit.ScheduleUpdate {
	return orbit.ScheduleUpdate{Every: new(orbit.Duration(time.Second)), Task: &orbit.TaskRequest{Type: "tick"}}
}

// expectUnbroken checks that a history of a schedule of one second accounts for every tick once.
func expectUnbroken(t *testing.T, ticks []orbit.Tick) (made, skipped int64) {
	t.Helper()
	for i, tick := range ticks {
		if i > 0 {
			expect(t, "the tick after "+tick.At.String(), ticks[i-1].At, tick.At.Add(time.Duration(tick.Count)*time.Second))
		}
		if tick.Skipped == "" {
			made++
		} else {
			skipped += tick.Count
		}
	}
	return made, skipped
}

func TestEachTickMakesOneTaskOnThreeNodes(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		startNode(t, db)
		startNode(t, db)
		ctx, client := t.Context(), startNode(t, db).Client
		schedule := client.Queue("q").Schedule("beat")
		must(schedule.Configure(ctx, everySecond()))(t)
		eventually(t, "three ticks", func() bool { return len(must(schedule.History(ctx))(t).Ticks) >= 3 })
		expect(t, "the next run while paused", must(schedule.Pause(ctx))(t).NextRunAt, time.Time{})
		made, _ := expectUnbroken(t, must(schedule.History(ctx))(t).Ticks)
		expect(t, "the tasks", must(client.CountTasks(ctx, orbit.TaskFilter{Schedule: "beat"}))(t).Count, made)
		expect(t, "the delete", schedule.Delete(ctx), nil)
		_, err := schedule.Info(ctx)
		expect(t, "it being gone", errors.Is(err, orbit.ErrNotFound), true)
	})
}

func TestTicksMissedWhileNoNodeRan(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		ctx := t.Context()
		first := must(server.Start(ctx, server.Config{DB: db.URL, DataDir: db.Dir, Listen: "127.0.0.1:0", AdminToken: "orbittest-admin-token"}))(t)
		client := must(orbit.Connect(ctx, first.URL(), first.AdminToken()))(t)
		for name, policy := range map[string]orbit.Missed{"skip": orbit.MissedSkip, "all": orbit.MissedAll} {
			update := everySecond()
			update.Missed = &policy
			must(client.Queue("q").Schedule(name).Configure(ctx, update))(t)
		}
		client.Close()
		first.Close()
		back := time.Now().Add(3200 * time.Millisecond)
		eventually(t, "three ticks to pass", func() bool { return time.Now().After(back) })
		queue := startNode(t, db).Client.Queue("q")
		must(queue.Schedule("all").Pause(ctx))(t)
		made, skipped := expectUnbroken(t, must(queue.Schedule("all").History(ctx))(t).Ticks)
		expect(t, "all having run", made >= 3 && skipped == 0, true)
		_, skipped = expectUnbroken(t, must(queue.Schedule("skip").History(ctx))(t).Ticks)
		expect(t, "skips being recorded", skipped >= 2, true)
	})
}

func TestOverlapPolicies(t *testing.T) {
	onEveryDatabase(t, func(t *testing.T, node *orbittest.Node) {
		ctx, client := t.Context(), node.Client
		start := func(policy orbit.Overlap) (*orbit.Schedule, orbit.Lease) {
			update := everySecond()
			update.Overlap, update.Paused = &policy, new(true)
			schedule := client.Queue(string(policy)).Schedule("s")
			must(schedule.Configure(ctx, update))(t)
			must(schedule.RunNow(ctx))(t)
			return schedule, leaseUpTo(t, client.Queue(string(policy)), 1, 0)[0]
		}
		waitsFor := func(schedule *orbit.Schedule) orbit.Obstacle {
			return must(client.Task(ctx, must(schedule.RunNow(ctx))(t).TaskID))(t).WaitingFor
		}
		schedule, lease := start(orbit.OverlapSkip)
		expect(t, "a tick beside a running task", must(schedule.RunNow(ctx))(t).Skipped, "overlap")
		must(client.Fail(ctx, orbit.Failure{Receipt: lease.Receipt, Permanent: true}))(t)
		expect(t, "the tick after a run failed for good", must(schedule.RunNow(ctx))(t).Skipped, "")
		schedule, _ = start(orbit.OverlapAllow)
		expect(t, "an allowed overlap", waitsFor(schedule), orbit.WaitingForWorker)
		schedule, _ = start(orbit.OverlapQueue)
		expect(t, "a queued overlap", waitsFor(schedule), orbit.WaitingForKey)
		schedule, lease = start(orbit.OverlapReplace)
		expect(t, "a replacement", waitsFor(schedule), orbit.WaitingForKey)
		expect(t, "the replaced being asked to stop", must(client.Task(ctx, lease.Task.ID))(t).CancelRequested, true)
	})
}

func TestPreviewAndBackfillAcrossDaylightSaving(t *testing.T) {
	onEveryDatabase(t, func(t *testing.T, node *orbittest.Node) {
		ctx, schedule := t.Context(), node.Client.Queue("q").Schedule("daily")
		must(schedule.Configure(ctx, orbit.ScheduleUpdate{Cron: new("30 2 * * *"), TimeZone: new("America/New_York"), Task: &orbit.TaskRequest{Type: "t"}, Paused: new(true)}))(t)
		_, err := schedule.Configure(ctx, orbit.ScheduleUpdate{Cron: new("30 25 * * *"), Paused: new(false)})
		expect(t, "a refusal that names the field", errors.Is(err, orbit.ErrInvalid) && strings.Contains(err.Error(), "cron"), true)
		times := must(schedule.Preview(ctx, orbit.PreviewQuery{From: time.Date(2027, 3, 14, 0, 0, 0, 0, time.UTC), Count: 2}))(t).Times
		expect(t, "the times", fmt.Sprint(times), "[2027-03-14 07:00:00 +0000 UTC 2027-03-15 06:30:00 +0000 UTC]")

		from, through := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(2023, 1, 1, 0, 0, 0, 0, time.UTC)
		expect(t, "the ticks of three years", len(must(schedule.Backfill(ctx, from, through))(t)), 1096)
		expect(t, "a repeat", must(schedule.Backfill(ctx, from, from.AddDate(0, 0, 1)))(t)[0].Skipped, "duplicate")
		expect(t, "the tasks", must(node.Client.CountTasks(ctx, orbit.TaskFilter{}))(t).Count, 1096)
		expect(t, "the history", len(must(schedule.History(ctx))(t).Ticks), 1000)
	})
}
