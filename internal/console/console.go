// Package console is the web pages for operators. It reads and acts through the service, with the
// rights of the visitor's token.
package console

import (
	"embed"
	"net/http"
	"strings"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/auth"
	"github.com/orbit-tasks/orbit/internal/service"
	"github.com/orbit-tasks/orbit/internal/web"
)

//go:embed pages parts static zh.json
var files embed.FS

// pageSize is how many rows a list shows at a time.
const pageSize = 50

// operator is a signed-in caller.
type operator struct {
	*auth.Caller
	// Base is what the pages' links are relative to. It names the app, so that a link or a form
	// means the same in every tab.
	Base string
}

// Manages reports whether to offer actions. The service checks each one again.
func (o operator) Manages() bool { return o.Holds(orbit.ScopeManage) == nil }

type visit = web.Visit[operator]

// Console is the pages of one node.
type Console struct {
	service *service.Service
	history history
}

// New adds the console to mux. explain turns any error into one that a visitor may see.
func New(mux *http.ServeMux, s *service.Service, explain func(*http.Request, error) *orbit.Error) *Console {
	c := &Console{service: s}
	site := web.New(mux, web.Config[operator]{
		Name: "Orbit", Files: files, Funcs: templateFuncs,
		Secret: s.Store.SessionSecret, Authenticate: c.authenticate, Explain: explain,
	})
	for pattern, handle := range map[string]func(*visit) error{
		"GET /{$}":                              c.overview,
		"GET /queues/{queue}":                   c.queue,
		"POST /queues/{queue}":                  c.configureQueue,
		"GET /search":                           c.search,
		"GET /tasks":                            c.tasks,
		"GET /tasks/{id}":                       c.task,
		"POST /tasks/{id}":                      c.actOnTask,
		"GET /review":                           c.review,
		"GET /bulk":                             c.confirmBulk,
		"POST /bulk":                            c.bulk,
		"GET /schedules":                        c.schedules,
		"GET /queues/{queue}/schedules/{name}":  c.schedule,
		"POST /queues/{queue}/schedules/{name}": c.actOnSchedule,
		"GET /subscriptions":                    c.subscriptions,
		"GET /queues/{queue}/subscriptions/{name}":  c.subscription,
		"POST /queues/{queue}/subscriptions/{name}": c.actOnSubscription,
		"GET /apps":         c.apps,
		"POST /apps":        c.putApp,
		"GET /workers":      c.workers,
		"GET /credentials":  c.credentials,
		"POST /credentials": c.actOnCredential,
		"GET /audit":        c.audit,
	} {
		site.Handle(pattern, handle)
		site.Handle(strings.Replace(pattern, " /", " /app/{app}/", 1), handle)
	}
	return c
}

func (c *Console) authenticate(r *http.Request, token string) (who operator, err error) {
	app := r.PathValue("app")
	if who.Base = "/"; app != "" {
		who.Base = "/app/" + app + "/"
	}
	if who.Caller, err = c.service.Auth.Authenticate(r.Context(), token, app); err == nil {
		who.Caller = who.From(r.RemoteAddr, r.PostForm.Get("reason"))
	}
	return who, err
}

// finish answers a form. After a success it goes to the form's own address with a notice, and
// after a failure it shows that page with the error and the visitor's input.
func finish(v *visit, err error, notice string, page func(*visit) error) error {
	if err == nil {
		return v.Redirect(v.URL.EscapedPath(), notice)
	}
	v.Complain(err)
	return page(v)
}
