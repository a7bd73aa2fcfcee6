// Package cli is what Orbit's programs share: settings, signals, output and exit codes.
package cli

import (
	"cmp"
	"context"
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

// programVersion is the program's release, or else what Go recorded of its source.
func programVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}

// Main runs a program and returns its exit status. The first SIGINT or SIGTERM ends the command's
// context, and a second one the process.
func Main(root *cobra.Command) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)
	root.Version, root.SilenceErrors, root.SilenceUsage = programVersion(), true, true
	understood := false
	root.PersistentPreRunE = func(command *cobra.Command, _ []string) error {
		err := cmp.Or(ReadEnvironment(command.Flags()), command.ValidateRequiredFlags(), command.ValidateFlagGroups())
		understood = err == nil
		return err
	}
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	fmt.Fprintf(os.Stderr, "%s: %s\n", root.Name(), PrintableLines(err.Error()))
	if !understood {
		fmt.Fprintf(os.Stderr, "Usage: %s\nSee %s --help.\n", command.UseLine(), command.CommandPath())
		return StatusInvalid
	}
	return Status(err)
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

// ReadEnvironment sets the flags that were not given from their variables. Main does it for the command that it runs.
func ReadEnvironment(flags *pflag.FlagSet) (err error) {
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
