package api

import (
	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/rest"
	"github.com/orbit-tasks/orbit/internal/service"
)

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
