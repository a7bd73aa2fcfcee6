package api

import (
	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/rest"
	"github.com/orbit-tasks/orbit/internal/service"
)

func (a *API) workRoutes() {
	route := func(pattern, summary string) rest.Route {
		return rest.Route{Pattern: pattern, Summary: summary, Scope: orbit.ScopeWork}
	}
	end := func(c *call, given orbit.Report) (*orbit.Task, error) {
		report, err := a.service.Report(c.Context(), c.Who, given)
		if err != nil {
			return nil, err
		}
		return new(report.Task.View()), nil
	}
	a.JSON(rest.Route{Pattern: "POST /v1/queues/{queue}/claim", Summary: "Claim tasks", Scope: orbit.ScopeWork, Grants: true},
		func(c *call, claim orbit.Claim) (*orbit.Leases, error) {
			return a.service.Claim(c.Context(), c.Who, c.PathValue("queue"), claim)
		})
	a.JSON(route("POST /v1/leases/heartbeat", "Renew a lease"),
		func(c *call, heartbeat orbit.Heartbeat) (*orbit.Renewal, error) {
			report, err := a.service.Report(c.Context(), c.Who, orbit.Report{Heartbeat: &heartbeat})
			if err != nil {
				return nil, err
			}
			return report.Answer.Renewal, nil
		})
	a.JSON(route("POST /v1/leases/complete", "Complete a task"),
		func(c *call, given orbit.Completion) (*orbit.Task, error) {
			return end(c, orbit.Report{Complete: &given})
		})
	a.JSON(route("POST /v1/leases/fail", "Fail an attempt"),
		func(c *call, given orbit.Failure) (*orbit.Task, error) { return end(c, orbit.Report{Fail: &given}) })
	a.JSON(route("POST /v1/leases/release", "Hand a lease back"),
		func(c *call, given orbit.Release) (*orbit.Task, error) { return end(c, orbit.Report{Release: &given}) })

	a.JSON(rest.Route{Pattern: "GET /v1/workers", Summary: "List workers and consumers", Scope: orbit.ScopeRead},
		func(c *call, query orbit.WorkerQuery) (*orbit.WorkerList, error) {
			return a.service.Workers(c.Context(), c.Who, query)
		})
	a.streamRoute(route("GET /v1/queues/{queue}/work", "Work over a WebSocket"),
		func(c *call, worker string) (*service.Stream[orbit.Lease, orbit.Report], error) {
			return a.service.Work(c.Who, c.PathValue("queue"), worker)
		})
}
