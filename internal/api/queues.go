package api

import (
	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/rest"
)

func (a *API) queueRoutes() {
	rest.Handle(a.Mux, rest.Route{Pattern: "GET /v1/queues", Summary: "List queues", Scope: orbit.ScopeRead},
		func(c *call, _ rest.None) (*orbit.QueueList, error) { return a.service.Queues(c.Context(), c.Who) })
	rest.Handle(a.Mux, rest.Route{Pattern: "GET /v1/queues/{queue}", Summary: "Read a queue", Scope: orbit.ScopeRead},
		func(c *call, _ rest.None) (*orbit.QueueInfo, error) {
			return a.service.Queue(c.Context(), c.Who, c.PathValue("queue"))
		})
	rest.Handle(a.Mux, rest.Route{Pattern: "PUT /v1/queues/{queue}", Summary: "Configure a queue", Scope: orbit.ScopeManage},
		func(c *call, update orbit.QueueUpdate) (*orbit.QueueInfo, error) {
			return a.service.Configure(c.Context(), c.Who, c.PathValue("queue"), update)
		})
	rest.Handle(a.Mux, rest.Route{Pattern: "GET /v1/queues/{queue}/key-state", Summary: "Read a key state", Scope: orbit.ScopeRead},
		func(c *call, query orbit.KeyQuery) (*orbit.KeyState, error) {
			return a.service.KeyState(c.Context(), c.Who, c.PathValue("queue"), query.Key)
		})
	rest.Handle(a.Mux, rest.Route{Pattern: "GET /v1/queues/{queue}/key-states", Summary: "List key states", Scope: orbit.ScopeRead},
		func(c *call, query orbit.KeyStateQuery) (*orbit.KeyStatePage, error) {
			return a.service.KeyStates(c.Context(), c.Who, c.PathValue("queue"), query)
		})
}
