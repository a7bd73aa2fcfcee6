package queue_test

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/orbit-tasks/orbit"
)

// model is the rules as the manual states them, on plain lists that it searches whole.
type model struct {
	now    time.Duration
	paused bool
	tasks  []*modelTask
	// lines holds, for each key, the unfinished tasks that have been due.
	lines     map[string][]*modelTask
	keyStates map[string]string
	events    []string
}

const modelLease = 30 * time.Second

type modelTask struct {
	orbit.TaskRequest
	state orbit.State
	// A pending task sleeps until until, and the lease of a running one ends then.
	asleep, slept bool
	until         time.Duration

	attempt, spent  int
	cancelRequested bool
	result          string
	lease           *modelLeaseRecord
}

// modelLeaseRecord remembers which report ended a lease, since a repeat of it succeeds.
type modelLeaseRecord struct {
	task    *modelTask
	endedBy string
}

func (m *model) inOrderOfTime(holds func(*modelTask) bool) (found []*modelTask) {
	for _, task := range m.tasks {
		if holds(task) && task.until <= m.now {
			found = append(found, task)
		}
	}
	slices.SortStableFunc(found, func(a, b *modelTask) int { return cmp.Compare(a.until, b.until) })
	return found
}

func (m *model) wake() {
	for _, task := range m.inOrderOfTime(func(task *modelTask) bool { return task.state == orbit.StatePending && task.asleep }) {
		m.makePending(task, 0)
	}
}

func (m *model) expire() {
	for _, task := range m.inOrderOfTime(func(task *modelTask) bool { return task.state == orbit.StateRunning }) {
		m.lose(task, true, 0)
	}
}

func (m *model) makePending(task *modelTask, delay time.Duration) {
	task.state, task.lease, task.asleep, task.until = orbit.StatePending, nil, delay > 0, m.now+delay
	task.slept = task.slept || task.asleep
	if key := task.SerialKey; key != "" && !task.asleep && !slices.Contains(m.lines[key], task) {
		m.lines[key] = append(m.lines[key], task)
	}
}

func (m *model) settle(task *modelTask, state orbit.State) {
	if task.state, task.lease = state, nil; state.Ended() {
		m.lines[task.SerialKey] = slices.DeleteFunc(m.lines[task.SerialKey], func(other *modelTask) bool { return other == task })
	}
	m.publish(task)
}

func (m *model) publish(task *modelTask) {
	m.events = append(m.events, fmt.Sprint(task.BusinessKey, " ", task.state))
}

func (m *model) find(idempotencyKey string) *modelTask {
	if i := slices.IndexFunc(m.tasks, func(task *modelTask) bool { return task.IdempotencyKey == idempotencyKey }); i >= 0 {
		return m.tasks[i]
	}
	return nil
}

// submit returns "new", "duplicate" or an error's code.
func (m *model) submit(request orbit.TaskRequest) string {
	switch first := m.find(request.IdempotencyKey); {
	case first == nil:
		m.tasks = append(m.tasks, &modelTask{TaskRequest: request})
		m.makePending(m.tasks[len(m.tasks)-1], time.Duration(request.Delay))
		return "new"
	case first.SerialKey == request.SerialKey && string(first.Payload) == string(request.Payload):
		return "duplicate"
	default:
		return string(orbit.CodeIdempotencyConflict)
	}
}

func (m *model) obstacle(task *modelTask) orbit.Obstacle {
	switch {
	case task.state != orbit.StatePending:
		return ""
	case task.asleep:
		return orbit.WaitingForTime
	case task.SerialKey != "" && m.lines[task.SerialKey][0] != task:
		return orbit.WaitingForKey
	case m.paused:
		return orbit.WaitingForPause
	default:
		return orbit.WaitingForWorker
	}
}

func (m *model) ready() []*modelTask {
	return slices.DeleteFunc(slices.Clone(m.tasks), func(task *modelTask) bool { return m.obstacle(task) != orbit.WaitingForWorker })
}

// mayStart reports whether a task can be the next to start. Within a priority, only tasks that
// were never delayed have a promised order.
func (m *model) mayStart(task *modelTask) bool {
	ready := m.ready()
	at := slices.Index(ready, task)
	return at >= 0 && !slices.ContainsFunc(ready, func(other *modelTask) bool { return other.Priority > task.Priority }) &&
		!slices.ContainsFunc(ready[:at], func(older *modelTask) bool { return older.Priority == task.Priority && !older.slept })
}

func (m *model) start(task *modelTask) {
	task.state, task.until, task.lease = orbit.StateRunning, m.now+modelLease, &modelLeaseRecord{task: task}
	task.attempt++
	task.spent++
}

func (m *model) succeed(task *modelTask, success orbit.Success) {
	if state := string(success.KeyState); state != "" {
		m.keyStates[task.SerialKey] = state
	}
	task.result = string(success.Result)
	m.settle(task, orbit.StateSucceeded)
	for _, request := range success.FollowUps {
		m.submit(request)
	}
}

func (m *model) lose(task *modelTask, mayRetry bool, delay time.Duration) {
	if mayRetry && task.OnLost != orbit.LostReview && !task.cancelRequested && task.spent < *task.MaxAttempts {
		m.makePending(task, delay)
	} else {
		m.settle(task, orbit.StateNeedsReview)
	}
}

func reportKind(report orbit.Report) string {
	return fmt.Sprint(report.Heartbeat != nil, report.Complete != nil, report.Fail != nil, report.Fail != nil && report.Fail.Unknown)
}

// report returns an error's code, or "".
func (m *model) report(lease *modelLeaseRecord, report orbit.Report) orbit.Code {
	task := lease.task
	switch {
	case task.lease != lease && lease.endedBy == reportKind(report):
		return ""
	case task.lease != lease:
		return orbit.CodeLeaseLost
	case report.Heartbeat != nil:
		task.until = m.now + modelLease
		return ""
	case report.Complete != nil:
		m.succeed(task, report.Complete.Success)
	case report.Fail != nil && report.Fail.Unknown:
		m.lose(task, !report.Fail.Permanent, time.Duration(*report.Fail.RetryAfter))
	case task.cancelRequested:
		m.settle(task, orbit.StateCancelled)
	case report.Release != nil:
		task.attempt--
		task.spent--
		m.makePending(task, time.Duration(report.Release.Delay))
	case !report.Fail.Permanent && task.spent < *task.MaxAttempts:
		m.makePending(task, time.Duration(*report.Fail.RetryAfter))
	default:
		m.settle(task, orbit.StateFailed)
	}
	lease.endedBy = reportKind(report)
	return ""
}

func (m *model) cancel(task *modelTask) orbit.Code {
	switch task.state {
	case orbit.StatePending:
		m.settle(task, orbit.StateCancelled)
	case orbit.StateRunning:
		task.cancelRequested = true
	case orbit.StateCancelled:
	default:
		return orbit.CodeWrongState
	}
	return ""
}

func (m *model) retry(task *modelTask) orbit.Code {
	if !task.state.Settled() || task.state == orbit.StateSucceeded {
		return orbit.CodeWrongState
	}
	task.spent, task.cancelRequested = 0, false
	m.makePending(task, 0)
	m.publish(task)
	return ""
}

func (m *model) resolve(task *modelTask, resolution orbit.Resolution) orbit.Code {
	switch {
	case task.state != orbit.StateNeedsReview:
		return orbit.CodeWrongState
	case resolution.Outcome == orbit.OutcomeRetry:
		return m.retry(task)
	case resolution.Outcome == orbit.OutcomeFailed:
		m.settle(task, orbit.StateFailed)
	default:
		m.succeed(task, resolution.Success)
	}
	return ""
}
