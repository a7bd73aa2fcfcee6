package orbit

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/orbit-tasks/orbit/internal/jsonx"
)

const (
	// verifyEvery is how often a verifier looks for reviews.
	verifyEvery = 2 * time.Second
	// reverifyAfter is when it asks again about a task whose check failed.
	reverifyAfter = 30 * time.Second
	// forever is how long it leaves a task alone once the check has answered.
	forever = 100 * 365 * 24 * time.Hour
)

// Verifier resolves the tasks of a queue that need review, by checks of the outside world. Its
// token needs the scopes read and manage. Several may run: only one verdict on a task counts.
type Verifier struct {
	queue    *Queue
	settings *runSettings
	checks   map[string]reviewCheck
}

type reviewCheck func(context.Context, *Task) (Resolution, error)

// Review is a task that needs review, with its payload decoded.
type Review[P any] struct {
	Payload P
	Task    *Task
}

// Verifier returns a verifier with no checks yet.
func (q *Queue) Verifier(options ...Option) *Verifier {
	return &Verifier{q, newRunSettings(options), map[string]reviewCheck{}}
}

// Verify sets the check of a task type. Call it before [Verifier.Run].
//
// The check returns the task's true outcome, as [Succeeded] builds one. The zero Resolution leaves
// the task to a person, and an error has it checked again later.
func (v *Verifier) Verify[P any](taskType string, check func(context.Context, *Review[P]) (Resolution, error)) {
	v.checks[taskType] = func(ctx context.Context, task *Task) (Resolution, error) {
		review := &Review[P]{Task: task}
		if err := jsonx.DecodeUser(task.Payload, &review.Payload); err != nil {
			return Resolution{}, err
		}
		return check(ctx, review)
	}
}

// Succeeded is the resolution of a task that did have its effect.
func Succeeded(result any, reason string) (Resolution, error) {
	data, err := encodeValue("result", result)
	return Resolution{Outcome: OutcomeSucceeded, Reason: reason, Result: data}, err
}

// Failed is the resolution of a task that had no effect, and should not run again.
func Failed(reason string) Resolution {
	return Resolution{Outcome: OutcomeFailed, Reason: reason}
}

// RunAgain is the resolution of a task that had no effect, and should run again.
func RunAgain(reason string) Resolution {
	return Resolution{Outcome: OutcomeRetry, Reason: reason}
}

// stay names one stay of a task in review.
type stay struct {
	id      string
	version int64
}

// Run verifies until ctx ends, and then returns nil. It returns an error if Orbit refuses its token.
func (v *Verifier) Run(ctx context.Context) error {
	if len(v.checks) == 0 || v.settings.concurrency < 1 {
		return CodeInvalid.Errorf("the verifier needs a check, set by Verify, and a concurrency of 1 or more")
	}
	ctx, refuse := context.WithCancelCause(ctx)
	defer refuse(nil)
	var notBefore map[stay]time.Time
	for tick := time.Tick(verifyEvery); ; {
		notBefore = v.pass(ctx, notBefore, refuse)
		select {
		case <-tick:
		case <-ctx.Done():
			if cause := context.Cause(ctx); refusesToken(cause) {
				return cause
			}
			return nil
		}
	}
}

func refusesToken(err error) bool {
	return errors.Is(err, ErrUnauthenticated) || errors.Is(err, ErrForbidden)
}

// pass checks the reviews that are due, and returns when each one that remains is due again.
func (v *Verifier) pass(ctx context.Context, notBefore map[stay]time.Time, refuse func(error)) map[stay]time.Time {
	var mu sync.Mutex
	var running sync.WaitGroup
	remaining, slots := map[stay]time.Time{}, make(chan struct{}, v.settings.concurrency)
	for taskType, check := range v.checks {
		for task, err := range v.queue.client.Tasks(ctx, TaskFilter{Queue: v.queue.name, Type: taskType, State: StateNeedsReview}) {
			if err != nil {
				if refusesToken(err) {
					refuse(err)
				}
				break
			}
			if taskType == AnyType && v.checks[task.Type] != nil {
				continue
			}
			slots <- struct{}{}
			running.Go(func() {
				defer func() { <-slots }()
				key := stay{task.ID, task.Version}
				due := notBefore[key]
				if time.Now().After(due) {
					due = time.Now().Add(v.verify(ctx, task, check))
				}
				mu.Lock()
				defer mu.Unlock()
				remaining[key] = due
			})
		}
	}
	running.Wait()
	return remaining
}

// verify checks one task, and returns how long to leave it alone.
func (v *Verifier) verify(ctx context.Context, task *Task, check reviewCheck) time.Duration {
	var resolution Resolution
	var err error
	protect(func() (err error) {
		ctx, cancel := context.WithTimeout(ctx, time.Duration(task.Timeout))
		defer cancel()
		resolution, err = check(ctx, task)
		return err
	}, func(ended error) { err = ended })
	if err == nil && resolution.Outcome != "" {
		resolution.Version = task.Version
		_, err = v.queue.client.Resolve(ctx, task.ID, resolution)
	}
	if err == nil || errors.Is(err, ErrWrongState) || ctx.Err() != nil {
		return forever
	}
	v.queue.client.log.Warn("a review could not be verified; trying again later", "task", task.ID, "error", err)
	return reverifyAfter
}
