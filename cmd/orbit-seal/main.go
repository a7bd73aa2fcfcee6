// Command orbit-seal signs and verifies PDF files, and runs the service that seals documents.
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
	root := &cobra.Command{Use: "orbit-seal", Short: "Seal PDF documents, one seal at a time for each document"}
	for _, command := range commands {
		root.AddCommand(command())
	}
	return root
}
