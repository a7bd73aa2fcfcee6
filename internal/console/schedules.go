package console

import (
	"github.com/orbit-tasks/orbit"
)

// maxTicks is how many of a schedule's latest runs its page shows.
const maxTicks = 20

// madeTasks is the tasks that schedules made, by id.
type madeTasks map[string]*orbit.Task

func (c *Console) addMade(v *visit, made madeTasks, id string) (err error) {
	if id != "" {
		made[id], err = c.relatedTask(v, id)
	}
	return err
}

type schedulesPage struct {
	Schedules []orbit.ScheduleInfo
	Made      madeTasks
	// Next is where the list goes on, if it does.
	Next *orbit.ScheduleInfo
}

// schedules lists by queue and name, from the schedule that the query names.
func (c *Console) schedules(v *visit) error {
	queues, err := c.service.Queues(v.Context(), v.Who.Caller)
	if err != nil {
		return err
	}
	page := schedulesPage{Made: madeTasks{}}
	for _, q := range queues.Queues {
		if q.Name < v.Form.Get("from_queue") {
			continue
		}
		wanted := orbit.Page{}
		if q.Name == v.Form.Get("from_queue") {
			wanted.Cursor = v.Form.Get("from")
		}
		for more := true; more && len(page.Schedules) <= pageSize; {
			listed, err := c.service.Schedules(v.Context(), v.Who.Caller, q.Name, wanted)
			if err != nil {
				return err
			}
			page.Schedules = append(page.Schedules, listed.Schedules...)
			wanted.Cursor, more = listed.NextCursor, listed.NextCursor != ""
		}
	}
	if len(page.Schedules) > pageSize {
		page.Schedules, page.Next = page.Schedules[:pageSize], &page.Schedules[pageSize]
	}
	for _, schedule := range page.Schedules {
		if err := c.addMade(v, page.Made, schedule.LastTaskID); err != nil {
			return err
		}
	}
	return v.Render("schedules", page)
}

type schedulePage struct {
	*orbit.ScheduleInfo
	*orbit.Preview
	Ticks []orbit.Tick
	Made  madeTasks
}

func (c *Console) schedule(v *visit) (err error) {
	ctx, who, queue, name := v.Context(), v.Who.Caller, v.PathValue("queue"), v.PathValue("name")
	page := schedulePage{Made: madeTasks{}}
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
	page.Ticks = history.Ticks[:min(len(history.Ticks), maxTicks)]
	for _, tick := range page.Ticks {
		if err := c.addMade(v, page.Made, tick.TaskID); err != nil {
			return err
		}
	}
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
