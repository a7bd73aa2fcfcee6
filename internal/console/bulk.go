package console

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/orbit-tasks/orbit"
)

// The page that confirms a bulk action carries the id and version of each task that it counted.
// So the action reaches exactly those, and none that has changed or begun to match since.

const (
	maxBulk    = 10_000
	bulkSample = 10
)

// eligible is the states for which the console offers each action. Unlike the API, it retries a task in
// review only by resolving it.
var eligible = map[orbit.Verb][]orbit.State{
	orbit.VerbCancel:  {orbit.StatePending, orbit.StateRunning},
	orbit.VerbRetry:   {orbit.StateFailed, orbit.StateCancelled},
	orbit.VerbResolve: {orbit.StateNeedsReview},
}

type target struct {
	id      string
	version int64
	created time.Time
}

type confirmPage struct {
	Action  orbit.Verb
	Filter  query
	ByState map[orbit.State]int64
	Sample  []orbit.Task
	// Capped says that more than maxBulk tasks match.
	Capped  bool
	Back    string
	targets []target
}

func (p *confirmPage) add(task *orbit.Task) {
	if !slices.Contains(eligible[p.Action], task.State) {
		return
	}
	if p.Capped = len(p.targets) == maxBulk; p.Capped {
		return
	}
	p.ByState[task.State]++
	if p.targets = append(p.targets, target{task.ID, task.Version, task.CreatedAt}); len(p.Sample) < bulkSample {
		p.Sample = append(p.Sample, *task)
	}
}

// Count is how many tasks the action is for.
func (p *confirmPage) Count() int { return len(p.targets) }

// Targets lists them as id@version, in the order to act in.
func (p *confirmPage) Targets() string {
	// Oldest first, retried tasks rejoin their keys' lines in order and parents come before their
	// dependants. Newest first, a cancel does not let the next task in a line start.
	slices.SortFunc(p.targets, func(a, b target) int { return a.created.Compare(b.created) })
	if p.Action == orbit.VerbCancel {
		slices.Reverse(p.targets)
	}
	var list strings.Builder
	for _, t := range p.targets {
		fmt.Fprintf(&list, "%s@%d ", t.id, t.version)
	}
	return list.String()
}

func (c *Console) confirmBulk(v *visit) error {
	page := &confirmPage{Action: orbit.Verb(v.Form.Get("action")), Filter: query(v.URL.Query()), ByState: map[orbit.State]int64{}}
	if eligible[page.Action] == nil {
		return (&form{visit: v}).unknownAction()
	}
	filter, err := readFilter(v, "action", "id")
	if err = cmp.Or(v.Who.Holds(orbit.ScopeManage), err); err != nil {
		return err
	}
	delete(page.Filter, "action")
	delete(page.Filter, "id")
	ticked := v.Form["id"]
	switch {
	case page.Action != orbit.VerbResolve:
		page.Back = "tasks?" + page.Filter.With("cursor", "")
	case len(ticked) > 0:
		page.Back = "review?" + page.Filter.With("cursor", "")
	default:
		page.Back = "review" // Nothing will be left under the filter.
	}
	if len(ticked) > 0 {
		err = c.addTicked(v, page, ticked)
	} else {
		err = c.addMatching(v, page, filter)
	}
	if err != nil {
		return err
	}
	return v.Render("confirm", page)
}

func (c *Console) addTicked(v *visit, page *confirmPage, ids []string) error {
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		task, err := c.relatedTask(v, id)
		if err != nil {
			return err
		}
		page.add(task)
	}
	return nil
}

func (c *Console) addMatching(v *visit, page *confirmPage, filter orbit.TaskFilter) error {
	for _, state := range eligible[page.Action] {
		next := orbit.TaskQuery{TaskFilter: filter, Limit: orbit.MaxBatchItems}
		next.State = state
		for more := filter.State == "" || filter.State == state; more && !page.Capped; {
			listed, err := c.service.Tasks(v.Context(), v.Who.Caller, next)
			if err != nil {
				return err
			}
			for i := range listed.Tasks {
				page.add(&listed.Tasks[i])
			}
			next.Cursor, more = listed.NextCursor, listed.NextCursor != ""
		}
	}
	return nil
}

type bulkPage struct {
	Done, Left int64
	// Refused is the first few of the tasks that were left as they were.
	Refused []orbit.BulkResult
	Back    string
}

func (c *Console) bulk(v *visit) error {
	f := &form{visit: v}
	var items []orbit.BulkItem
	for word := range strings.FieldsSeq(f.text("tasks")) {
		id, text, _ := strings.Cut(word, "@")
		version, err := strconv.ParseInt(text, 10, 64)
		if items = append(items, orbit.BulkItem{ID: id, Version: version}); err != nil || version == 0 || len(items) > maxBulk {
			f.refuse("tasks", v.T("the list that the page counted"))
			return f.err
		}
	}
	page := bulkPage{Back: v.Who.Base + strings.TrimLeft(f.text("back"), `/\`)}
	for chunk := range slices.Chunk(items, orbit.MaxBatchItems) {
		acted, err := c.service.Bulk(v.Context(), v.Who.Caller, orbit.BulkRequest{
			Action: orbit.Verb(f.text("action")), Tasks: chunk,
			Outcome: orbit.Outcome(f.text("outcome")), Reason: f.text("reason"), RequestID: f.text("request_id"),
		})
		if err != nil && page.Done > 0 {
			return orbit.CodeOutcomeUnknown.Errorf("%s", v.T("The action stopped after %d tasks. Reload the page to carry on; no task is acted on twice.", page.Done))
		}
		if err != nil {
			return err
		}
		page.Done += acted.Count
		for _, result := range acted.Results {
			if result.Error != nil && len(page.Refused) < pageSize {
				page.Refused = append(page.Refused, result)
			}
		}
	}
	if page.Left = int64(len(items)) - page.Done; page.Left == 0 {
		return v.Redirect(page.Back, v.T("Done for %d task.|Done for %d tasks.", page.Done))
	}
	return v.Render("refused", page)
}
