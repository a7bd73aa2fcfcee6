package suite_test

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/orbittest"
)

// privateMark is in every name and value of the app "default" that another app must never be shown.
const privateMark = "private-mark"

// describedRoute is an operation of the OpenAPI file, aimed at things that exist in the app "default".
type describedRoute struct {
	pattern, method, path, body string
	public                      bool
	// scopes holds those of which any one is enough. It is empty if any token will do.
	scopes []string
}

// scopesOutsideOpenAPI is the routes that take either of two scopes, or none.
var scopesOutsideOpenAPI = map[string][]string{
	"GET /v1/whoami":                                   nil,
	"GET /v1/deliveries/{id}":                          {"read", "consume"},
	"GET /v1/queues/{queue}/subscriptions":             {"read", "consume"},
	"GET /v1/queues/{queue}/subscriptions/{name}":      {"read", "consume"},
	"GET /v1/queues/{queue}/subscriptions/{name}/dead": {"read", "consume"},
}

// furnish makes one of everything that a route can name, and returns the paths' parameters and the bodies.
func furnish(api rawAPI) (parameters *strings.Replacer, bodies map[string]string) {
	const task = `{"type":"` + privateMark + `","serial_key":"k","payload":"` + privateMark + `"}`
	api.report("complete", api.claim(api.submit(task)), `"key_state":"`+privateMark+`"`, `"result":"`+privateMark+`"`).is(200)
	api.put("/v1/queues/q", `{"lease":"1h"}`).is(200)
	lease := api.claim(api.submit(task))
	api.put("/v1/queues/q/subscriptions/n", `{"lease":"1h","types":[%q]}`, privateMark).is(200)
	delivery := api.post("/v1/queues/q/subscriptions/n/receive", "").is(200).at("deliveries.0")
	api.put("/v1/queues/q/schedules/n", `{"every":"24h","task":%s}`, task).is(200)
	api.put("/v1/queues/q/groups/n", `{"max_running":7}`).is(200)
	api.withCredential("default", "n", `"scopes":["read"]`)
	return strings.NewReplacer(
		"/tasks/{id}", "/tasks/"+lease.text("task.id"), "/deliveries/{id}", "/deliveries/"+delivery.text("delivery_id"),
		"{queue}/key-states", "q/key-states", "{queue}/key-state", "q/key-state?key=k", "{queue}", "q", "{app}", "default", "{name}", "n",
	), map[string]string{
		`^POST /v1/leases/`:         `{"receipt":` + lease.at("receipt").json + `}`,
		`^POST /v1/deliveries/\w+$`: `{"receipts":[` + delivery.at("receipt").json + `]}`,
		`^POST /v1/tasks/bulk$`:     `{"action":"cancel","tasks":[{"id":` + lease.at("task.id").json + `}]}`,
		`/resolve$`:                 `{"outcome":"failed"}`,
		`^POST .*/credentials$`:     `{"name":"more","scopes":["read"]}`,
		`^POST .*/tasks$`:           `{"type":"t"}`,
		`^POST .*/tasks/batch$`:     `{"tasks":[{"type":"t"}]}`,
		`^PUT /v1/queues/\{queue\}(/subscriptions/\{name\})?$`: `{"paused":true}`,
	}
}

func describedRoutes(api rawAPI) (routes []describedRoute) {
	parameters, bodies := furnish(api)
	type operation struct{ Security []map[string][]string }
	paths := decodeAt[map[string]map[string]operation](api.get("/openapi.json").is(200), "paths")
	for _, path := range slices.Sorted(maps.Keys(paths)) {
		for method, op := range paths[path] {
			route := describedRoute{method: strings.ToUpper(method), path: parameters.Replace(path), public: op.Security == nil}
			if route.pattern = route.method + " " + path; !route.public {
				route.scopes = op.Security[0]["token"]
			}
			if scopes, listed := scopesOutsideOpenAPI[route.pattern]; listed {
				route.scopes = scopes
			} else if !route.public && len(route.scopes) == 0 || strings.Contains(route.path, "{") {
				api.t.Fatalf("%s names no scope, or has a parameter that this test does not know", route.pattern)
			}
			for pattern, body := range bodies {
				if regexp.MustCompile(pattern).MatchString(route.pattern) {
					route.body = body
				}
			}
			routes = append(routes, route)
		}
	}
	expect(api.t, "there being over 50 routes", len(routes) > 50, true)
	return routes
}

// stateOfDefault is all that the walks must leave as it was.
func stateOfDefault(api rawAPI) (state string) {
	for _, path := range []string{"/v1/tasks", "/v1/queues", "/v1/queues/q/key-states", "/v1/queues/q/schedules", "/v1/queues/q/groups/n", "/v1/audit"} {
		state += api.get(path).is(200).json + "\n"
	}
	return state + api.get("/v1/queues/q/subscriptions/n").has("leased", "1", "acked", "0", "paused", "false").at("pending").json
}

func TestEveryRouteRefusesAMissingOrUnknownToken(t *testing.T) {
	t.Parallel()
	api := overHTTP(t, orbittest.Start(t))
	routes, stranger := describedRoutes(api), api
	before := stateOfDefault(api)
	for _, stranger.token = range []string{"", "orb_UNKNOWNUNKNOWNUNKNOWNUNKNO"} {
		var public []string
		for _, route := range routes {
			if reply := stranger.call(route.method, route.path, route.body); route.public {
				public = append(public, reply.is(200).request[:len(route.pattern)])
			} else {
				reply.refused(401, "unauthenticated")
			}
		}
		expect(t, "the public routes", strings.Join(public, ", "), "GET /healthz, GET /openapi.json, GET /readyz")
	}
	expect(t, "the state", stateOfDefault(api), before)
}

func TestEveryRouteRefusesAllScopesButItsOwn(t *testing.T) {
	t.Parallel()
	api := overHTTP(t, orbittest.Start(t))
	routes, lacking := describedRoutes(api), map[string]rawAPI{}
	routes = slices.DeleteFunc(routes, func(route describedRoute) bool { return len(route.scopes) == 0 })
	for _, route := range routes {
		if name := strings.Join(route.scopes, "-"); lacking[name].token == "" {
			others := slices.DeleteFunc(orbit.Scopes(), func(scope orbit.Scope) bool { return slices.Contains(route.scopes, string(scope)) })
			lacking[name] = api.withCredential("default", "no-"+name, `"scopes":`+string(must(json.Marshal(others))(t)))
		}
	}
	before := stateOfDefault(api)
	for _, route := range routes {
		lacking[strings.Join(route.scopes, "-")].call(route.method, route.path, route.body).refused(403, "forbidden", "scope")
	}
	expect(t, "the state", stateOfDefault(api), before)
}

func TestNoRouteShowsOrChangesWhatIsOutOfReach(t *testing.T) {
	const all = `"scopes":["submit","read","work","consume","manage"]`
	overHTTPOnEveryDatabase(t, func(t *testing.T, api rawAPI) {
		routes := describedRoutes(api)
		api.put("/v1/apps/shop", "{}").is(200)
		shop, elsewhere := api.withCredential("shop", "all", all), api.withCredential("default", "elsewhere", all+`,"queues":["other"]`)
		insisting := shop
		insisting.app = "default"
		before := stateOfDefault(api)
		for _, route := range slices.DeleteFunc(routes, func(route describedRoute) bool { return route.public }) {
			insisting.call(route.method, route.path, route.body).refused(403, "forbidden", "Orbit-App")
			theirs, limited := shop.call(route.method, route.path, route.body), elsewhere.call(route.method, route.path, route.body)
			for _, reply := range []rawReply{theirs, limited} {
				if strings.Contains(reply.json, privateMark) || reply.status >= 500 {
					reply.failf("it shows what is out of reach, or fails")
				}
			}
			switch {
			case strings.Contains(route.pattern, "{queue}"):
				// The other app is served a queue of its own by that name.
				limited.refused(403, "forbidden", `"q"`)
			case strings.Contains(route.pattern, "{id}"), strings.Contains(route.pattern, "/leases/"):
				theirs.refused(404, "not_found")
				limited.refused(403, "forbidden", `"q"`)
			case strings.Contains(route.pattern, "{app}"), route.path == "/v1/backup", route.path == "/v1/doctor":
				theirs.refused(403, "forbidden", "admin token")
			case strings.Contains(route.pattern, "/deliveries/"), route.path == "/v1/tasks/bulk":
				theirs.is(200).has("results.0.error.code", `"not_found"`)
				limited.is(200).has("results.0.error.code", `"forbidden"`)
			default:
				if strings.Contains(theirs.is(200).json, `"default"`) {
					theirs.failf("it names the other app")
				}
			}
		}
		expect(t, "the state", stateOfDefault(api), before)
	})
}
