package api

import (
	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/rest"
)

func (a *API) appRoutes() {
	a.JSON(rest.Route{Pattern: "GET /v1/apps", Summary: "List apps", Scope: orbit.ScopeRead},
		func(c *call, _ rest.None) (*orbit.AppList, error) { return a.service.Apps(c.Context(), c.Who) })
	a.JSON(rest.Route{Pattern: "GET /v1/apps/{app}", Summary: "Read an app", Scope: orbit.ScopeRead},
		func(c *call, _ rest.None) (*orbit.App, error) {
			return a.service.App(c.Context(), c.Who, c.PathValue("app"))
		})
	a.JSON(rest.Route{Pattern: "PUT /v1/apps/{app}", Summary: "Make or change an app", Scope: orbit.ScopeManage},
		func(c *call, update orbit.AppUpdate) (*orbit.App, error) {
			return a.service.PutApp(c.Context(), c.Who, c.PathValue("app"), update)
		})
}
