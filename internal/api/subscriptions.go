package api

import (
	"net/http"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/rest"
	"github.com/orbit-tasks/orbit/internal/service"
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

func (a *API) deliveryRoutes() {
	a.JSON(rest.Route{Pattern: "POST " + subscriptionPath + "/receive", Summary: "Receive events", Scope: orbit.ScopeConsume, Grants: true},
		func(c *call, claim orbit.Claim) (*orbit.Deliveries, error) {
			return a.service.Receive(c.Context(), c.Who, c.PathValue("queue"), c.PathValue("name"), claim)
		})
	a.streamRoute(rest.Route{Pattern: "GET " + subscriptionPath + "/consume", Summary: "Consume over a WebSocket", Scope: orbit.ScopeConsume},
		func(c *call, worker string) (*service.Stream[orbit.Delivery, orbit.DeliveryReport], error) {
			return a.service.Consume(c.Context(), c.Who, c.PathValue("queue"), c.PathValue("name"), worker)
		})
	for action, summary := range map[orbit.DeliveryAction]string{
		orbit.DeliveryAck: "Acknowledge deliveries", orbit.DeliveryNack: "Refuse deliveries",
		orbit.DeliveryExtend: "Extend deliveries", orbit.DeliveryRelease: "Hand deliveries back",
	} {
		a.JSON(rest.Route{Pattern: "POST /v1/deliveries/" + string(action), Summary: summary, Scope: orbit.ScopeConsume},
			func(c *call, receipts orbit.Receipts) (*orbit.ReceiptResults, error) {
				return a.service.ReportDeliveries(c.Context(), c.Who, action, receipts)
			})
	}
	a.JSON(rest.Route{Pattern: "GET /v1/deliveries/{id}", Summary: "Read a delivery"},
		func(c *call, _ rest.None) (*orbit.DeliveryInfo, error) {
			return a.service.Delivery(c.Context(), c.Who, c.PathValue("id"))
		})
	a.JSON(rest.Route{Pattern: "GET " + subscriptionPath + "/dead", Summary: "List dead deliveries"},
		func(c *call, page orbit.Page) (*orbit.DeliveryPage, error) {
			return a.service.Dead(c.Context(), c.Who, c.PathValue("queue"), c.PathValue("name"), page)
		})
	for verb, summary := range map[string]string{"redeliver": "Redeliver a dead delivery", "skip": "Skip a dead delivery"} {
		a.JSON(rest.Route{Pattern: "POST /v1/deliveries/{id}/" + verb, Summary: summary, Scope: orbit.ScopeManage},
			func(c *call, _ rest.None) (*orbit.DeliveryInfo, error) {
				return a.service.Revisit(c.Context(), c.Who, c.PathValue("id"), verb == "skip")
			})
	}
}
