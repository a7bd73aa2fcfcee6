package sealing

import (
	"cmp"
	"errors"
	"net/http"
	"strings"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/pades"
	"github.com/orbit-tasks/orbit/seal"
)

// finalCodes are the errors that no retry cures, with their HTTP statuses.
var finalCodes = map[orbit.Code]int{
	orbit.CodeInvalid:             http.StatusBadRequest,
	orbit.CodeForbidden:           http.StatusForbidden,
	orbit.CodeNotFound:            http.StatusNotFound,
	orbit.CodeIdempotencyConflict: http.StatusConflict,
	seal.CodeRevisionConflict:     http.StatusConflict,
	seal.CodeGone:                 http.StatusGone,
	seal.CodeRefused:              http.StatusUnprocessableEntity,
	seal.CodeDamaged:              http.StatusInternalServerError,
}

func status(code orbit.Code) int { return cmp.Or(finalCodes[code], code.Status()) }

// refusalIn returns the cause of an error that no retry would cure, and nil for any other.
func refusalIn(err error) *orbit.Error {
	if refusal, ok := errors.AsType[*pades.Refusal](err); ok {
		return seal.CodeRefused.Errorf("%v", refusal)
	}
	if known, ok := errors.AsType[*orbit.Error](err); ok && finalCodes[known.Code] != 0 {
		return known
	}
	return nil
}

// explain turns any error into one for a caller.
func explain(err error) *orbit.Error {
	if known, ok := errors.AsType[*orbit.Error](err); ok {
		return known
	}
	if refusal := refusalIn(err); refusal != nil {
		return refusal
	}
	return orbit.CodeUnavailable.Errorf("%v", err)
}

// failureOf is the error of a task that failed or was cancelled.
func failureOf(task *orbit.Task) error {
	if code, detail, _ := strings.Cut(task.Error, ": "); task.State == orbit.StateFailed && finalCodes[orbit.Code(code)] != 0 {
		return &orbit.Error{Code: orbit.Code(code), Detail: detail}
	}
	if task.State == orbit.StateCancelled {
		return seal.CodeRefused.Errorf("task %s was %s; repeat the call to try again", task.ID, task.Error)
	}
	return orbit.CodeUnavailable.Errorf("task %s failed, and nothing was changed; repeat the call to try again: %s", task.ID, task.Error)
}

// underWay is the error of a wait that ended before its task did.
type underWay struct{ seal.Pending }

func (u *underWay) Error() string {
	return strings.TrimSuffix("task "+u.TaskID+" is still "+string(u.State)+": "+u.Pending.Error, ": ")
}

// reasonOf reads back the reason that refusalIn wrote.
func reasonOf(refusal *orbit.Error) pades.Reason {
	return pades.Reason(strings.TrimSuffix(refusal.Detail[strings.LastIndex(refusal.Detail, "(")+1:], ")"))
}
