package console

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/jsonx"
	"github.com/orbit-tasks/orbit/internal/web"
)

// inputTime is how a datetime-local field writes a time. The console's are in UTC.
const inputTime = "2006-01-02T15:04:05"

// form reads the fields of a request, and keeps the first fault in err. Each method returns nil
// for a field that is empty.
type form struct {
	*visit
	err error
}

func (f *form) text(name string) string { return strings.TrimSpace(f.Form.Get(name)) }

func (f *form) refuse(name, expected string) {
	f.err = cmp.Or[error](f.err, orbit.CodeInvalid.Errorf("%s", f.T("%s is %q. It must be %s.", name, clip(f.text(name), 60), expected)))
}

func (f *form) field[T any](name string, expected web.Phrase, parse func(string) (T, error)) *T {
	if f.text(name) == "" {
		return nil
	}
	value, err := parse(f.text(name))
	if err != nil {
		f.refuse(name, f.T(expected))
	}
	return &value
}

func (f *form) whole[T int | int64](name string) *T {
	return f.field(name, web.Phrase("a whole number"), func(text string) (T, error) {
		number, err := strconv.ParseInt(text, 10, 64)
		return T(number), err
	})
}

func (f *form) flag(name string) *bool {
	return f.field(name, web.Phrase("true or false"), strconv.ParseBool)
}

func (f *form) duration(name string) *orbit.Duration {
	return f.field(name, web.Phrase("a duration, like 30s, 5m or 720h"), func(text string) (d orbit.Duration, err error) {
		err = d.UnmarshalText([]byte(text))
		return d, err
	})
}

func (f *form) size(name string) *int64 {
	return f.field(name, web.Phrase("a size, like 500 MB or 2 GiB"), func(text string) (int64, error) {
		size, err := humanize.ParseBytes(text)
		return int64(size), err
	})
}

// rate reads the fields NAME and NAME_per.
func (f *form) rate(name string) *orbit.Rate {
	switch count := f.whole[int](name); {
	case count == nil:
		return nil
	case *count == 0:
		return &orbit.Rate{}
	default:
		return &orbit.Rate{Count: *count, Per: orZero(f.duration(name + "_per"))}
	}
}

func (f *form) time(name string) *time.Time {
	return f.field(name, web.Phrase("a time, like 2030-01-31T09:00:00Z"), func(text string) (t time.Time, err error) {
		for _, layout := range []string{inputTime, "2006-01-02T15:04", time.RFC3339} {
			if t, err = time.Parse(layout, text); err == nil {
				break
			}
		}
		return t, err
	})
}

// json returns the field as it was typed, so that numbers keep their digits.
func (f *form) json(name string) json.RawMessage {
	if f.text(name) == "" {
		return nil
	}
	data := jsonx.TrimBOM([]byte(f.text(name)))
	if err := jsonx.Check(data); err != nil {
		f.refuse(name, "JSON ("+err.Error()+")")
	}
	return data
}

// changed is a field's value if the visitor changed it, so that a form left open does not undo
// what someone else has set since. The template "setting" sends what was shown as was_NAME.
func (f *form) changed[T any](value *T, names ...string) *T {
	for _, name := range names {
		if f.text(name) != f.text("was_"+name) {
			return cmp.Or(value, new(T))
		}
	}
	return nil
}

func (f *form) unknownAction() error {
	f.refuse("action", f.T("one that the page offers"))
	return f.err
}

func orZero[T any](value *T) T { return *cmp.Or(value, new(T)) }
