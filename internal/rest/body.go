package rest

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"io"
	"net/http"
	"slices"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/jsonx"
)

// Salvager is a body that can use part of what failed to decode as a whole.
type Salvager interface{ Salvage(data []byte) error }

// readBudgeted is ReadBody within a share of the budget.
func readBudgeted[T any](r *http.Request, share *Share, into *T) (err error) {
	body := r.Body
	if r.ContentLength < 0 {
		r = r.WithContext(r.Context())
		r.Body = io.NopCloser(share.Meter(r.Context(), body))
	} else if r.ContentLength <= orbit.MaxRequestBytes {
		err = share.Take(r.Context(), r.ContentLength)
	}
	if err == nil {
		err = ReadBody(r, into)
	}
	if refusal, _ := errors.AsType[*orbit.Error](err); refusal == errNoRoom {
		// A client that is still sending would see a broken connection, and not the refusal.
		share.Release()
		_, _ = io.CopyN(io.Discard, body, orbit.MaxRequestBytes)
	}
	return err
}

// ReadBody decodes a JSON body strictly. An empty one counts as {}.
func ReadBody[T any](r *http.Request, into *T) error {
	buffer := jsonx.NewBuffer()
	defer buffer.Free()
	err := readAll(r, buffer)
	data := jsonx.TrimBOM(buffer.Bytes())
	if err != nil || len(data) == 0 {
		return err
	}
	if err := CheckParts(data); err != nil {
		return err
	}
	err = jsonx.DecodeStrict(data, into)
	if salvager, ok := any(into).(Salvager); ok && err != nil {
		err = salvager.Salvage(data)
	}
	if _, known := errors.AsType[*orbit.Error](err); err == nil || known {
		return err
	}
	return orbit.CodeInvalid.Errorf("%v", err)
}

var errTooLarge = orbit.CodeTooLarge.Errorf("the request is over the limit of %d bytes; send less in one call", orbit.MaxRequestBytes)

func readAll(r *http.Request, into *jsonx.Buffer) error {
	if r.ContentLength > orbit.MaxRequestBytes {
		return errTooLarge
	}
	into.Grow(int(r.ContentLength) + bytes.MinRead)
	_, err := into.ReadFrom(http.MaxBytesReader(nil, r.Body, orbit.MaxRequestBytes))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return errTooLarge
	}
	if _, known := errors.AsType[*orbit.Error](err); err != nil && !known {
		return orbit.CodeUnavailable.Errorf("the request did not arrive whole, and nothing was stored; try again")
	}
	return err
}

const (
	// maxElements bounds the elements of all lists in a request, outside users' own JSON.
	maxElements = 100_000
	// membersPerElement is how many members of an object weigh as much as one element.
	membersPerElement = 8
)

// usersFields are the fields whose values are kept as bytes.
var usersFields = []string{"payload", "result", "key_state", "progress", "checkpoint", "steps", "metadata"}

// CheckParts refuses JSON that would take far more memory decoded than it has bytes, as millions
// of empty tasks would. Faults of syntax are left to the decoder.
func CheckParts(data []byte) error {
	if len(data) < 2*maxElements || bytes.Count(data, []byte(",")) < maxElements {
		return nil
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for weight := 0; weight <= maxElements*membersPerElement; {
		within, length := decoder.StackIndex(decoder.StackDepth())
		token, err := decoder.ReadToken()
		if err != nil {
			return nil
		}
		if within == '[' && token.Kind() != ']' {
			weight += membersPerElement
		} else if within == '{' && length%2 == 0 && token.Kind() == '"' {
			if weight++; slices.Contains(usersFields, token.String()) && decoder.SkipValue() != nil {
				return nil
			}
		}
	}
	return orbit.CodeTooLarge.Errorf("the request has too many items; the limit is %d in one list and %d in all. Send them in several calls", orbit.MaxBatchItems, maxElements)
}
