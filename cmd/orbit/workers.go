package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/orbit-tasks/orbit"
)

func workersCommand() *cobra.Command {
	var query orbit.WorkerQuery
	command := &cobra.Command{Use: "workers", Short: "List the workers and consumers connected to any node", Args: cobra.NoArgs}
	command.Flags().StringVar(&query.Queue, "queue", "", "only those of this queue")
	return connected(command, func(ctx context.Context, r *remote, _ []string) error {
		list, err := r.Workers(ctx, query)
		if err != nil {
			return err
		}
		return printList(r.json, list, list.Workers, "QUEUE SUBSCRIPTION NAME CREDENTIAL TRANSPORT ADDRESS NODE CONNECTED GRANTED", func(w *orbit.WorkerInfo) []string {
			return []string{w.Queue, w.Subscription, w.Name, w.Credential, w.Transport, w.Address, w.Node, timeCell(w.ConnectedAt), numberCell(w.Granted)}
		})
	})
}
