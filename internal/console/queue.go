package console

import (
	"net/url"

	"github.com/orbit-tasks/orbit"
)

type queuePage struct {
	*orbit.QueueInfo
	Concerns      []concern
	Trend         trend
	Workers       int
	Subscriptions []orbit.SubscriptionInfo
	Sent          url.Values
}

func (c *Console) queue(v *visit) error {
	info, err := c.service.Queue(v.Context(), v.Who.Caller, v.PathValue("queue"))
	if err != nil {
		return err
	}
	connected, err := c.service.Attendance(v.Context(), v.Who.Caller, info.Name)
	if err != nil {
		return err
	}
	list, err := c.service.Subscriptions(v.Context(), v.Who.Caller, info.Name)
	if err != nil {
		return err
	}
	found := c.queueConcerns(v, info, connected.Workers(info.Name))
	for i := range found {
		if found[i].Link == "queues/"+info.Name {
			found[i].Link = ""
		}
	}
	for i := range list.Subscriptions {
		found = append(found, subscriptionConcerns(v, &list.Subscriptions[i], connected)...)
	}
	return v.Render("queue", queuePage{
		QueueInfo: info, Concerns: gravestFirst(v, found), Trend: c.trend(v, []orbit.QueueInfo{*info}),
		Workers: connected.Workers(info.Name), Subscriptions: list.Subscriptions, Sent: v.PostForm,
	})
}

func (c *Console) configureQueue(v *visit) error {
	f := &form{visit: v}
	update := orbit.QueueUpdate{
		Paused:          f.flag("paused"),
		MaxRunning:      f.changed(f.whole[int]("max_running"), "max_running"),
		Rate:            f.changed(f.rate("rate"), "rate", "rate_per"),
		GroupMaxRunning: f.changed(f.whole[int]("group_max_running"), "group_max_running"),
		GroupRate:       f.changed(f.rate("group_rate"), "group_rate", "group_rate_per"),
	}
	if f.err == nil {
		_, f.err = c.service.Configure(v.Context(), v.Who.Caller, v.PathValue("queue"), update)
	}
	return finish(v, f.err, v.T("Saved."), c.queue)
}
