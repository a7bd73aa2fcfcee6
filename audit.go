package orbit

import (
	"context"
	"encoding/json"
	"net/url"
	"time"
)

// AuditEntry is one administrative change, or one manual or bulk action. It holds no token, secret,
// payload or result.
type AuditEntry struct {
	At      time.Time       `json:"at"`
	Actor   string          `json:"actor" doc:"The credential that acted."`
	Address string          `json:"address,omitzero" doc:"Where the call came from, as the node saw it."`
	Action  string          `json:"action" doc:"Like task.cancel, queue.configure or credential.rotate."`
	Queue   string          `json:"queue,omitzero"`
	Target  string          `json:"target,omitzero" doc:"The id or name of what was acted on."`
	Reason  string          `json:"reason,omitzero"`
	Detail  json.RawMessage `json:"detail,omitzero" doc:"The settings that were given, or the extent of a bulk action."`
	// Unconfirmed is set when the call ended with CodeOutcomeUnknown.
	Unconfirmed bool `json:"unconfirmed,omitzero" doc:"The change may or may not have been stored."`
}

// AuditQuery asks for a page of the entries that match all that is given.
type AuditQuery struct {
	Actor  string `json:"actor,omitzero"`
	Action string `json:"action,omitzero"`
	Queue  string `json:"queue,omitzero"`
	Target string `json:"target,omitzero"`
	Page
}

// AuditPage is a page of an app's audit log, newest first.
type AuditPage struct {
	Entries    []AuditEntry `json:"entries"`
	NextCursor string       `json:"next_cursor,omitzero"`
}

// AuditReason gives the audit log a reason for those changes of a client that carry none of their own.
func AuditReason(reason string) ClientOption {
	return func(c *Client) { c.nodes.Header.Set("Orbit-Reason", url.PathEscape(reason)) }
}

// Audit returns one page of the app's audit log. It needs the manage scope.
func (c *Client) Audit(ctx context.Context, query AuditQuery) (*AuditPage, error) {
	return c.send[AuditPage](ctx, get("/v1/audit", query))
}
