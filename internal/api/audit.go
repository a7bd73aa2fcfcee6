package api

import (
	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/rest"
)

func (a *API) auditRoutes() {
	a.JSON(rest.Route{Pattern: "GET /v1/audit", Summary: "Read the audit log", Scope: orbit.ScopeManage},
		func(c *call, query orbit.AuditQuery) (*orbit.AuditPage, error) {
			return a.service.Audit(c.Context(), c.Who, query)
		})
}
