package queue

import (
	"encoding/json"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/jsonx"
)

// longest bounds delays and settings, so that every time fits a tick.
const longest = 100 * 365 * 24 * time.Hour

var namePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._:-]{0,127}$`)

// CheckName checks the name of an app, a queue or anything else that stands in a path.
func CheckName(field, name string) *orbit.Error {
	if namePattern.MatchString(name) {
		return nil
	}
	return orbit.CodeInvalid.Errorf(`%s %.140q must be 1 to 128 of A-Z, a-z, 0-9 and "._:-", starting with a letter or digit, like "billing"`, field, name)
}

// CheckKey checks the length of a key, a type or a worker's name.
func CheckKey(field, key string) *orbit.Error {
	if len(key) > orbit.MaxKeyBytes {
		return orbit.CodeInvalid.Errorf("%s is %d bytes; the limit is %d", field, len(key), orbit.MaxKeyBytes)
	}
	if !utf8.ValidString(key) {
		return orbit.CodeInvalid.Errorf("%s is not valid UTF-8", field)
	}
	return nil
}

// CheckRange checks a number, if it was given.
func CheckRange(field string, value *int, low, high, example int) *orbit.Error {
	if value != nil && (*value < low || *value > high) {
		return orbit.CodeInvalid.Errorf("%s is %d; it must be from %d to %d, like %d", field, *value, low, high, example)
	}
	return nil
}

// latest bounds times, so that each fits a tick.
var latest = time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)

// CheckTime checks a time, if it was given.
func CheckTime(field string, at time.Time) *orbit.Error {
	if !at.IsZero() && (at.Unix() < 0 || at.After(latest)) {
		return orbit.CodeInvalid.Errorf(`%s must be in the years 1970 to 2199, like "2030-01-31T09:00:00Z"`, field)
	}
	return nil
}

// CheckWait checks how long a caller wants to wait.
func CheckWait(wait orbit.Duration) *orbit.Error {
	return checkDuration("wait", &wait, 0, 5*time.Minute, "10s")
}

func checkLease(lease *orbit.Duration) *orbit.Error {
	return checkDuration("lease", lease, time.Second, 24*time.Hour, "30s")
}

func checkDelay(field string, delay *orbit.Duration) *orbit.Error {
	return checkDuration(field, delay, 0, longest, "5m")
}

func checkDuration(field string, value *orbit.Duration, low, high time.Duration, example string) *orbit.Error {
	if value != nil && (time.Duration(*value) < low || time.Duration(*value) > high) {
		return orbit.CodeInvalid.Errorf("%s is %s; it must be from %s to %s, like %q", field, value, orbit.Duration(low), orbit.Duration(high), example)
	}
	return nil
}

// admitValue checks the size and depth of well-formed JSON, and puts a copy with no white space in its place.
func admitValue(field string, place *json.RawMessage, limit int) *orbit.Error {
	value := *place
	if len(value) > limit {
		return orbit.CodeTooLarge.Errorf("%s is %d bytes; the limit is %d. Store it elsewhere and send a reference", field, len(value), limit)
	}
	if jsonx.Deeper(value, orbit.MaxDepth) {
		return orbit.CodeInvalid.Errorf("%s is nested too deeply; the depth limit is %d", field, orbit.MaxDepth)
	}
	*place = jsonx.Compact(value)
	return nil
}

// clip shortens an error text or a reason. Refusing it would lose the outcome that it comes with.
func clip(text string) string {
	if len(text) <= orbit.MaxTextBytes {
		return text
	}
	return strings.ToValidUTF8(text[:orbit.MaxTextBytes], "") + "…"
}

func duration(micros int64) orbit.Duration {
	return orbit.Duration(time.Duration(micros) * time.Microsecond)
}

func micros(d orbit.Duration) int64 { return time.Duration(d).Microseconds() }

// CheckCount checks the length of a batch.
func CheckCount(field string, count int) *orbit.Error {
	if count > orbit.MaxBatchItems {
		return orbit.CodeTooLarge.Errorf("%s has %d items; the limit is %d. Send them in several calls", field, count, orbit.MaxBatchItems)
	}
	return nil
}
