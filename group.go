package orbit

import (
	"context"
	"net/url"
)

// Rate allows Count in any period of length Per. A Count of 0 is no limit.
type Rate struct {
	Count int      `json:"count"`
	Per   Duration `json:"per,omitzero"`
}

// Limits bounds how many tasks run at once, and how fast they start. Zero is no limit.
type Limits struct {
	MaxRunning int  `json:"max_running"`
	Rate       Rate `json:"rate"`
}

// LimitsUpdate changes the limits that are not nil.
type LimitsUpdate struct {
	MaxRunning *int  `json:"max_running,omitzero" doc:"0 is no limit."`
	Rate       *Rate `json:"rate,omitzero" doc:"A count of 0 is no limit."`
}

// GroupInfo is the limits in force for a group of a queue's tasks.
type GroupInfo struct {
	Name string `json:"name"`
	Limits
	Own     bool  `json:"own" doc:"The limits are the group's own, not the queue's for every group."`
	Running int64 `json:"running"`
}

func (q *Queue) groupPath(name string) string { return q.path("/groups/" + url.PathEscape(name)) }

// Group returns a group's limits and how many of its tasks run.
func (q *Queue) Group(ctx context.Context, name string) (*GroupInfo, error) {
	return q.client.send[GroupInfo](ctx, get(q.groupPath(name), nil))
}

// ConfigureGroup gives a group limits of its own, in place of the queue's for every group.
func (q *Queue) ConfigureGroup(ctx context.Context, name string, update LimitsUpdate) (*GroupInfo, error) {
	return q.client.send[GroupInfo](ctx, put(q.groupPath(name), update))
}

// ResetGroup takes a group's own limits away.
func (q *Queue) ResetGroup(ctx context.Context, name string) error {
	return q.client.remove(ctx, q.groupPath(name))
}
