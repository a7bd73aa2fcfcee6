package console

import (
	"maps"
	"net/url"
	"strings"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/jsonx"
)

// query is the parameters of a list's URL. They have the names that the API gives them.
type query url.Values

// With returns the query string with one parameter set, or removed if the value is empty, from the first page.
func (q query) With(name string, value string) string {
	values := url.Values(maps.Clone(q))
	values.Del("cursor")
	if values.Del(name); value != "" {
		values.Set(name, value)
	}
	return values.Encode()
}

// pager links to the other pages of a list, if there are any.
type pager struct{ First, Next string }

func newPager(v *visit, nextCursor string) (p pager) {
	link := func(cursor string) string {
		return v.URL.EscapedPath() + "?" + query(v.URL.Query()).With("cursor", cursor)
	}
	if v.Form.Get("cursor") != "" {
		p.First = link("")
	}
	if nextCursor != "" {
		p.Next = link(nextCursor)
	}
	return p
}

// readFilter reads a task filter. An unknown parameter is an error, since ignoring it would widen a bulk action.
func readFilter(v *visit, others ...string) (filter orbit.TaskFilter, err error) {
	f, values := &form{visit: v}, v.URL.Query()
	for _, name := range others {
		values.Del(name)
	}
	for _, name := range []string{"created_after", "created_before"} {
		if t := f.time(name); t != nil {
			values.Set(name, t.Format(time.RFC3339Nano))
		}
	}
	if f.err != nil {
		return filter, f.err
	}
	if err := jsonx.DecodeQuery(values.Encode(), &filter); err != nil {
		return filter, orbit.CodeInvalid.Errorf("%v", err)
	}
	return filter, nil
}

// search turns the search form into a URL that is short enough to share.
func (c *Console) search(v *visit) error {
	kept := url.Values{}
	for name, values := range v.Form {
		for _, value := range values {
			if value = strings.TrimSpace(value); value != "" {
				kept.Add(name, value)
			}
		}
	}
	if kept.Has("id") {
		return v.Redirect(v.Who.Base+"tasks/"+url.PathEscape(kept.Get("id")), "")
	}
	return v.Redirect(strings.TrimSuffix(v.Who.Base+"tasks?"+kept.Encode(), "?"), "")
}

type tab struct {
	State orbit.State
	Link  string
	Count int64
}

type tasksPage struct {
	orbit.TaskPage
	Filter orbit.TaskFilter
	Query  query
	Queues []orbit.QueueInfo
	Tabs   []tab
	// Counted says that the tabs have counts, which are free only while the queue is the sole filter.
	Counted bool
	pager
}

func (c *Console) tasks(v *visit) error {
	queues, err := c.service.Queues(v.Context(), v.Who.Caller)
	if err != nil {
		return err
	}
	page := tasksPage{Query: query(v.URL.Query()), Queues: queues.Queues, Counted: true}
	if page.Filter, err = readFilter(v, "cursor"); err == nil {
		err = c.listTasks(v, &page)
	}
	if err != nil {
		v.Complain(err)
	}
	for name := range page.Query {
		page.Counted = page.Counted && (name == "queue" || name == "state" || name == "cursor")
	}
	for _, state := range append([]orbit.State{""}, orbit.States()...) {
		next := tab{State: state, Link: "tasks?" + page.Query.With("state", string(state))}
		for _, q := range page.Queues {
			for counted, count := range q.Counts {
				if (page.Filter.Queue == "" || page.Filter.Queue == q.Name) && (state == "" || state == counted) {
					next.Count += count
				}
			}
		}
		page.Tabs = append(page.Tabs, next)
	}
	return v.Render("tasks", page)
}

func (c *Console) listTasks(v *visit, page *tasksPage) error {
	cursor := v.Form.Get("cursor")
	listed, err := c.service.Tasks(v.Context(), v.Who.Caller, orbit.TaskQuery{TaskFilter: page.Filter, Limit: pageSize, Cursor: cursor})
	if err != nil {
		return err
	}
	page.TaskPage, page.pager = *listed, newPager(v, listed.NextCursor)
	return nil
}

type reviewPage struct {
	tasksPage
	Causes []orbit.Cause
}

func (c *Console) review(v *visit) (err error) {
	page := reviewPage{Query: query(v.URL.Query())}
	if page.Filter, err = readFilter(v, "cursor"); err != nil {
		return err
	}
	page.Filter.State = orbit.StateNeedsReview
	causes, err := c.service.ReviewCauses(v.Context(), v.Who.Caller, page.Filter)
	if err != nil {
		return err
	}
	page.Causes = causes.Causes[:min(len(causes.Causes), pageSize)]
	if err := c.listTasks(v, &page.tasksPage); err != nil {
		return err
	}
	return v.Render("review", page)
}
