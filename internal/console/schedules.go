package console

import (
	"github.com/orbit-tasks/orbit"
)

// maxSchedules is how many schedules a page lists.
const maxSchedules = 200

type schedulesPage struct {
	Schedules []orbit.ScheduleInfo
	// Next is where the list goes on, if it does.
	Next *orbit.ScheduleInfo
}

// schedules lists by queue and name, from the schedule that the query names.
func (c *Console) schedules(v *visit) error {
	queues, err := c.service.Queues(v.Context(), v.Who.Caller)
	if err != nil {
		return err
	}
	var page schedulesPage
	for _, q := range queues.Queues {
		if q.Name < v.Form.Get("from_queue") {
			continue
		}
		wanted := orbit.Page{}
		if q.Name == v.Form.Get("from_queue") {
			wanted.Cursor = v.Form.Get("from")
		}
		for more := true; more && len(page.Schedules) <= maxSchedules; {
			listed, err := c.service.Schedules(v.Context(), v.Who.Caller, q.Name, wanted)
			if err != nil {
				return err
			}
			page.Schedules = append(page.Schedules, listed.Schedules...)
			wanted.Cursor, more = listed.NextCursor, listed.NextCursor != ""
		}
	}
	if len(page.Schedules) > maxSchedules {
		page.Schedules, page.Next = page.Schedules[:maxSchedules], &page.Schedules[maxSchedules]
	}
	return v.Render("schedules", page)
}

type schedulePage struct {
	*orbit.ScheduleInfo
	*orbit.Preview
	Ticks []orbit.Tick
}

func (c *Console) schedule(v *visit) (err error) {
	ctx, who, queue, name := v.Context(), v.Who.Caller, v.PathValue("queue"), v.PathValue("name")
	var page schedulePage
	if page.ScheduleInfo, err = c.service.Schedule(ctx, who, queue, name); err != nil {
		return err
	}
	if page.Preview, err = c.service.Preview(ctx, who, queue, name, orbit.PreviewQuery{Count: 5}); err != nil {
		return err
	}
	history, err := c.service.Ticks(ctx, who, queue, name)
	if err != nil {
		return err
	}
	page.Ticks = history.Ticks[:min(len(history.Ticks), pageSize)]
	return v.Render("schedule", page)
}

func (c *Console) actOnSchedule(v *visit) error {
	f, ctx, who, queue, name := &form{visit: v}, v.Context(), v.Who.Caller, v.PathValue("queue"), v.PathValue("name")
	switch action := f.text("action"); action {
	case "pause", "resume":
		_, err := c.service.PutSchedule(ctx, who, queue, name, orbit.ScheduleUpdate{Paused: new(action == "pause")})
		return finish(v, err, v.T("Saved."), c.schedule)
	case "run":
		tick, err := c.service.RunNow(ctx, who, queue, name, orbit.RunNow{RequestID: f.text("request_id")})
		notice := v.T("A task was submitted.")
		if err == nil && tick.Skipped != "" {
			notice = termOf(v.Language, tick.Skipped).Text
		}
		return finish(v, err, notice, c.schedule)
	default:
		return f.unknownAction()
	}
}
