package api

import (
	"net/http"
	"reflect"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/rest"
)

type workQuery struct {
	Worker string `json:"worker,omitzero"`
}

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
	rest.Handle(a.Mux, route("POST /v1/queues/{queue}/claim", "Claim tasks"),
		func(c *call, claim orbit.Claim) (*orbit.Leases, error) {
			return a.service.Claim(c.Context(), c.Who, c.PathValue("queue"), claim)
		})
	rest.Handle(a.Mux, route("POST /v1/leases/heartbeat", "Renew a lease"),
		func(c *call, heartbeat orbit.Heartbeat) (*orbit.Renewal, error) {
			report, err := a.service.Report(c.Context(), c.Who, orbit.Report{Heartbeat: &heartbeat})
			if err != nil {
				return nil, err
			}
			return report.Answer.Renewal, nil
		})
	rest.Handle(a.Mux, route("POST /v1/leases/complete", "Complete a task"),
		func(c *call, given orbit.Completion) (*orbit.Task, error) {
			return end(c, orbit.Report{Complete: &given})
		})
	rest.Handle(a.Mux, route("POST /v1/leases/fail", "Fail an attempt"),
		func(c *call, given orbit.Failure) (*orbit.Task, error) { return end(c, orbit.Report{Fail: &given}) })
	rest.Handle(a.Mux, route("POST /v1/leases/release", "Hand a lease back"),
		func(c *call, given orbit.Release) (*orbit.Task, error) { return end(c, orbit.Report{Release: &given}) })

	socket := route("GET /v1/queues/{queue}/work", "Work over a WebSocket")
	socket.Status, socket.Query = http.StatusSwitchingProtocols, reflect.TypeFor[workQuery]()
	a.Raw(socket, func(c *call) error {
		var query workQuery
		if err := rest.ReadQuery(c.Request, &query); err != nil {
			return err
		}
		stream, err := a.service.Work(c.Who, c.PathValue("queue"), query.Worker)
		if err != nil {
			return err
		}
		return serveStream(a, c, stream)
	})
}
