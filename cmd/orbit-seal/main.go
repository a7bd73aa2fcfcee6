// Self-signed certificates from PDF tools often have a negative serial number, which Go refuses by default.
//go:debug x509negativeserial=1

// Command orbit-seal signs and verifies PDF files, and runs the service that seals documents.
package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/orbit-tasks/orbit/internal/cli"
)

func main() { os.Exit(cli.Main(rootCommand())) }

func rootCommand() *cobra.Command {
	root := &cobra.Command{Use: "orbit-seal", Short: "Seal PDF documents, one seal at a time for each document"}
	group := func(id, title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: id, Title: title})
		for _, command := range commands {
			command.GroupID = id
		}
		root.AddCommand(commands...)
	}
	group("files", "On files, with no server:", signCommand(), verifyCommand(), timestampCommand())
	group("run", "To run the service:", serveCommand(), checkCommand(), demoCommand())
	group("call", "Through the service:", documentsCommand(), identitiesCommand(), importCommand(), exportCommand())
	return root
}

// commandGroup returns a command with subcommands, which on its own does what its list does.
func commandGroup(name, short string, list func() *cobra.Command, others ...*cobra.Command) *cobra.Command {
	group := list()
	group.Use, group.Short, group.Long = name, short, short+".\nWith no command, it lists them."
	group.AddCommand(append(others, list())...)
	return group
}
