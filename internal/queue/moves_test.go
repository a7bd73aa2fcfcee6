package queue_test

import (
	"fmt"
	"slices"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/queue"
)

// move is a random command that the model has already made, and the check of its reply.
type move struct {
	command queue.Command
	check   func()
}

func oneOf[T any](g *game, choices ...T) T { return choices[g.random.IntN(len(choices))] }

// recent picks mostly from the end of a list, where the unfinished things are.
func recent[T any](g *game, list []T) T {
	return list[len(list)-1-g.random.IntN(min(len(list), oneOf(g, 4, 12, 12, len(list))))]
}

func (g *game) delay() orbit.Duration {
	return orbit.Duration(oneOf(g, 0, 0, 0, time.Second, 10*time.Second, time.Minute))
}

// request names a new task by its business key, which its events carry.
func (g *game) request() orbit.TaskRequest {
	g.named++
	name := fmt.Sprint("task-", g.named)
	return orbit.TaskRequest{
		Type: "t", IdempotencyKey: name, BusinessKey: name, Payload: []byte("0"), SerialKey: oneOf(g, "", "", "a", "a", "b", name),
		Priority: oneOf(g, 0, 0, -1, 1), Delay: g.delay(), MaxAttempts: new(oneOf(g, 1, 2, 5)), OnLost: oneOf(g, "", "", orbit.LostReview),
	}
}

func (g *game) success(task *modelTask) (success orbit.Success) {
	if success.Result = fmt.Append(nil, g.random.Int()); task.SerialKey != "" {
		success.KeyState = oneOf(g, nil, success.Result, success.Result, []byte("null"))
	}
	for range oneOf(g, 0, 0, 0, 2) {
		success.FollowUps = append(success.FollowUps, g.request())
	}
	return success
}

func (g *game) author() queue.Author {
	return queue.Author{App: g.ref.App, Name: "test", Queue: g.ref.ID}
}

func codeOf(err *orbit.Error) orbit.Code {
	if err == nil {
		return ""
	}
	return err.Code
}

func accepted[T any](value T, err *orbit.Error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (g *game) submit() move {
	submit, want := &queue.Submit{}, []string{}
	// A burst makes lanes longer than one read of them.
	for range oneOf(g, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 3, 3, 3, 3, 90) {
		request := g.request()
		if len(g.model.tasks) > 0 && g.random.IntN(5) == 0 {
			request = recent(g, g.model.tasks).TaskRequest
			request.Payload = oneOf(g, request.Payload, []byte("1"))
		}
		submit.Drafts, want = append(submit.Drafts, accepted(queue.NewDraft(&request, "test"))), append(want, g.model.submit(request))
	}
	return move{submit, func() {
		for i, result := range submit.Results {
			got := string(codeOf(result.Err))
			if got == "" {
				got = map[bool]string{false: "new", true: "duplicate"}[result.Duplicate]
			}
			g.expect("submit of "+submit.Drafts[i].BusinessKey, got, want[i])
		}
	}}
}

func (g *game) report() move {
	held := recent(g, g.leases)
	if running := slices.DeleteFunc(slices.Clone(g.leases), func(l heldLease) bool { return l.task.lease != l.modelLeaseRecord }); len(running) > 0 && g.random.IntN(4) > 0 {
		held = oneOf(g, running...)
	}
	var given orbit.Report
	switch g.random.IntN(8) {
	case 0:
		given.Heartbeat = &orbit.Heartbeat{Receipt: held.receipt, Progress: oneOf(g, nil, []byte("1"))}
	case 1:
		given.Release = &orbit.Release{Receipt: held.receipt, Delay: g.delay()}
	case 2, 3:
		given.Fail = &orbit.Failure{Receipt: held.receipt, RetryAfter: new(g.delay()), Permanent: g.random.IntN(4) == 0, Unknown: g.random.IntN(3) == 0}
	default:
		given.Complete = &orbit.Completion{Receipt: held.receipt, Success: g.success(held.task)}
	}
	report, want := accepted(queue.NewReport(given, g.author())), g.model.report(held.modelLeaseRecord, given)
	report.WantTask = oneOf(g, false, true)
	return move{queue.Reports{report}, func() { g.expect("report on "+held.task.BusinessKey, codeOf(report.Answer.Error), want) }}
}

// manual acts on tasks of earlier turns, at times on one task several times in a row.
func (g *game) manual() move {
	known := g.model.tasks[:len(g.seqs)]
	if stuck := slices.IndexFunc(known, func(task *modelTask) bool { return task.state == orbit.StateNeedsReview }); stuck >= 0 && g.random.IntN(2) == 0 {
		g.target = known[stuck]
	} else if g.target == nil || g.random.IntN(2) == 0 {
		g.target = recent(g, known)
	}
	task, kind := g.target, oneOf(g, queue.KindCancel, queue.KindRetry, queue.KindResolve, queue.KindResolve)
	var given orbit.Resolution
	var want orbit.Code
	switch kind {
	case queue.KindCancel:
		want = g.model.cancel(task)
	case queue.KindRetry:
		want = g.model.retry(task)
	default:
		if given.Outcome = oneOf(g, orbit.OutcomeSucceeded, orbit.OutcomeFailed, orbit.OutcomeRetry); given.Outcome == orbit.OutcomeSucceeded {
			given.Success = g.success(task)
		}
		want = g.model.resolve(task, given)
	}
	manual := accepted(queue.NewManual(kind, g.seqs[slices.Index(known, task)], given, g.author()))
	return move{manual, func() { g.expect(fmt.Sprint(kind, " of ", task.BusinessKey), codeOf(manual.Err), want) }}
}

func (g *game) pause(paused bool) move {
	g.model.paused = paused
	return move{accepted(queue.NewConfigure(orbit.QueueUpdate{Paused: &paused})), func() {}}
}

func (g *game) move() move {
	switch roll := g.random.IntN(40); {
	case roll < 22 && len(g.leases) > 0:
		return g.report()
	case roll < 32 && len(g.seqs) > 0:
		return g.manual()
	case roll == 39:
		return g.pause(g.random.IntN(4) == 0)
	default:
		return g.submit()
	}
}
