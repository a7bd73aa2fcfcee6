package api

import (
	"net/http"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/rest"
)

func (a *API) scheduleRoutes() {
	const path = "/v1/queues/{queue}/schedules/{name}"
	a.JSON(rest.Route{Pattern: "GET /v1/queues/{queue}/schedules", Summary: "List schedules", Scope: orbit.ScopeRead},
		func(c *call, page orbit.Page) (*orbit.SchedulePage, error) {
			return a.service.Schedules(c.Context(), c.Who, c.PathValue("queue"), page)
		})
	a.JSON(rest.Route{Pattern: "GET " + path, Summary: "Read a schedule", Scope: orbit.ScopeRead},
		func(c *call, _ rest.None) (*orbit.ScheduleInfo, error) {
			return a.service.Schedule(c.Context(), c.Who, c.PathValue("queue"), c.PathValue("name"))
		})
	a.JSON(rest.Route{Pattern: "GET " + path + "/preview", Summary: "Preview a schedule", Scope: orbit.ScopeRead},
		func(c *call, query orbit.PreviewQuery) (*orbit.Preview, error) {
			return a.service.Preview(c.Context(), c.Who, c.PathValue("queue"), c.PathValue("name"), query)
		})
	a.JSON(rest.Route{Pattern: "GET " + path + "/history", Summary: "Read the history of a schedule", Scope: orbit.ScopeRead},
		func(c *call, _ rest.None) (*orbit.Ticks, error) {
			return a.service.Ticks(c.Context(), c.Who, c.PathValue("queue"), c.PathValue("name"))
		})
	a.JSON(rest.Route{Pattern: "PUT " + path, Summary: "Make or change a schedule", Scope: orbit.ScopeManage},
		func(c *call, update orbit.ScheduleUpdate) (*orbit.ScheduleInfo, error) {
			return a.service.PutSchedule(c.Context(), c.Who, c.PathValue("queue"), c.PathValue("name"), update)
		})
	a.JSON(rest.Route{Pattern: "POST " + path + "/run", Summary: "Run a schedule now", Scope: orbit.ScopeManage},
		func(c *call, run orbit.RunNow) (*orbit.Tick, error) {
			return a.service.RunNow(c.Context(), c.Who, c.PathValue("queue"), c.PathValue("name"), run)
		})
	a.JSON(rest.Route{Pattern: "POST " + path + "/backfill", Summary: "Backfill a schedule", Scope: orbit.ScopeManage},
		func(c *call, backfill orbit.Backfill) (*orbit.Ticks, error) {
			return a.service.Backfill(c.Context(), c.Who, c.PathValue("queue"), c.PathValue("name"), backfill)
		})
	a.JSON(rest.Route{Pattern: "DELETE " + path, Summary: "Delete a schedule", Scope: orbit.ScopeManage, Status: http.StatusNoContent},
		func(c *call, _ rest.None) (rest.None, error) {
			return rest.None{}, a.service.DeleteSchedule(c.Context(), c.Who, c.PathValue("queue"), c.PathValue("name"))
		})
}
