package console

import (
	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/service"
)

type subscriptionsPage struct {
	Subscriptions []orbit.SubscriptionInfo
	Connected     service.Attendance
}

func (c *Console) subscriptions(v *visit) error {
	all, err := c.service.AllSubscriptions(v.Context(), v.Who.Caller)
	if err != nil {
		return err
	}
	connected, err := c.service.Attendance(v.Context(), v.Who.Caller, "")
	if err != nil {
		return err
	}
	return v.Render("subscriptions", subscriptionsPage{all, connected})
}

type subscriptionPage struct {
	*orbit.SubscriptionInfo
	*orbit.DeliveryPage
	Connected service.Attendance
}

func (c *Console) subscription(v *visit) (err error) {
	ctx, who, queue, name := v.Context(), v.Who.Caller, v.PathValue("queue"), v.PathValue("name")
	var page subscriptionPage
	if page.SubscriptionInfo, err = c.service.Subscription(ctx, who, queue, name); err != nil {
		return err
	}
	if page.DeliveryPage, err = c.service.Dead(ctx, who, queue, name, orbit.Page{Limit: pageSize, Cursor: v.Form.Get("cursor")}); err != nil {
		return err
	}
	if page.Connected, err = c.service.Attendance(ctx, who, queue); err != nil {
		return err
	}
	return v.Render("subscription", page)
}

func (c *Console) actOnSubscription(v *visit) error {
	f, ctx, who, queue, name := &form{visit: v}, v.Context(), v.Who.Caller, v.PathValue("queue"), v.PathValue("name")
	switch action := f.text("action"); action {
	case "pause", "resume":
		_, err := c.service.PauseSubscription(ctx, who, queue, name, action == "pause")
		return finish(v, err, v.T("Saved."), c.subscription)
	case "replay":
		from := f.time("from")
		if from == nil {
			f.refuse("from", v.T("a time, like 2030-01-31T09:00:00Z"))
		}
		if f.err == nil {
			_, f.err = c.service.Replay(ctx, who, queue, name, *from)
		}
		return finish(v, f.err, v.T("The events will be delivered again."), c.subscription)
	case "redeliver":
		ids := v.PostForm["delivery"]
		return finish(v, c.revisit(v, ids, false), v.T("%d delivery will be tried again.|%d deliveries will be tried again.", len(ids)), c.subscription)
	case "skip":
		return finish(v, c.revisit(v, v.PostForm["delivery"], true), v.T("The delivery was skipped."), c.subscription)
	default:
		return f.unknownAction()
	}
}

func (c *Console) revisit(v *visit, ids []string, skip bool) error {
	for _, id := range ids {
		if _, err := c.service.Revisit(v.Context(), v.Who.Caller, id, skip); err != nil {
			return err
		}
	}
	return nil
}
