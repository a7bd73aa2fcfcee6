package cli

import (
	"context"
	"errors"

	"github.com/orbit-tasks/orbit"
)

// Exit statuses. Scripts depend on them, and docs/cli.md lists them.
const (
	StatusError          = 1
	StatusInvalid        = 2
	StatusDenied         = 3
	StatusNotFound       = 4
	StatusConflict       = 5
	StatusTryLater       = 6
	StatusOutcomeUnknown = 7

	StatusTaskFailed      = 10
	StatusTaskCancelled   = 11
	StatusTaskNeedsReview = 12
	StatusTaskUnfinished  = 13

	StatusInterrupted = 130
)

var statusOfCode = map[orbit.Code]int{
	orbit.CodeInvalid: StatusInvalid, orbit.CodeTooLarge: StatusInvalid,
	orbit.CodeUnauthenticated: StatusDenied, orbit.CodeForbidden: StatusDenied,
	orbit.CodeNotFound:            StatusNotFound,
	orbit.CodeIdempotencyConflict: StatusConflict, orbit.CodeWrongState: StatusConflict, orbit.CodeLeaseLost: StatusConflict,
	orbit.CodeUnavailable: StatusTryLater, orbit.CodeQuotaExceeded: StatusTryLater,
	orbit.CodeOutcomeUnknown: StatusOutcomeUnknown,
}

// Exit is an error that sets the exit status.
type Exit struct {
	Status int
	Err    error
}

func (e *Exit) Error() string { return e.Err.Error() }

func (e *Exit) Unwrap() error { return e.Err }

// Status returns the exit status for an error.
func Status(err error) int {
	if exit, ok := errors.AsType[*Exit](err); ok {
		return exit.Status
	}
	if refusal, ok := errors.AsType[*orbit.Error](err); ok && statusOfCode[refusal.Code] != 0 {
		return statusOfCode[refusal.Code]
	}
	if errors.Is(err, context.Canceled) {
		return StatusInterrupted
	}
	return StatusError
}
