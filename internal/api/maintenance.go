package api

import (
	"io"
	"net/http"
	"reflect"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/rest"
)

func (a *API) maintenanceRoutes() {
	a.JSON(rest.Route{Pattern: "GET /v1/doctor", Summary: "Check the database", Scope: orbit.ScopeManage},
		func(c *call, _ rest.None) (*orbit.Diagnosis, error) { return a.service.Diagnose(c.Context(), c.Who) })
	a.Raw(rest.Route{Pattern: "GET /v1/backup", Summary: "Take a backup", Scope: orbit.ScopeManage, Reply: reflect.TypeFor[[]byte]()}, func(c *call) error {
		started := false
		err := a.service.Backup(c.Context(), c.Who, func() io.Writer {
			started = true
			c.Writer.Header().Set("Content-Type", "application/octet-stream")
			return c.Writer
		})
		if err != nil && started {
			// Only a broken reply can say that what was sent is not whole.
			a.service.Log.Warn("a backup did not finish", "error", err)
			panic(http.ErrAbortHandler)
		}
		return err
	})
}
