package orbit

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/orbit-tasks/orbit/internal/jsonx"
)

// Step runs one named part of a handler and stores its result durably. A later attempt gets that
// result and skips the part. A crash between the part and the storing repeats the part, so it
// should be safe to repeat. Steps of one attempt may run concurrently.
//
//	receipt, err := job.Step(ctx, "charge", func(ctx context.Context) (Receipt, error) { ... })
func (a *Attempt) Step[T any](ctx context.Context, name string, part func(context.Context) (T, error)) (result T, err error) {
	stored, err := a.beginStep(name)
	if err != nil {
		return result, err
	}
	if stored == nil {
		if result, err = part(ctx); err != nil {
			a.abandonStep(name)
			return result, err
		}
		if stored, err = encodeValue("result", result); err != nil {
			return result, unrecordable(err)
		}
		if err := a.save(ctx, &Heartbeat{Receipt: a.receipt, Steps: map[string]json.RawMessage{name: stored}}); err != nil {
			return result, fmt.Errorf("storing step %q: %w", name, err)
		}
	}
	// The first attempt gets what later ones would, so that none behaves differently.
	var decoded T
	err = jsonx.DecodeUser(stored, &decoded)
	return decoded, err
}

// beginStep returns a step's stored result, or nil if it is still to be run.
func (a *Attempt) beginStep(name string) (json.RawMessage, error) {
	a.stepsMu.Lock()
	defer a.stepsMu.Unlock()
	if a.stepsBegun[name] {
		return nil, Permanent(CodeInvalid.Errorf("the handler has two steps named %q; give each its own name", name))
	}
	if a.stepsBegun == nil {
		a.stepsBegun = map[string]bool{}
	}
	a.stepsBegun[name] = true
	return a.Task.Steps[name], nil
}

func (a *Attempt) abandonStep(name string) {
	a.stepsMu.Lock()
	defer a.stepsMu.Unlock()
	delete(a.stepsBegun, name)
}
