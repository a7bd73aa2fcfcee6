// Package cli is what Orbit's programs share: settings, signals, output and exit codes.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// version is set by release builds.
var version string

// Version is the program's release, or else what Go recorded of its source.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}

// Exit is an error that sets the exit status.
type Exit struct {
	Status int
	Err    error
}

func (e *Exit) Error() string { return e.Err.Error() }

func (e *Exit) Unwrap() error { return e.Err }

// Main runs a program and returns its exit status. The first SIGINT or SIGTERM ends the command's
// context, and a second one the process.
func Main(root *cobra.Command) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)
	root.Version, root.SilenceErrors, root.SilenceUsage = Version(), true, true
	root.PersistentPreRunE = func(command *cobra.Command, _ []string) error { return readEnvironment(command.Flags()) }
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	fmt.Fprintf(os.Stderr, "%s: %v\n", root.Name(), err)
	if exit, ok := errors.AsType[*Exit](err); ok {
		return exit.Status
	}
	return 1
}

const variableAnnotation = "variable"

// Settings lets environment variables stand in for the named flags: with the prefix "ORBIT_",
// --tls-cert is also ORBIT_TLS_CERT.
func Settings(flags *pflag.FlagSet, prefix string, names ...string) {
	for _, name := range names {
		flag, variable := flags.Lookup(name), prefix+strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
		flag.Usage += " [" + variable + "]"
		_ = flags.SetAnnotation(name, variableAnnotation, []string{variable})
	}
}

func readEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		for _, variable := range flag.Annotations[variableAnnotation] {
			if value := os.Getenv(variable); value != "" && !flag.Changed {
				if failure := flags.Set(flag.Name, value); failure != nil {
					err = fmt.Errorf("%s: %w", variable, failure)
				}
			}
		}
	})
	return err
}
