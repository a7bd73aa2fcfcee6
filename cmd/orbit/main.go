// Command orbit runs a node, and works with one from the shell.
package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/orbit-tasks/orbit/internal/cli"
)

func main() { os.Exit(cli.Main(rootCommand())) }

func rootCommand() *cobra.Command {
	root := &cobra.Command{Use: "orbit", Short: "Durable tasks on MySQL, PostgreSQL or SQLite"}
	root.AddCommand(
		appsCommand(), auditCommand(), credentialsCommand(), dbCommand(), doctorCommand(), eventsCommand(),
		exitCodesTopic(), outboxCommand(), queuesCommand(), schedulesCommand(), serveCommand(), submitCommand(),
		subscriptionsCommand(), tasksCommand(), workCommand(), workersCommand(),
	)
	return root
}
