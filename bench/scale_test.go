package main

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/testdb"
)

// The benchmarks measure Orbit alone. Each runs once: go test -run '^$' -bench . -benchtime 1x

var scale = flag.Float64("scale", 1, "multiplies the number of tasks")

func scaled(count int) int { return max(int(float64(count)**scale), 1) }

func check(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func must[T any](value T, err error) func(*testing.B) T {
	return func(b *testing.B) T { b.Helper(); check(b, err); return value }
}

func started(b *testing.B, lab *lab, kind testdb.Kind, features ...feature) *orbitSystem {
	b.Helper()
	o := must(openOrbit(b.Context(), lab, kind, *scale, features...))(b)
	b.Cleanup(o.close)
	return o
}

func timed(run func()) float64 {
	start := time.Now()
	run()
	return time.Since(start).Seconds()
}

func peakMegabytes(b *testing.B, pid int) float64 {
	status := must(os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)))(b)
	return must(strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s+(\d+)`).FindSubmatch(status)[1]), 64))(b) / 1000
}

func BenchmarkMemoryWithTenMillionWaiting(b *testing.B) {
	o := started(b, testLab(b), sqlite)
	check(b, o.fill(b.Context(), 10_000_000, alike()))
	b.ReportMetric(peakMegabytes(b, o.pids[0]), "MB")
}

func BenchmarkMemoryWithAThousandWorkers(b *testing.B) {
	o := started(b, testLab(b), postgres)
	for range 1000 {
		o.start(b.Context(), newWorker(o.queues[0], 4, func(payload) {}).Run)
	}
	check(b, o.fill(b.Context(), 50_000, alike()))
	check(b, o.runAll(b.Context()))
	b.ReportMetric(peakMegabytes(b, o.pids[0]), "MB")
}

func BenchmarkIdleWithAThousandQueues(b *testing.B) {
	lab := testLab(b)
	for _, kind := range []testdb.Kind{sqlite, postgres} {
		o := started(b, lab, kind)
		check(b, inParallel(b.Context(), 8, 1000, func(i int) error {
			_, err := o.admin.Queue(fmt.Sprint("q", i)).Submit(b.Context(), "job", nil)
			return err
		}))
		time.Sleep(7 * time.Second) // A poll returns the queues that changed in the last 6 s.
		before := cpuOf(o.pids[0])
		time.Sleep(10 * time.Second)
		b.ReportMetric(10*(cpuOf(o.pids[0])-before).Seconds(), "%core/"+string(kind))
	}
}

func BenchmarkAThousandBusyQueues(b *testing.B) {
	o, ctx := started(b, testLab(b), postgres), b.Context()
	for i := range 1000 {
		o.start(ctx, newWorker(o.admin.Queue(fmt.Sprint("q", i)), 16, func(payload) {}).Run)
	}
	o.start(ctx, func(ctx context.Context) error {
		// Each gets a task a second.
		for i, tick := 0, time.Tick(time.Millisecond); ctx.Err() == nil; i++ {
			<-tick
			go func() { _, _ = o.admin.Queue(fmt.Sprint("q", i%1000)).Submit(ctx, "job", newPayload()) }()
		}
		return nil
	})
	b.ReportMetric(must(timeLoad(ctx, o, single, scaled(20_000)))(b).rate, "tasks/s")
}

// acrossNodes submits on one node and works on another.
type acrossNodes struct{ *orbitSystem }

func (a acrossNodes) submit(ctx context.Context, _ string) error {
	_, err := a.queue().Submit(ctx, "job", newPayload())
	return err
}

func BenchmarkStartOnAnotherNode(b *testing.B) {
	o := started(b, testLab(b), postgres, threeNodes)
	o.queues = o.queues[1:]
	b.ReportMetric(percentile(must(timeLoad(b.Context(), acrossNodes{o}, steady, 500))(b).latencies, 0.99), "p99-ms")
}

// The schedules tick within ten seconds, and then all in the same one, which is the worst case.
func BenchmarkTenThousandSchedules(b *testing.B) {
	lab, ctx, count := testLab(b), b.Context(), scaled(10_000)
	for _, seconds := range []int{10, 1} {
		o, first := started(b, lab, postgres), time.Now().Add(10*time.Second).UTC().Truncate(time.Second)
		check(b, inParallel(ctx, 64, count, func(i int) error {
			at := first.Add(time.Duration(i%seconds) * time.Second)
			task, err := orbit.NewTask("job", payload{SentAt: at.UnixMicro()})
			if err == nil {
				_, err = o.queue().Schedule(fmt.Sprint("s", i)).Configure(ctx, orbit.ScheduleUpdate{Cron: new(at.Format("5 4 15 * * *")), Task: &task})
			}
			return err
		}))
		if time.Now().After(first) {
			b.Fatal("making the schedules took past their tick")
		}
		delays := make(chan float64, count)
		o.start(ctx, newWorker(o.queue(), workers, func(p payload) { delays <- time.Since(time.UnixMicro(p.SentAt)).Seconds() * 1000 }).Run)
		late := make([]float64, count)
		for i := range late {
			late[i] = <-delays
		}
		b.ReportMetric(percentile(late, 0.99), fmt.Sprintf("p99-ms/%ds", seconds))
	}
}

func BenchmarkFanIn(b *testing.B) {
	lab, ctx := testLab(b), b.Context()
	for _, width := range []int{1000, 10_000} {
		o := started(b, lab, postgres)
		keys := make([]string, width)
		b.ReportMetric(timed(func() {
			check(b, submitAll(ctx, o.queue(), width, func(i int) []orbit.TaskOption {
				keys[i] = orbit.KeyPrefix + strconv.Itoa(i)
				return []orbit.TaskOption{orbit.IdempotencyKey(strconv.Itoa(i))}
			}))
			must(o.queue().Submit(ctx, "job", nil, orbit.After(keys...)))(b)
			check(b, o.runAll(ctx))
		})*1e6/float64(width), fmt.Sprint("µs/task/", width))
	}
}

func BenchmarkListingAtTenTimesTheSize(b *testing.B) {
	lab, ctx := testLab(b), b.Context()
	filters := map[string]orbit.TaskFilter{
		"all": {}, "succeeded": {State: orbit.StateSucceeded}, "pending": {State: orbit.StatePending}, "type": {Type: "job"}, "no_type": {Type: "none"},
		"business_key": {BusinessKey: "77"}, "label": {Labels: []string{"shop:7"}}, "label_and_state": {Labels: []string{"shop:7"}, State: orbit.StateSucceeded},
		"waiting_for": {WaitingFor: orbit.WaitingForTime}, "not_waiting_for": {WaitingFor: orbit.WaitingForKey}, "error": {Error: "timeout"},
	}
	o, seconds := started(b, lab, postgres), map[string][]float64{}
	for _, more := range []int{100_000, 900_000} {
		check(b, o.fill(ctx, more, func(i int) []orbit.TaskOption {
			return []orbit.TaskOption{orbit.BusinessKey(fmt.Sprint(more/900_000*100_000 + i)), orbit.Label("shop", fmt.Sprint(i%101)), orbit.Delay(time.Duration(i%10/9) * time.Hour)}
		}))
		stop := o.start(ctx, newWorker(o.queue(), workers, func(payload) {}).Run)
		check(b, until(ctx, func() (bool, error) {
			info, err := o.queue().Info(ctx)
			return err == nil && info.ReadySince.IsZero() && info.Counts[orbit.StateRunning] == 0, err
		}))
		stop()
		for name, filter := range filters {
			times := make([]float64, 15)
			for i := range times {
				times[i] = timed(func() { must(o.admin.ListTasks(ctx, filter, orbit.Page{}))(b) })
			}
			seconds[name] = append(seconds[name], percentile(times, 0.5))
		}
	}
	for name, pair := range seconds {
		b.ReportMetric(pair[1]/pair[0], "x/"+name)
		b.ReportMetric(1000*pair[1], "ms/"+name)
	}
}

func BenchmarkSoakWithShortRetention(b *testing.B) {
	o := started(b, testLab(b), sqlite, shortRetention)
	o.start(b.Context(), newWorker(o.queue(), workers, func(payload) {}).Run)
	for round := 1; round <= 4; round++ {
		check(b, single.submit(b.Context(), o, scaled(150_000)))
		b.ReportMetric(float64(must(os.Stat(filepath.Join(o.db.Dir, "orbit.db")))(b).Size())/1e6, fmt.Sprint("MB/round", round))
	}
}

// Tasks are stored beside those submitted with them, so many priorities make each read and deletion touch another row.
func BenchmarkBacklogOutOfOrder(b *testing.B) {
	lab, tasks := testLab(b), scaled(100_000)
	for _, priorities := range []int{1, 3, 1000} {
		o := started(b, lab, postgres)
		check(b, o.fill(b.Context(), 100_000, func(int) []orbit.TaskOption { return []orbit.TaskOption{orbit.Priority(rand.IntN(priorities))} }))
		running := timed(func() { check(b, o.runAll(b.Context())) })
		time.Sleep(time.Second) // All are then past the retention.
		deleting := timed(func() {
			check(b, shortRetention(b.Context(), o))
			check(b, until(b.Context(), func() (bool, error) {
				info, err := o.queue().Info(b.Context())
				return err == nil && info.Counts[orbit.StateSucceeded] == 0, err
			}))
		})
		b.ReportMetric(float64(tasks)/running, fmt.Sprint("run/s/", priorities))
		b.ReportMetric(float64(tasks)/deleting, fmt.Sprint("deleted/s/", priorities))
	}
}

func BenchmarkRowsWrittenForEachTask(b *testing.B) {
	lab, tasks := testLab(b), scaled(20_000)
	for name, l := range map[string]load{"single": single, "drain": drain} {
		o := started(b, lab, postgres)
		must(timeLoad(b.Context(), o, l, tasks))(b)
		db := must(testdb.Open(o.db.URL))(b)
		// Sessions publish their counters when they end.
		must(db.Exec("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"))(b)
		var inserted, entries, deleted float64
		check(b, db.QueryRow(`SELECT SUM(n_tup_ins), SUM(n_tup_ins * (SELECT COUNT(*) FROM pg_index WHERE indrelid = relid)), SUM(n_tup_del) FROM pg_stat_user_tables`).Scan(&inserted, &entries, &deleted))
		check(b, db.Close())
		b.ReportMetric(inserted/float64(tasks), "rows/"+name)
		b.ReportMetric(entries/float64(tasks), "entries/"+name)
		b.ReportMetric(deleted/float64(tasks), "deletes/"+name)
	}
}
