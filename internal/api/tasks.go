package api

import (
	"net/http"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/queue"
	"github.com/orbit-tasks/orbit/internal/rest"
	"github.com/orbit-tasks/orbit/internal/wire"
)

func (a *API) taskRoutes() {
	a.JSON(rest.Route{Pattern: "POST /v1/queues/{queue}/tasks", Summary: "Submit a task", Scope: orbit.ScopeSubmit, Status: http.StatusCreated},
		func(c *call, request orbit.TaskRequest) (*orbit.Task, error) {
			task, err := a.service.Submit(c.Context(), c.Who, c.PathValue("queue"), request)
			if err == nil && task.Duplicate {
				c.Status = http.StatusOK
			}
			return task, err
		})
	a.JSON(rest.Route{Pattern: "POST /v1/queues/{queue}/tasks/batch", Summary: "Submit a batch", Scope: orbit.ScopeSubmit},
		func(c *call, body batchBody) (*orbit.BatchResults, error) {
			results, err := a.service.SubmitBatch(c.Context(), c.Who, c.PathValue("queue"), body.Batch, body.unreadable)
			if c.Header.Get("Prefer") == "return=minimal" {
				for i, result := range results {
					// A task with the same unique key has a payload of its own.
					if result.Task != nil && (!result.Task.Duplicate || result.Task.IdempotencyKey == body.Tasks[i].IdempotencyKey) {
						result.Task.Payload = nil
					}
				}
			}
			c.Format = wire.Accepted(c.Request)
			return &orbit.BatchResults{Results: results}, err
		})
	a.JSON(rest.Route{Pattern: "GET /v1/tasks", Summary: "List tasks", Scope: orbit.ScopeRead},
		func(c *call, query orbit.TaskQuery) (*orbit.TaskPage, error) {
			return a.service.Tasks(c.Context(), c.Who, query)
		})
	a.JSON(rest.Route{Pattern: "GET /v1/tasks/{id}", Summary: "Read or wait for a task", Scope: orbit.ScopeRead},
		func(c *call, query orbit.Waiting) (*orbit.Task, error) {
			return a.service.Task(c.Context(), c.Who, c.PathValue("id"), query.Wait)
		})
	a.JSON(rest.Route{Pattern: "GET /v1/tasks/{id}/history", Summary: "Read the history of a task", Scope: orbit.ScopeRead},
		func(c *call, _ rest.None) (*orbit.History, error) {
			return a.service.History(c.Context(), c.Who, c.PathValue("id"))
		})
	a.JSON(rest.Route{Pattern: "GET /v1/tasks/count", Summary: "Count tasks", Scope: orbit.ScopeRead},
		func(c *call, filter orbit.TaskFilter) (*orbit.TaskCount, error) {
			return a.service.CountTasks(c.Context(), c.Who, filter)
		})
	a.JSON(rest.Route{Pattern: "GET /v1/tasks/causes", Summary: "Group reviews by cause", Scope: orbit.ScopeRead},
		func(c *call, filter orbit.TaskFilter) (*orbit.Causes, error) {
			return a.service.ReviewCauses(c.Context(), c.Who, filter)
		})
	a.JSON(rest.Route{Pattern: "POST /v1/tasks/bulk", Summary: "Act on many tasks", Scope: orbit.ScopeManage},
		func(c *call, bulk orbit.BulkRequest) (*orbit.BulkPage, error) {
			return a.service.Bulk(c.Context(), c.Who, bulk)
		})

	for kind, summary := range map[queue.Kind]string{queue.KindCancel: "Cancel a task", queue.KindRetry: "Retry a task"} {
		a.JSON(rest.Route{Pattern: "POST /v1/tasks/{id}/" + string(kind), Summary: summary, Scope: orbit.ScopeManage},
			func(c *call, action orbit.Action) (*orbit.Task, error) {
				return a.service.Act(c.Context(), c.Who, kind, c.PathValue("id"), orbit.Resolution{Action: action})
			})
	}
	a.JSON(rest.Route{Pattern: "POST /v1/tasks/{id}/resolve", Summary: "Resolve a review", Scope: orbit.ScopeManage},
		func(c *call, resolution orbit.Resolution) (*orbit.Task, error) {
			return a.service.Act(c.Context(), c.Who, queue.KindResolve, c.PathValue("id"), resolution)
		})
}
