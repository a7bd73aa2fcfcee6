package api

import (
	"net/http"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/rest"
)

func (a *API) queueRoutes() {
	a.JSON(rest.Route{Pattern: "GET /v1/queues", Summary: "List queues", Scope: orbit.ScopeRead},
		func(c *call, _ rest.None) (*orbit.QueueList, error) { return a.service.Queues(c.Context(), c.Who) })
	a.JSON(rest.Route{Pattern: "GET /v1/queues/{queue}", Summary: "Read a queue", Scope: orbit.ScopeRead},
		func(c *call, _ rest.None) (*orbit.QueueInfo, error) {
			return a.service.Queue(c.Context(), c.Who, c.PathValue("queue"))
		})
	a.JSON(rest.Route{Pattern: "PUT /v1/queues/{queue}", Summary: "Configure a queue", Scope: orbit.ScopeManage},
		func(c *call, update orbit.QueueUpdate) (*orbit.QueueInfo, error) {
			return a.service.Configure(c.Context(), c.Who, c.PathValue("queue"), update)
		})
	a.JSON(rest.Route{Pattern: "GET /v1/queues/{queue}/key-state", Summary: "Read a key state", Scope: orbit.ScopeRead},
		func(c *call, query orbit.KeyQuery) (*orbit.KeyState, error) {
			return a.service.KeyState(c.Context(), c.Who, c.PathValue("queue"), query.Key)
		})
	a.JSON(rest.Route{Pattern: "GET /v1/queues/{queue}/key-states", Summary: "List key states", Scope: orbit.ScopeRead},
		func(c *call, query orbit.KeyStateQuery) (*orbit.KeyStatePage, error) {
			return a.service.KeyStates(c.Context(), c.Who, c.PathValue("queue"), query)
		})

	const group = "/v1/queues/{queue}/groups/{name}"
	a.JSON(rest.Route{Pattern: "GET " + group, Summary: "Read a group", Scope: orbit.ScopeRead},
		func(c *call, _ rest.None) (*orbit.GroupInfo, error) {
			return a.service.Group(c.Context(), c.Who, c.PathValue("queue"), c.PathValue("name"))
		})
	a.JSON(rest.Route{Pattern: "PUT " + group, Summary: "Give a group its own limits", Scope: orbit.ScopeManage},
		func(c *call, update orbit.LimitsUpdate) (*orbit.GroupInfo, error) {
			return a.service.ConfigureGroup(c.Context(), c.Who, c.PathValue("queue"), c.PathValue("name"), &update)
		})
	a.JSON(rest.Route{Pattern: "DELETE " + group, Summary: "Reset the limits of a group", Scope: orbit.ScopeManage, Status: http.StatusNoContent},
		func(c *call, _ rest.None) (rest.None, error) {
			_, err := a.service.ConfigureGroup(c.Context(), c.Who, c.PathValue("queue"), c.PathValue("name"), nil)
			return rest.None{}, err
		})
}
