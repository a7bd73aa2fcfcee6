package console

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/orbit-tasks/orbit"
)

const (
	shortWindow = 15 * time.Minute
	// chartSteps is the same for large and small charts, so that the queues' figures add up to the totals.
	chartSteps = 60
	// maxQueueRows bounds the overview's table. A search by name finds the rest.
	maxQueueRows = 100
)

// trend is the large charts of a page.
type trend struct {
	Path   string
	Hour   bool
	Charts []chart
}

func window(v *visit) time.Duration {
	if v.Form.Get("window") == "1h" {
		return historySpan
	}
	return shortWindow
}

func (c *Console) trend(v *visit, queues []orbit.QueueInfo) trend {
	charts := drawCharts(v.Language, c.history.read(v.Who.App, queues, time.Now(), window(v), chartSteps), 2)
	return trend{v.URL.EscapedPath(), window(v) == historySpan, charts}
}

type queueRow struct {
	orbit.QueueInfo
	Workers int
	Sparks  []chart
}

type overviewPage struct {
	Concerns []concern
	Trend    trend
	Queues   []queueRow
	// Total counts all queues, and Name is what their table is narrowed by.
	Total int
	Name  string
}

func (c *Console) overview(v *visit) error {
	list, err := c.service.Queues(v.Context(), v.Who.Caller)
	if err != nil {
		return err
	}
	page := overviewPage{Trend: c.trend(v, list.Queues), Total: len(list.Queues), Name: strings.TrimSpace(v.Form.Get("name"))}
	connected, err := c.service.Attendance(v.Context(), v.Who.Caller, "")
	if err != nil {
		return err
	}
	if page.Concerns, err = c.concerns(v, list.Queues, connected); err != nil {
		return err
	}
	shown := slices.DeleteFunc(list.Queues, func(q orbit.QueueInfo) bool {
		return !strings.Contains(strings.ToLower(q.Name), strings.ToLower(page.Name))
	})
	if len(shown) > maxQueueRows {
		slices.SortStableFunc(shown, func(a, b orbit.QueueInfo) int {
			return cmp.Compare(b.Counts[orbit.StatePending], a.Counts[orbit.StatePending])
		})
		shown = shown[:maxQueueRows]
	}
	for i, q := range shown {
		readings := c.history.read(v.Who.App, shown[i:i+1], time.Now(), window(v), chartSteps)
		page.Queues = append(page.Queues, queueRow{q, connected.Workers(q.Name), drawCharts(v.Language, readings, 1)})
	}
	return v.Render("overview", page)
}
