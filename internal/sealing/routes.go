package sealing

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/rest"
	"github.com/orbit-tasks/orbit/seal"
)

type (
	mux  = rest.Mux[*caller]
	call = rest.Call[*caller]
)

// Handler returns the node's routes. If embedded is not nil, it gets the paths under /v1/ that are not the node's.
func (s *Service) Handler(embedded http.Handler) http.Handler {
	m := &mux{
		Status: status,
		Authenticate: func(r *http.Request) (*caller, error) {
			return s.authenticate(r.Context(), rest.Token(r), r.Header.Get("Orbit-App"))
		},
		Explain: s.explainCall,
	}
	s.healthRoutes(m)
	documentRoutes(m)
	changeRoutes(m)
	s.downloadRoutes(m)
	identityRoutes(m)
	s.pageRoutes(&m.ServeMux)
	m.Describe("orbit-seal", "1")
	if embedded == nil {
		m.RefuseUnknown("/v1/")
	} else {
		m.Handle("/v1/", embedded)
	}
	return m
}

// explainCall logs the errors that are the operator's to cure.
func (s *Service) explainCall(r *http.Request, err error) *orbit.Error {
	if _, pending := errors.AsType[*underWay](err); pending {
		return orbit.CodeOutcomeUnknown.Errorf("%v; repeat the same call", err)
	}
	explained := explain(err)
	if status(explained.Code) >= http.StatusInternalServerError && r.Context().Err() == nil {
		s.log.Error("a call failed", "route", r.Pattern, "error", err)
	}
	return explained
}

// Health is the reply of a node that is well.
type Health struct {
	Status string `json:"status"`
}

func (s *Service) healthRoutes(m *mux) {
	m.JSON(rest.Route{Pattern: "GET /healthz", Summary: "Check that the process runs", Public: true},
		func(*call, rest.None) (Health, error) { return Health{"ok"}, nil })
	m.JSON(rest.Route{Pattern: "GET /readyz", Summary: "Check that the node can seal", Public: true},
		func(c *call, _ rest.None) (Health, error) { return Health{"ready"}, s.ready(c.Context()) })
	m.Raw(rest.Route{Pattern: "GET /metrics", Summary: "Read Prometheus metrics", Scope: orbit.ScopeRead}, s.serveMetrics)
}

// ready gives no details, since anyone may ask.
func (s *Service) ready(ctx context.Context) error {
	if s.serving.Err() != nil {
		return errShuttingDown
	}
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	if _, err := s.home.keyState[storeClaim](ctx, storeKey); err != nil {
		return orbit.CodeUnavailable.Errorf("Orbit does not answer")
	}
	if s.home.confirmStore(ctx) != nil {
		return orbit.CodeUnavailable.Errorf("the store does not answer, or has lost its marker")
	}
	return nil
}

func documentRoutes(m *mux) {
	m.JSON(rest.Route{Pattern: "GET /v1/documents", Summary: "List documents", Scope: orbit.ScopeRead},
		func(c *call, query seal.DocumentQuery) (*seal.DocumentPage, error) {
			return c.Who.space.list(c.Context(), query)
		})
	m.JSON(rest.Route{Pattern: "GET /v1/documents/{id}", Summary: "Read a document and its seals", Scope: orbit.ScopeRead},
		func(c *call, _ rest.None) (*seal.Info, error) {
			return c.Who.space.info(c.Context(), c.PathValue("id"))
		})
	m.JSON(rest.Route{Pattern: "GET /v1/documents/{id}/evidence", Summary: "Verify a document afresh", Scope: orbit.ScopeRead},
		func(c *call, _ rest.None) (*seal.Evidence, error) {
			password, err := url.PathUnescape(c.Header.Get(seal.PasswordHeader))
			if err != nil {
				return nil, orbit.CodeInvalid.Errorf("the header %s must be percent-encoded", seal.PasswordHeader)
			}
			return c.Who.space.evidence(c.Context(), c.PathValue("id"), password)
		})
	m.JSON(rest.Route{Pattern: "DELETE /v1/documents/{id}", Summary: "Delete a document", Scope: orbit.ScopeManage, Status: http.StatusNoContent},
		func(c *call, _ rest.None) (rest.None, error) {
			return rest.None{}, c.Who.delete(c.Context(), c.PathValue("id"))
		})
	m.Raw(rest.Route{
		Pattern: "PUT /v1/documents/{id}", Summary: "Upload a document", Scope: orbit.ScopeSubmit, Status: http.StatusCreated,
		Query: reflect.TypeFor[uploadQuery](), Body: reflect.TypeFor[[]byte](), Reply: reflect.TypeFor[seal.Info](),
	}, serveUpload)
}

type uploadQuery struct {
	Name string `json:"name,omitzero" doc:"The file name that downloads get."`
}

func serveUpload(c *call) error {
	var query uploadQuery
	if err := rest.ReadQuery(c.Request, &query); err != nil {
		return err
	}
	if c.ContentLength > seal.MaxDocumentBytes {
		return errTooLarge
	}
	// The form's own lines would pass for junk around the PDF, and be stored with it for good.
	if strings.HasPrefix(strings.ToLower(c.Header.Get("Content-Type")), "multipart/") {
		return orbit.CodeInvalid.Errorf("send the PDF itself as the body, not in a form; with curl, use --data-binary @FILE")
	}
	id := c.PathValue("id")
	first, err := c.Who.upload(c.Context(), id, query.Name, c.Body)
	if err != nil {
		return err
	}
	// A caller that may not read learns nothing of what others have done to the document since.
	info := &seal.Info{ID: id, Name: query.Name, SHA256: first.SHA256, Size: first.Size}
	if first.Duplicate {
		if c.Status = http.StatusOK; c.Who.Holds(orbit.ScopeRead) == nil {
			if info, err = c.Who.space.info(c.Context(), id); err != nil {
				return err
			}
		}
		info.Duplicate = true
	}
	return rest.Reply(c.Writer, c.Status, info)
}

// waitQuery is the query of a call that waits for its task.
type waitQuery struct {
	Wait *orbit.Duration `json:"wait,omitzero" doc:"30s by default; at most 5m. After it the reply is 202, with task_id."`
}

func changeRoutes(m *mux) {
	changeRoute(m, "POST /v1/documents/{id}/seals", "Seal a document", seal.TaskSeal, func(request seal.Request) seal.Request { return request })
	changeRoute(m, "POST /v1/documents/{id}/timestamps", "Timestamp a document", seal.TaskTimestamp, func(change seal.Change) seal.Request { return seal.Request{Change: change} })
}

func changeRoute[Body any](m *mux, pattern, summary, taskType string, request func(Body) seal.Request) {
	m.Raw(rest.Route{
		Pattern: pattern, Summary: summary, Scope: orbit.ScopeSubmit, Status: http.StatusCreated,
		Query: reflect.TypeFor[waitQuery](), Body: reflect.TypeFor[Body](), Reply: reflect.TypeFor[seal.Revision](),
	}, func(c *call) error {
		var body Body
		query := waitQuery{Wait: new(orbit.Duration(defaultWait))}
		if err := cmp.Or(rest.ReadQuery(c.Request, &query), rest.ReadBody(c.Request, &body)); err != nil {
			return err
		}
		wait := time.Duration(*query.Wait)
		if wait < 0 || wait > longestWait {
			return orbit.CodeInvalid.Errorf(`wait is %s; it must be from 0s to 5m, like "30s"`, query.Wait)
		}
		made, err := c.Who.extend(c.Context(), taskType, c.PathValue("id"), request(body), wait)
		if pending, ok := errors.AsType[*underWay](err); ok {
			return rest.Reply(c.Writer, http.StatusAccepted, pending.Pending)
		}
		if err != nil {
			return err
		}
		if made.Duplicate {
			c.Status = http.StatusOK
		}
		return rest.Reply(c.Writer, c.Status, made)
	})
}

func identityRoutes(m *mux) {
	m.JSON(rest.Route{Pattern: "GET /v1/identities", Summary: "List identities"},
		func(c *call, _ rest.None) (list seal.IdentityList, err error) {
			if err = c.Who.holdsAny(orbit.ScopeRead, orbit.ScopeManage); err == nil {
				list.Identities, err = c.Who.space.identities(c.Context())
			}
			return list, err
		})
	m.JSON(rest.Route{Pattern: "GET /v1/identities/{name}", Summary: "Read an identity"},
		func(c *call, _ rest.None) (*seal.Identity, error) {
			if err := c.Who.holdsAny(orbit.ScopeRead, orbit.ScopeManage); err != nil {
				return nil, err
			}
			found, err := c.Who.space.identity(c.Context(), c.PathValue("name"))
			if err != nil {
				return nil, err
			}
			return &found.Identity, nil
		})
	m.JSON(rest.Route{Pattern: "PUT /v1/identities/{name}", Summary: "Add or change an identity", Scope: orbit.ScopeManage},
		func(c *call, update seal.IdentityUpdate) (*seal.Identity, error) {
			return c.Who.putIdentity(c.Context(), c.PathValue("name"), &update)
		})
	m.JSON(rest.Route{Pattern: "DELETE /v1/identities/{name}", Summary: "Delete an identity", Scope: orbit.ScopeManage, Status: http.StatusNoContent},
		func(c *call, _ rest.None) (rest.None, error) {
			return rest.None{}, c.Who.deleteIdentity(c.Context(), c.PathValue("name"))
		})
}
