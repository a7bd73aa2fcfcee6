// Command orbit runs a node, and works with one from the shell.
package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/orbit-tasks/orbit/internal/cli"
)

// commands is filled by the file of each command.
var commands []func() *cobra.Command

func main() { os.Exit(cli.Main(rootCommand())) }

func rootCommand() *cobra.Command {
	root := &cobra.Command{Use: "orbit", Short: "Durable tasks on MySQL, PostgreSQL or SQLite"}
	for _, command := range commands {
		root.AddCommand(command())
	}
	return root
}
