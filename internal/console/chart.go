package console

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/orbit-tasks/orbit/internal/web"
)

// A chart is drawn in a box of 100 by 100 units, which the page stretches.
const chartSize = 100

// measure is one line of a chart: its value over the step between two readings.
type measure struct {
	name  web.Phrase
	tone  string
	value func(before, after reading) float64
}

func perMinute(total func(reading) int64) func(before, after reading) float64 {
	return func(before, after reading) float64 {
		return float64(max(total(after)-total(before), 0)) / max(after.at.Sub(before.at), time.Second).Minutes()
	}
}

func meanWait(before, after reading) float64 {
	if after.firstStarts <= before.firstStarts {
		return 0
	}
	return float64(after.waitedMicros-before.waitedMicros) / float64(after.firstStarts-before.firstStarts) / 1e6
}

func oldestWait(_, after reading) float64 {
	if after.readySince == 0 {
		return 0
	}
	return max(after.at.Sub(time.UnixMicro(after.readySince)).Seconds(), 0)
}

var chartKinds = []struct {
	title    web.Phrase
	seconds  bool
	measures [2]measure
}{
	{web.Phrase("Throughput per minute"), false, [2]measure{
		{web.Phrase("Succeeded"), "good", perMinute(func(r reading) int64 { return r.succeeded })},
		{web.Phrase("Submitted"), "quiet", perMinute(func(r reading) int64 { return r.submitted })},
	}},
	{web.Phrase("Backlog"), false, [2]measure{
		{web.Phrase("Pending"), "busy", func(_, r reading) float64 { return float64(r.pending) }},
		{web.Phrase("Running"), "quiet", func(_, r reading) float64 { return float64(r.running) }},
	}},
	{web.Phrase("Waiting time"), true, [2]measure{
		{web.Phrase("Next in line"), "warn", oldestWait},
		{web.Phrase("Mean"), "quiet", meanWait},
	}},
	{web.Phrase("Failures per minute"), false, [2]measure{
		{web.Phrase("Attempts"), "bad", perMinute(func(r reading) int64 { return r.failedAttempts })},
		{web.Phrase("Tasks"), "quiet", perMinute(func(r reading) int64 { return r.failed })},
	}},
}

type chart struct {
	Title web.Phrase
	// Top labels the upper edge, and From the left one.
	Top, From string
	// Flat says that every value is zero.
	Flat  bool
	Lines []line
	Steps []step
}

type line struct {
	Name         web.Phrase
	Tone, Latest string
	Points       string
}

// step is a strip of a chart that tells its values when pointed at.
type step struct{ X, Width, Values string }

// drawCharts draws every kind of chart with its first few measures.
func drawCharts(l *web.Language, readings []reading, measures int) []chart {
	if len(readings) == 1 {
		readings = append(readings, readings[0])
	}
	first, length := readings[0].at, max(readings[len(readings)-1].at.Sub(readings[0].at), 1)
	x := func(i int) float64 { return chartSize * float64(readings[i].at.Sub(first)) / float64(length) }
	var charts []chart
	for _, kind := range chartKinds {
		show := amount
		if kind.seconds {
			show = func(seconds float64) string { return l.Span(time.Duration(seconds * float64(time.Second))) }
		}
		value := func(m measure, i int) float64 { return m.value(readings[max(i, 1)-1], readings[max(i, 1)]) }
		highest, steps := 0.0, make([]step, len(readings)-1)
		for i := range steps {
			values := readings[i+1].at.UTC().Format(time.TimeOnly) + " UTC"
			for _, m := range kind.measures[:measures] {
				highest = max(highest, value(m, i+1))
				values += "\n" + l.T(m.name) + " " + show(value(m, i+1))
			}
			steps[i] = step{fmt.Sprintf("%.2f", x(i)), fmt.Sprintf("%.2f", x(i+1)-x(i)), values}
		}
		top := roundUp(highest, kind.seconds)
		drawn := chart{Title: kind.title, Top: show(top), From: l.Ago(first), Flat: highest == 0, Steps: steps}
		for _, m := range kind.measures[:measures] {
			var points strings.Builder
			for i := range readings {
				fmt.Fprintf(&points, "%.1f,%.1f ", x(i), chartSize*(1-value(m, i)/top))
			}
			drawn.Lines = append(drawn.Lines, line{m.name, m.tone, show(value(m, len(readings)-1)), points.String()})
		}
		charts = append(charts, drawn)
	}
	return charts
}

// roundUp returns a round number for the top of an axis.
func roundUp(value float64, seconds bool) float64 {
	for _, unit := range []float64{24 * 3600, 3600, 60} {
		if seconds && value > 2*unit {
			return unit * roundUp(value/unit, false)
		}
	}
	if seconds && value > 100 {
		return 120
	}
	power := math.Pow(10, math.Floor(math.Log10(max(value, 1))))
	return power * max(math.Ceil(value/power), 1)
}

func amount(value float64) string {
	if value < 10 {
		return humanize.FtoaWithDigits(math.Round(value*10)/10, 1)
	}
	return humanize.Comma(int64(math.Round(value)))
}
