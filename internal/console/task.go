package console

import (
	"errors"
	"net/url"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/jsonx"
	"github.com/orbit-tasks/orbit/internal/queue"
)

// maxDependencies bounds how many of a task's dependencies its page looks up.
const maxDependencies = 20

type taskPage struct {
	*orbit.Task
	Settings orbit.QueueSettings
	History  []orbit.HistoryEntry
	// Blocker is the task of BlockedBy, and Dependencies the first few of After.
	Blocker          *orbit.Task
	Dependencies     []*orbit.Task
	MoreDependencies int
	Workers          int
	GroupLimits      *orbit.GroupInfo
	KeyState         *orbit.KeyState
	Fraction         *fraction
	Sent             url.Values
}

// fraction is progress of a shape that can be drawn as a bar.
type fraction struct {
	Done  float64 `json:"done"`
	Total float64 `json:"total"`
}

func fractionOf(progress []byte) *fraction {
	var f fraction
	if jsonx.Decode(progress, &f) != nil || f.Total <= 0 {
		return nil
	}
	return &f
}

func (c *Console) task(v *visit) error {
	ctx, who := v.Context(), v.Who.Caller
	task, err := c.service.Task(ctx, who, v.PathValue("id"), 0)
	if err != nil {
		return err
	}
	history, err := c.service.History(ctx, who, task.ID)
	if err != nil {
		return err
	}
	info, err := c.service.Queue(ctx, who, task.Queue)
	if err != nil {
		return err
	}
	page := taskPage{Task: task, Settings: info.QueueSettings, History: history.Entries, Fraction: fractionOf(task.Progress), Sent: v.PostForm}
	if err := c.addSurroundings(v, &page); err != nil {
		return err
	}
	return v.Render("task", page)
}

// addSurroundings looks up what a task waits for or builds on.
func (c *Console) addSurroundings(v *visit, page *taskPage) (err error) {
	if page.BlockedBy != "" {
		if page.Blocker, err = c.relatedTask(v, page.BlockedBy); err != nil {
			return err
		}
	}
	page.MoreDependencies = max(len(page.After)-maxDependencies, 0)
	for _, id := range page.After[:len(page.After)-page.MoreDependencies] {
		dependency, err := c.relatedTask(v, id)
		if err != nil {
			return err
		}
		page.Dependencies = append(page.Dependencies, dependency)
	}
	if page.WaitingFor == orbit.WaitingForWorker {
		connected, err := c.service.Attendance(v.Context(), v.Who.Caller, page.Queue)
		page.Workers = connected.Workers(page.Queue)
		return err
	}
	if page.WaitingFor == orbit.WaitingForLimit && page.Group != "" {
		page.GroupLimits, err = c.service.Group(v.Context(), v.Who.Caller, page.Queue, page.Group)
	}
	if page.State == orbit.StateNeedsReview && page.SerialKey != "" {
		if page.KeyState, err = c.service.KeyState(v.Context(), v.Who.Caller, page.Queue, page.SerialKey); errors.Is(err, orbit.ErrNotFound) {
			return nil
		}
	}
	return err
}

// relatedTask returns a task with nothing but its id if retention has deleted it.
func (c *Console) relatedTask(v *visit, id string) (*orbit.Task, error) {
	task, err := c.service.Task(v.Context(), v.Who.Caller, id, 0)
	if errors.Is(err, orbit.ErrNotFound) {
		return &orbit.Task{ID: id}, nil
	}
	return task, err
}

func (c *Console) actOnTask(v *visit) error {
	f := &form{visit: v}
	given := orbit.Resolution{
		Outcome: orbit.Outcome(f.text("outcome")),
		Reason:  f.text("reason"), Version: orZero(f.whole[int64]("version")), RequestID: f.text("request_id"),
	}
	if given.Outcome == orbit.OutcomeSucceeded {
		given.Success = orbit.Success{Result: f.json("result"), KeyState: f.json("key_state")}
	}
	if given.Version == 0 {
		f.refuse("version", v.T("the version that the page showed"))
	}
	verb := orbit.Verb(f.text("action"))
	if eligible[verb] == nil {
		return f.unknownAction()
	}
	notice := ""
	if f.err == nil {
		var task *orbit.Task
		if task, f.err = c.service.Act(v.Context(), v.Who.Caller, queue.Kind(verb), v.PathValue("id"), given); f.err == nil {
			notice = v.T("Done. The task's state is now: %s.", termOf(v.Language, string(task.State)).Text)
		}
	}
	return finish(v, f.err, notice, c.task)
}
