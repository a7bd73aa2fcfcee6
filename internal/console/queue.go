package console

import (
	"net/url"

	"github.com/orbit-tasks/orbit"
)

type queuePage struct {
	*orbit.QueueInfo
	Trend trend
	Sent  url.Values
}

func (c *Console) queue(v *visit) error {
	info, err := c.service.Queue(v.Context(), v.Who.Caller, v.PathValue("queue"))
	if err != nil {
		return err
	}
	return v.Render("queue", queuePage{QueueInfo: info, Trend: c.trend(v, []orbit.QueueInfo{*info}), Sent: v.PostForm})
}

func (c *Console) configureQueue(v *visit) error {
	f := &form{visit: v}
	update := orbit.QueueUpdate{
		Paused:          f.flag("paused"),
		MaxRunning:      changed(f, whole[int](f, "max_running"), "max_running"),
		Rate:            changed(f, f.rate("rate"), "rate", "rate_per"),
		GroupMaxRunning: changed(f, whole[int](f, "group_max_running"), "group_max_running"),
		GroupRate:       changed(f, f.rate("group_rate"), "group_rate", "group_rate_per"),
	}
	if f.err == nil {
		_, f.err = c.service.Configure(v.Context(), v.Who.Caller, v.PathValue("queue"), update)
	}
	return finish(v, f.err, v.T("Saved."), c.queue)
}
