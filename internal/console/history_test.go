package console

import (
	"testing"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/web"
)

// steady is a queue that, each second, is given 3 tasks and finishes 2 after a wait of 5 s.
func steady(name string, seconds int64) orbit.QueueInfo {
	return orbit.QueueInfo{Name: name, Counts: map[orbit.State]int64{orbit.StatePending: seconds}, Totals: orbit.Totals{
		Submitted: 3 * seconds, Succeeded: 2 * seconds, FirstStarts: 2 * seconds, WaitedMicros: 2 * seconds * 5e6, FailedAttempts: seconds / 10,
	}}
}

func TestChartsOfTwoHours(t *testing.T) {
	var h history
	start := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for seconds := int64(0); seconds < 7200; seconds += 10 {
		if seconds > 6800 && seconds < 7000 {
			continue // The database is away.
		}
		busy, idle := figuresOf(new(steady("", seconds))), figuresOf(new(steady("", 100)))
		h.add(start.Add(time.Duration(seconds)*time.Second), map[queueKey]figures{{"shop", "a"}: busy, {"shop", "b"}: busy, {"shop", "idle"}: idle, {"other", "a"}: idle})
	}
	if busy, idle := len(h.changes[queueKey{"shop", "a"}]), len(h.changes[queueKey{"shop", "idle"}]); busy > 361 || idle != 1 {
		t.Errorf("%d readings are kept of a busy queue and %d of an idle one", busy, idle)
	}
	now, queues := start.Add(2*time.Hour), []orbit.QueueInfo{steady("a", 7200), steady("b", 7200), steady("idle", 100)}
	for _, window := range []time.Duration{shortWindow, historySpan} {
		readings := h.read("shop", queues, now, window, chartSteps)
		if covered := now.Sub(readings[0].at); len(readings) > chartSteps+2 || covered > window || covered < window-time.Minute {
			t.Errorf("%d readings cover %v of %v", len(readings), covered, window)
		}
		for i := 1; i < len(readings); i++ {
			if rate := amount(chartKinds[0].measures[0].value(readings[i-1], readings[i])); rate != "240" {
				t.Errorf("%s tasks a minute at %v", rate, readings[i].at)
			}
		}
		var latest [8]string
		for i, drawn := range drawCharts(&web.Language{}, readings, 2) {
			latest[2*i], latest[2*i+1] = drawn.Lines[0].Latest, drawn.Lines[1].Latest
		}
		if want := [8]string{"240", "360", "14,500", "0", "0 s", "5 s", "12", "0"}; latest != want {
			t.Errorf("the latest values are %q, want %q", latest, want)
		}
	}
}
