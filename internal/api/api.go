// Package api is Orbit's HTTP and WebSocket interface.
package api

import (
	"errors"
	"net/http"
	"net/url"
	"sync"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/auth"
	"github.com/orbit-tasks/orbit/internal/engine"
	"github.com/orbit-tasks/orbit/internal/rest"
	"github.com/orbit-tasks/orbit/internal/service"
)

type call = rest.Call[*auth.Caller]

// API is the routes of one node.
type API struct {
	*rest.Mux[*auth.Caller]
	service *service.Service
	// streams counts open WebSockets, which http.Server.Shutdown does not wait for.
	streams sync.WaitGroup
}

// New returns the routes to a service.
func New(s *service.Service) *API {
	a := &API{service: s, Mux: &rest.Mux[*auth.Caller]{
		Authenticate: func(r *http.Request) (*auth.Caller, error) {
			who, err := s.Auth.Authenticate(r.Context(), rest.Token(r), r.Header.Get("Orbit-App"))
			if err != nil {
				return nil, err
			}
			return who.From(r.RemoteAddr, reason(r)), nil
		},
		Explain: func(r *http.Request, err error) *orbit.Error {
			if _, known := errors.AsType[*orbit.Error](err); !known && r.Context().Err() == nil && s.Engine.Connected() {
				s.Log.Error("a call failed", "route", r.Pattern, "error", err)
			}
			return engine.Explain(err)
		},
	}}
	a.healthRoutes()
	a.queueRoutes()
	a.taskRoutes()
	a.workRoutes()
	a.subscriptionRoutes()
	a.deliveryRoutes()
	a.scheduleRoutes()
	a.appRoutes()
	a.credentialRoutes()
	a.auditRoutes()
	a.maintenanceRoutes()
	a.RefuseUnknown("/v1/")
	a.Describe("Orbit", "1")
	return a
}

// reason is the Orbit-Reason header, which is percent-encoded if it is not plain text.
func reason(r *http.Request) string {
	given := r.Header.Get("Orbit-Reason")
	if decoded, err := url.PathUnescape(given); err == nil {
		return decoded
	}
	return given
}

// Wait returns when every WebSocket has closed. They close once the service stops serving.
func (a *API) Wait() { a.streams.Wait() }

// Health is the reply of a node that is well.
type Health struct {
	Status string `json:"status"`
}

func (a *API) healthRoutes() {
	a.JSON(rest.Route{Pattern: "GET /healthz", Summary: "Check that the process runs", Public: true},
		func(*call, rest.None) (Health, error) { return Health{"ok"}, nil })
	a.JSON(rest.Route{Pattern: "GET /readyz", Summary: "Check that the node can serve", Public: true},
		func(*call, rest.None) (Health, error) {
			switch {
			case a.service.Serving.Err() != nil:
				return Health{}, orbit.CodeUnavailable.Errorf("the node is shutting down")
			case !a.service.Engine.Connected():
				return Health{}, orbit.CodeUnavailable.Errorf("the database does not answer")
			}
			return Health{"ready"}, nil
		})
}
