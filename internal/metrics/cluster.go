package metrics

import (
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/service"
)

// These describe the cluster, so every node reports the same values.
var (
	tasks          = gauge("tasks", "Stored tasks by state.", "app", "queue", "state")
	submitted      = counter("tasks_submitted_total", "Tasks accepted.", "app", "queue")
	ended          = counter("tasks_ended_total", "Tasks ended, by state.", "app", "queue", "state")
	started        = counter("attempts_started_total", "Attempts started.", "app", "queue")
	failedAttempts = counter("attempts_failed_total", "Attempts that a worker reported as failed.", "app", "queue")
	lostAttempts   = counter("attempts_lost_total", "Attempts whose lease ran out, or whose outcome is unknown.", "app", "queue")
	firstStarts    = counter("tasks_started_total", "Tasks that had their first attempt.", "app", "queue")
	waited         = counter("tasks_waited_seconds_total", "The time from due to first attempt, summed.", "app", "queue")
	backlogAge     = gauge("queue_backlog_age_seconds", "For how long the next task to start has been due.", "app", "queue")
	queuePaused    = gauge("queue_paused", "1 if the queue is paused.", "app", "queue")
	queueBytes     = gauge("queue_stored_bytes", "Of the queue's tasks, events, checkpoints and key states.", "app", "queue")
	workers        = gauge("queue_workers", "Workers connected to any node.", "app", "queue")
	omitted        = gauge("queues_omitted", "Queues left out of these metrics, past the first 1000 by name.", "app")

	pending    = gauge("subscription_pending", "Events not yet acknowledged, apart from the dead.", "app", "queue", "subscription")
	dead       = gauge("subscription_dead", "Deliveries that have used up their attempts.", "app", "queue", "subscription")
	acked      = counter("subscription_acked_total", "Deliveries acknowledged.", "app", "queue", "subscription")
	lag        = gauge("subscription_lag_seconds", "The age of the oldest event that is pending or dead.", "app", "queue", "subscription")
	feedPaused = gauge("subscription_paused", "1 if the subscription is paused.", "app", "queue", "subscription")
	consumers  = gauge("subscription_consumers", "Consumers connected to any node.", "app", "queue", "subscription")

	quotaLimit = gauge("quota_limit", "Each bound that the app's quota sets.", "app", "quota")
	quotaUsed  = gauge("quota_used", "How much of that bound is in use.", "app", "quota")
)

func (s *scrape) addApp(m *service.Measures) {
	app := m.App.Name
	for i := range m.Queues {
		s.addQueue(app, &m.Queues[i], m.At)
		s.count(workers, int64(m.Connected.Workers(m.Queues[i].Name)), app, m.Queues[i].Name)
	}
	s.count(omitted, int64(m.Omitted), app)
	for _, sub := range m.Subscriptions {
		labels := []string{app, sub.Queue, sub.Name}
		s.count(pending, sub.Pending, labels...)
		s.count(dead, sub.Dead, labels...)
		s.count(acked, sub.Acked, labels...)
		s.seconds(lag, time.Duration(sub.OldestAge), labels...)
		s.flag(feedPaused, sub.Paused, labels...)
		s.count(consumers, int64(m.Connected.Consumers(sub.Queue, sub.Name)), labels...)
	}
	quota, usage := m.App.Quota, m.App.Usage
	for name, bound := range map[string]struct{ limit, used int64 }{
		"max_unfinished": {quota.MaxUnfinished, usage.Unfinished}, "max_running": {quota.MaxRunning, usage.Running},
		"submit_rate": {int64(quota.SubmitRate.Count), usage.Submits}, "max_bytes": {quota.MaxBytes, usage.Bytes},
	} {
		if bound.limit > 0 {
			s.count(quotaLimit, bound.limit, app, name)
			s.count(quotaUsed, bound.used, app, name)
		}
	}
}

func (s *scrape) addQueue(app string, q *orbit.QueueInfo, now time.Time) {
	for state, count := range q.Counts {
		s.count(tasks, count, app, q.Name, string(state))
	}
	totals := &q.Totals
	s.count(submitted, totals.Submitted, app, q.Name)
	s.count(ended, totals.Succeeded, app, q.Name, string(orbit.StateSucceeded))
	s.count(ended, totals.Failed, app, q.Name, string(orbit.StateFailed))
	s.count(ended, totals.Cancelled, app, q.Name, string(orbit.StateCancelled))
	s.count(started, totals.Started, app, q.Name)
	s.count(failedAttempts, totals.FailedAttempts, app, q.Name)
	s.count(lostAttempts, totals.LostAttempts, app, q.Name)
	s.count(firstStarts, totals.FirstStarts, app, q.Name)
	s.add(waited, float64(totals.WaitedMicros)/1e6, app, q.Name)
	var age time.Duration
	if !q.ReadySince.IsZero() {
		age = max(now.Sub(q.ReadySince), 0)
	}
	s.seconds(backlogAge, age, app, q.Name)
	s.flag(queuePaused, q.Paused, app, q.Name)
	s.count(queueBytes, q.Bytes, app, q.Name)
}
