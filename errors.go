package orbit

import (
	"fmt"
	"net/http"
)

// Code is the stable, machine-readable cause of an [Error].
type Code string

// The codes that a node answers with.
const (
	CodeInvalid             Code = "invalid"
	CodeUnauthenticated     Code = "unauthenticated"
	CodeForbidden           Code = "forbidden"
	CodeNotFound            Code = "not_found"
	CodeIdempotencyConflict Code = "idempotency_conflict"
	CodeLeaseLost           Code = "lease_lost"
	CodeWrongState          Code = "wrong_state"
	CodeTooLarge            Code = "too_large"
	CodeQuotaExceeded       Code = "quota_exceeded"
	CodeUnavailable         Code = "unavailable"
	CodeOutcomeUnknown      Code = "outcome_unknown"
)

// Targets for errors.Is. Each matches any [Error] with the same code.
var (
	ErrInvalid             = CodeInvalid.Errorf("the request is not valid")
	ErrUnauthenticated     = CodeUnauthenticated.Errorf("the token is missing or not known")
	ErrForbidden           = CodeForbidden.Errorf("the token does not allow this")
	ErrNotFound            = CodeNotFound.Errorf("not found")
	ErrIdempotencyConflict = CodeIdempotencyConflict.Errorf("the idempotency key belongs to other content")
	ErrLeaseLost           = CodeLeaseLost.Errorf("the lease is no longer held")
	ErrWrongState          = CodeWrongState.Errorf("the state does not allow this")
	ErrTooLarge            = CodeTooLarge.Errorf("the request is too large")
	ErrQuotaExceeded       = CodeQuotaExceeded.Errorf("a quota is used up")
	ErrUnavailable         = CodeUnavailable.Errorf("nothing was stored; try again")
	ErrOutcomeUnknown      = CodeOutcomeUnknown.Errorf("the change may or may not be stored; repeat the same call")
)

// Error is a refusal or failure reported by Orbit.
type Error struct {
	Code   Code   `json:"code"`
	Detail string `json:"detail" doc:"The cause, and what to do about it."`
	// With CodeOutcomeUnknown on a submit: the keys to repeat it with.
	IdempotencyKey  string   `json:"idempotency_key,omitzero" msg:",omitempty"`
	IdempotencyKeys []string `json:"idempotency_keys,omitzero" msg:",omitempty"`
	// RetryAfter is set when waiting is known to help.
	RetryAfter Duration `json:"retry_after,omitzero" msg:",omitempty"`
}

// Errorf returns an error with this code and a formatted detail.
func (c Code) Errorf(format string, args ...any) *Error {
	return &Error{Code: c, Detail: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return string(e.Code) + ": " + e.Detail }

// Is reports whether target is an *Error with the same code.
func (e *Error) Is(target error) bool {
	other, ok := target.(*Error)
	return ok && other.Code == e.Code
}

// Within returns a copy whose detail starts with the place of the fault, such as "tasks[3]".
func (e *Error) Within(place string) *Error {
	placed := *e
	placed.Detail = place + ": " + e.Detail
	return &placed
}

// Temporary reports whether the same call may succeed if it is simply repeated.
func (c Code) Temporary() bool { return c == CodeUnavailable || c == CodeOutcomeUnknown }

// Status is the HTTP status that goes with the code.
func (c Code) Status() int {
	switch c {
	case CodeInvalid:
		return http.StatusBadRequest
	case CodeUnauthenticated:
		return http.StatusUnauthorized
	case CodeForbidden:
		return http.StatusForbidden
	case CodeNotFound:
		return http.StatusNotFound
	case CodeIdempotencyConflict, CodeLeaseLost, CodeWrongState:
		return http.StatusConflict
	case CodeTooLarge:
		return http.StatusRequestEntityTooLarge
	case CodeQuotaExceeded:
		return http.StatusTooManyRequests
	default:
		return http.StatusServiceUnavailable
	}
}
