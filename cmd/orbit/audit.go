package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/orbit-tasks/orbit"
)

func auditCommand() *cobra.Command {
	var query orbit.AuditQuery
	var pages paging
	command := &cobra.Command{Use: "audit", Short: "List administrative changes and manual actions, newest first", Args: cobra.NoArgs}
	flags := command.Flags()
	flags.StringVar(&query.Actor, "actor", "", "only those by this credential")
	flags.StringVar(&query.Action, "action", "", "only this action, like task.cancel")
	flags.StringVar(&query.Queue, "queue", "", "only those in this queue")
	flags.StringVar(&query.Target, "target", "", "only those on this id or name")
	pages.addFlags(flags)
	return connected(command, func(ctx context.Context, r *remote, _ []string) error {
		return pages.each(r.json, func(wanted orbit.Page) (string, error) {
			query.Page = wanted
			page, err := r.Audit(ctx, query)
			if err != nil {
				return "", err
			}
			return page.NextCursor, printList(r.json, page, page.Entries, "AT ACTOR ACTION QUEUE TARGET REASON DETAIL", func(e *orbit.AuditEntry) []string {
				action := e.Action
				if e.Unconfirmed {
					action += " (unconfirmed)"
				}
				return []string{timeCell(e.At), e.Actor, action, e.Queue, e.Target, briefCell(e.Reason), briefCell(string(e.Detail))}
			})
		})
	})
}
