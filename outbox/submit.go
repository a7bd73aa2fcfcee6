package outbox

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/orbit-tasks/orbit"
)

// errToken means that no row can be relayed until a person changes the token.
var errToken = errors.New("the relay's token cannot submit")

// task is a row that is fit to send.
type task struct {
	row     *row
	request orbit.TaskRequest
}

// submit sends one queue's rows, and notes in result which were accepted and which refused.
// An error means that the rest must wait.
func (r *Relay) submit(ctx context.Context, rows []*row, result *round) error {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	tasks := sendable(rows, result)
	if len(tasks) == 0 {
		return nil
	}
	queue := r.client.Queue(rows[0].queue)
	_, err := queue.SubmitAtomic(ctx, requests(tasks))
	failure, answered := errors.AsType[*orbit.Error](err)
	switch {
	case err == nil:
		for _, t := range tasks {
			result.accepted = append(result.accepted, t.row)
		}
		return nil
	case !answered || failure.Code.Temporary():
		return err
	case failure.Code == orbit.CodeUnauthenticated:
		return fmt.Errorf("%w: %w", errToken, err)
	case failure.Code == orbit.CodeForbidden:
		return r.refuseQueue(ctx, tasks, failure, result)
	}
	return submitByTurns(ctx, queue, tasks, result)
}

// sendable returns the tasks of each key up to its first faulty row. That row is refused only once it
// is first on its key, since parking it stops the whole key.
func sendable(rows []*row, result *round) (tasks []task) {
	started, stopped := map[string]bool{}, map[string]bool{}
	for _, r := range rows {
		if stopped[r.serialKey] {
			continue
		}
		request, fault := r.request()
		if fault == nil {
			tasks = append(tasks, task{r, request})
		} else if !started[r.serialKey] {
			result.refused = append(result.refused, refusal{r, fault})
		}
		if r.serialKey != "" {
			started[r.serialKey], stopped[r.serialKey] = true, fault != nil
		}
	}
	return tasks
}

// submitByTurns finds out which tasks Orbit refuses. Each request holds only the first of each key,
// so that none is accepted past one that is not.
func submitByTurns(ctx context.Context, queue *orbit.Queue, tasks []task, result *round) (wait error) {
	for len(tasks) > 0 && wait == nil {
		first, later := firstOfEachKey(tasks)
		answers, err := queue.SubmitBatch(ctx, requests(first))
		if err != nil {
			// A refusal of the whole request says nothing of its rows: it may come from a proxy.
			return err
		}
		stopped := map[string]bool{}
		for i, answer := range answers {
			row := first[i].row
			switch stopped[row.serialKey] = answer.Task == nil; {
			case answer.Task != nil:
				result.accepted = append(result.accepted, row)
			case answer.Error == nil:
				wait = errors.New("the reply has neither a task nor an error; check that the address is Orbit's")
			case answer.Error.Code == orbit.CodeQuotaExceeded || answer.Error.Code.Temporary():
				wait = answer.Error
			case wait == nil:
				// After a task that must wait, a refusal may be only for want of that task.
				result.refused = append(result.refused, refusal{row, answer.Error})
			}
		}
		tasks = slices.DeleteFunc(later, func(t task) bool { return stopped[t.row.serialKey] })
	}
	return wait
}

// refuseQueue parks the rows of a queue that the token does not reach, unless it reaches none.
func (r *Relay) refuseQueue(ctx context.Context, tasks []task, cause *orbit.Error, result *round) error {
	credential, err := r.client.Whoami(ctx)
	if err != nil {
		return err
	}
	if !slices.Contains(credential.Scopes, orbit.ScopeSubmit) {
		return fmt.Errorf("%w: %w", errToken, cause)
	}
	first, _ := firstOfEachKey(tasks)
	for _, t := range first {
		result.refused = append(result.refused, refusal{t.row, cause})
	}
	return nil
}

// firstOfEachKey splits off the tasks that wait for no other. Those with no key share none.
func firstOfEachKey(tasks []task) (first, later []task) {
	seen := map[string]bool{}
	for _, t := range tasks {
		// A task may be after one that was put off, and Orbit refuses it while that one is missing.
		if key := t.row.serialKey; key != "" && seen[key] || len(t.request.After) > 0 && len(later) > 0 {
			later = append(later, t)
		} else {
			first = append(first, t)
		}
		seen[t.row.serialKey] = true
	}
	return first, later
}

func requests(tasks []task) []orbit.TaskRequest {
	all := make([]orbit.TaskRequest, len(tasks))
	for i, t := range tasks {
		all[i] = t.request
	}
	return all
}
