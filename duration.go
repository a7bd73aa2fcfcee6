package orbit

import (
	"fmt"
	"strings"
	"time"
)

// Duration is a time.Duration that is written in JSON as text, like "30s".
type Duration time.Duration

// String leaves out trailing zero units: "1h", not "1h0m0s".
func (d Duration) String() string {
	text := time.Duration(d).String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if err != nil {
		return fmt.Errorf(`%.40q is not a duration; write it like "500ms", "30s", "5m" or "720h"`, text)
	}
	*d = Duration(parsed)
	return nil
}
