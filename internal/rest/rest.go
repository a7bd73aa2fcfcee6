// Package rest serves JSON routes that are declared once, and describes them as OpenAPI.
package rest

import (
	"cmp"
	"math"
	"net/http"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/jsonx"
	"github.com/orbit-tasks/orbit/internal/wire"
)

// Route declares one operation.
type Route struct {
	// Pattern is a method and a path, as for http.ServeMux.
	Pattern string
	Summary string
	// Scope is checked before the input is read. It is empty if any token will do.
	Scope orbit.Scope
	// Public routes need no token.
	Public bool
	// Grants marks a change whose reply may be large. It waits while the budget is used up.
	Grants bool
	// Status is that of a success; 200 by default.
	Status int
	// Query, Body and Reply describe the route. JSON fills them in.
	Query, Body, Reply reflect.Type
}

// Caller is whoever a token stands for.
type Caller interface{ Holds(orbit.Scope) error }

// Mux is a set of routes whose callers are of type C.
type Mux[C Caller] struct {
	http.ServeMux
	// Authenticate finds a request's caller.
	Authenticate func(*http.Request) (C, error)
	// Explain turns any error into one that a caller may see.
	Explain func(*http.Request, error) *orbit.Error
	// Status, if it is set, replaces orbit.Code.Status for a service with codes of its own.
	Status func(orbit.Code) int
	// Budget bounds the memory of the routes added with JSON.
	Budget Budget
	routes []Route
}

// Call is one request.
type Call[C Caller] struct {
	*http.Request
	Writer http.ResponseWriter
	Who    C
	// Status starts as the route's, and Format as JSON. A handler may change them.
	Status int
	Format wire.Format
}

// None is the input or reply of a route that has none.
type None struct{}

// Raw adds a route whose handler reads the request and writes the reply itself, unless it fails.
func (m *Mux[C]) Raw(route Route, handle func(*Call[C]) error) {
	route.Status = cmp.Or(route.Status, http.StatusOK)
	m.routes = append(m.routes, route)
	m.HandleFunc(route.Pattern, func(w http.ResponseWriter, r *http.Request) {
		call := &Call[C]{Request: r, Writer: w, Status: route.Status, Format: wire.JSON}
		var err error
		if !route.Public {
			call.Who, err = m.Authenticate(r)
		}
		if err == nil && route.Scope != "" {
			err = call.Who.Holds(route.Scope)
		}
		if err == nil {
			err = handle(call)
		}
		if err == nil {
			return
		}
		if refusal := m.Explain(r, err); m.Status != nil {
			refuseAs(w, m.Status(refusal.Code), refusal)
		} else {
			refuse(w, refusal)
		}
	})
}

// JSON adds a route that decodes its input and encodes its reply. In is the query of a GET or DELETE, and otherwise the body.
func (m *Mux[C]) JSON[In, Out any](route Route, handle func(*Call[C], In) (Out, error)) {
	inQuery := strings.HasPrefix(route.Pattern, "GET ") || strings.HasPrefix(route.Pattern, "DELETE ")
	if route.Reply = reflect.TypeFor[Out](); inQuery {
		route.Query = reflect.TypeFor[In]()
	} else {
		route.Body = reflect.TypeFor[In]()
	}
	m.Raw(route, func(call *Call[C]) (err error) {
		share := Share{Budget: &m.Budget}
		defer share.Release()
		var in In
		if inQuery {
			err = ReadQuery(call.Request, &in)
		} else if err = ReadQuery(call.Request, &None{}); err == nil {
			err = readBudgeted(call.Request, &share, &in)
		}
		if err == nil && route.Grants {
			err = share.wait(call.Context(), 0)
		}
		if err != nil {
			return err
		}
		out, err := handle(call, in)
		if err != nil {
			return err
		}
		return write(call.Writer, call.Status, call.Format, out, func(bytes int) error {
			// The reply to a read can be refused, and that to a change cannot.
			if inQuery {
				return share.Try(bytes)
			}
			share.Force(bytes)
			return nil
		})
	})
}

// RefuseUnknown answers every path under prefix that has no route.
func (m *Mux[C]) RefuseUnknown(prefix string) {
	m.HandleFunc(prefix, func(w http.ResponseWriter, r *http.Request) {
		refuse(w, orbit.CodeNotFound.Errorf("there is no route %.20s %.200q; /openapi.json lists them", r.Method, r.URL.Path))
	})
}

// Token returns a request's bearer token, or "".
func Token(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// ReadQuery decodes the query string strictly.
func ReadQuery[T any](r *http.Request, into *T) error {
	if r.URL.RawQuery == "" {
		return nil
	}
	if err := jsonx.DecodeQuery(r.URL.RawQuery, into); err != nil {
		return orbit.CodeInvalid.Errorf("%v", err)
	}
	return nil
}

// Reply writes a JSON reply.
func Reply[T any](w http.ResponseWriter, status int, value T) error {
	return write(w, status, wire.JSON, value, anySize)
}

func anySize(int) error { return nil }

// write sends a value, unless admit refuses its size.
func write[T any](w http.ResponseWriter, status int, format wire.Format, value T, admit func(bytes int) error) error {
	if status == http.StatusNoContent {
		w.WriteHeader(status)
		return nil
	}
	buffer := jsonx.NewBuffer()
	defer buffer.Free()
	if err := format.Encode(buffer, value); err != nil {
		return err
	}
	if err := admit(buffer.Len()); err != nil {
		return err
	}
	header := w.Header()
	header.Set("Content-Type", string(format))
	header.Set("Content-Length", strconv.Itoa(buffer.Len()))
	header.Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_, _ = w.Write(buffer.Bytes()) // A caller that has left cannot be told.
	return nil
}

// Problem is an RFC 9457 error document.
type Problem struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	orbit.Error
}

// refuse writes an error.
func refuse(w http.ResponseWriter, refusal *orbit.Error) { refuseAs(w, refusal.Code.Status(), refusal) }

// refuseAs writes an error with a status of the caller's choice.
func refuseAs(w http.ResponseWriter, status int, refusal *orbit.Error) {
	switch status {
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", strconv.Itoa(max(1, int(math.Ceil(time.Duration(refusal.RetryAfter).Seconds())))))
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	problem := Problem{http.StatusText(status), status, *refusal}
	problem.Detail = strings.ToValidUTF8(problem.Detail, "\uFFFD")
	_ = write(w, status, "application/problem+json", problem, anySize)
}
