package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"math"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/jsonx"
)

// Value adds a flag whose text goes through parse. A word of usage in back quotes names the value.
func Value[T any](flags *pflag.FlagSet, target *T, name, usage string, parse func(string) (T, error)) {
	flags.Func(name, usage, func(text string) (err error) {
		*target, err = parse(text)
		return err
	})
}

// Optional is [Value] for a setting that stays nil unless its flag is given.
func Optional[T any](flags *pflag.FlagSet, target **T, name, usage string, parse func(string) (T, error)) {
	Value(flags, target, name, usage, func(text string) (*T, error) {
		value, err := parse(text)
		return &value, err
	})
}

// ParseText takes the text as it is.
func ParseText[T ~string](text string) (T, error) { return T(text), nil }

// ParseInt reads a decimal number.
func ParseInt[T int | int64](text string) (T, error) {
	number, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, errors.New("it must be a whole number, like 10")
	}
	return T(number), nil
}

// ParseBool reads true or false.
func ParseBool(text string) (bool, error) {
	value, err := strconv.ParseBool(text)
	if err != nil {
		return false, errors.New("it must be true or false")
	}
	return value, nil
}

// ParseDuration reads a duration like "30s".
func ParseDuration(text string) (duration orbit.Duration, err error) {
	err = duration.UnmarshalText([]byte(text))
	return duration, err
}

// ParseRate reads a rate like "100/1m" or "5/s". "0" is no limit.
func ParseRate(text string) (rate orbit.Rate, err error) {
	if text == "0" {
		return rate, nil
	}
	count, period, _ := strings.Cut(text, "/")
	if strings.IndexAny(period, "0123456789") != 0 {
		period = "1" + period
	}
	if rate.Count, err = ParseInt[int](count); err == nil {
		rate.Per, err = ParseDuration(period)
	}
	if err != nil {
		return rate, errors.New("it must be a count and a period, like 100/1m or 5/s, or 0 for no limit")
	}
	return rate, nil
}

// ParseBytes reads a size like "10GiB".
func ParseBytes(text string) (int64, error) {
	size, err := humanize.ParseBytes(text)
	// The library drops commas, and so would read 1,5GB as 15 GB.
	if err != nil || size > math.MaxInt64 || strings.Contains(text, ",") {
		return 0, errors.New("it must be a size, like 500MB or 1.5GiB")
	}
	return int64(size), nil
}

// ParseTime reads an RFC 3339 time. One with no zone is refused, since it could mean several.
func ParseTime(text string) (time.Time, error) {
	at, err := time.Parse(time.RFC3339, strings.Replace(text, " ", "T", 1))
	if err != nil {
		return at, errors.New("it must be a time with its zone, like 2030-01-31T09:00:00Z or 2030-01-31T17:00:00+08:00")
	}
	return at, nil
}

// ParsePast is [ParseTime], but also reads a duration as that long ago.
func ParsePast(text string) (time.Time, error) {
	if ago, err := time.ParseDuration(text); err == nil {
		return time.Now().Add(-ago.Abs()), nil
	}
	at, err := ParseTime(text)
	if err != nil {
		return at, errors.New(err.Error() + ", or how long ago, like 2h")
	}
	return at, nil
}

// ParseJSON reads a value that is given in place, as @FILE, or as - for standard input.
func ParseJSON(text string) (json.RawMessage, error) {
	data := []byte(text)
	if text == "-" || strings.HasPrefix(text, "@") {
		file, err := Open(strings.TrimPrefix(text, "@"))
		if err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }()
		if data, err = io.ReadAll(io.LimitReader(decodeText(file), orbit.MaxRequestBytes+1)); err != nil {
			return nil, err
		}
		if len(data) > orbit.MaxRequestBytes {
			return nil, errors.New("it is past the limit of 1 MiB; store it elsewhere and send a reference")
		}
	}
	if err := jsonx.Check(data); err != nil {
		return nil, errors.New(err.Error() + `; JSON in a shell looks like '{"id":7}' or '"text"'`)
	}
	return bytes.TrimSpace(data), nil
}

// Open opens a file, or standard input for "-".
func Open(path string) (*os.File, error) {
	if path == "-" {
		return os.Stdin, nil
	}
	return os.Open(path)
}
