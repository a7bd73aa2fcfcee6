package cli

import (
	"errors"
	"log/slog"
	"os"

	"github.com/spf13/pflag"
)

// Logging is the flags that shape a server's log.
type Logging struct {
	level slog.Level
	json  bool
}

// Flags adds them, with variables that start with prefix.
func (l *Logging) Flags(flags *pflag.FlagSet, prefix string) {
	Value(flags, &l.json, "log-format", "the `format` of the log: text (the default) or json", func(format string) (bool, error) {
		if format != "text" && format != "json" {
			return false, errors.New("it must be text or json")
		}
		return format == "json", nil
	})
	Value(flags, &l.level, "log-level", "the lowest `level` that is logged: debug, info (the default), warn or error", func(name string) (level slog.Level, _ error) {
		if level.UnmarshalText([]byte(name)) != nil {
			return level, errors.New("it must be debug, info, warn or error")
		}
		return level, nil
	})
	Settings(flags, prefix, "log-format", "log-level")
}

// Start makes the default logger write to standard error as the flags ask.
func (l *Logging) Start() {
	options := &slog.HandlerOptions{Level: l.level}
	if l.json {
		slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stderr, options)))
	} else {
		slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, options)))
	}
}
