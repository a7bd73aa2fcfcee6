package api

import (
	"net/http"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/rest"
)

const subscriptionPath = "/v1/queues/{queue}/subscriptions/{name}"

// Routes with no scope here take either read or consume.
func (a *API) subscriptionRoutes() {
	manage := func(pattern, summary string) rest.Route {
		return rest.Route{Pattern: pattern, Summary: summary, Scope: orbit.ScopeManage}
	}
	a.JSON(rest.Route{Pattern: "GET /v1/queues/{queue}/events", Summary: "Read or wait for events", Scope: orbit.ScopeRead},
		func(c *call, query orbit.EventQuery) (*orbit.EventPage, error) {
			return a.service.Events(c.Context(), c.Who, c.PathValue("queue"), query)
		})
	a.JSON(rest.Route{Pattern: "GET /v1/queues/{queue}/subscriptions", Summary: "List subscriptions"},
		func(c *call, _ rest.None) (*orbit.SubscriptionList, error) {
			return a.service.Subscriptions(c.Context(), c.Who, c.PathValue("queue"))
		})
	a.JSON(rest.Route{Pattern: "GET " + subscriptionPath, Summary: "Read a subscription"},
		func(c *call, _ rest.None) (*orbit.SubscriptionInfo, error) {
			return a.service.Subscription(c.Context(), c.Who, c.PathValue("queue"), c.PathValue("name"))
		})
	a.JSON(manage("PUT "+subscriptionPath, "Make or change a subscription"),
		func(c *call, update orbit.SubscriptionUpdate) (*orbit.SubscriptionInfo, error) {
			return a.service.PutSubscription(c.Context(), c.Who, c.PathValue("queue"), c.PathValue("name"), update)
		})
	for verb, summary := range map[string]string{"pause": "Pause a subscription", "resume": "Resume a subscription"} {
		a.JSON(manage("POST "+subscriptionPath+"/"+verb, summary),
			func(c *call, _ rest.None) (*orbit.SubscriptionInfo, error) {
				return a.service.PauseSubscription(c.Context(), c.Who, c.PathValue("queue"), c.PathValue("name"), verb == "pause")
			})
	}
	a.JSON(manage("POST "+subscriptionPath+"/replay", "Replay events"),
		func(c *call, replay orbit.Replay) (*orbit.SubscriptionInfo, error) {
			return a.service.Replay(c.Context(), c.Who, c.PathValue("queue"), c.PathValue("name"), replay.From)
		})
	a.JSON(manage("POST "+subscriptionPath+"/rotate-secret", "Rotate a webhook secret"),
		func(c *call, rotation orbit.Rotation) (*orbit.SubscriptionInfo, error) {
			return a.service.RotateSecret(c.Context(), c.Who, c.PathValue("queue"), c.PathValue("name"), rotation)
		})
	a.JSON(rest.Route{Pattern: "DELETE " + subscriptionPath, Summary: "Delete a subscription", Scope: orbit.ScopeManage, Status: http.StatusNoContent},
		func(c *call, _ rest.None) (rest.None, error) {
			return rest.None{}, a.service.DeleteSubscription(c.Context(), c.Who, c.PathValue("queue"), c.PathValue("name"))
		})
}
