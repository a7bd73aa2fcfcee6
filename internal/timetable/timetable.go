// Package timetable says when a schedule ticks.
package timetable

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // Every node must know every zone.

	cron "github.com/netresearch/go-cron"
)

// Timetable is an endless or finite series of instants.
type Timetable interface {
	// Next returns the first instant after a time, or the zero time if there is none.
	Next(after time.Time) time.Time
}

// Interval ticks at Origin and at every whole number of periods before and after it.
type Interval struct {
	Origin time.Time
	Period time.Duration
}

// Next implements Timetable.
func (i Interval) Next(after time.Time) time.Time {
	period := i.Period.Microseconds()
	past := ((after.UnixMicro()-i.Origin.UnixMicro())%period + period) % period
	return time.UnixMicro(after.UnixMicro() - past + period)
}

// calendar applies a cron expression to a zone's wall clock. The library only ever sees UTC.
type calendar struct {
	spec *cron.SpecSchedule
	zone *time.Location
	// hourly expressions follow elapsed time through a change of clocks; others run once for each wall time.
	hourly bool
}

var parser = cron.MustNewParser(cron.SecondOptional | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow |
	cron.Descriptor | cron.DowNth | cron.DowLast | cron.DomL | cron.DomW | cron.DowOrDom).WithMaxSearchYears(40)

// zones remembers the zones that exist, since loading one reads and parses a file.
var zones sync.Map

// Zone returns a time zone by its IANA name. The empty name is UTC.
func Zone(name string) (*time.Location, error) {
	known, _ := zones.Load(name)
	if zone, ok := known.(*time.Location); ok {
		return zone, nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "Local" {
		return nil, fmt.Errorf(`%.80q is not an IANA zone, like "Asia/Shanghai" or "UTC"`, name)
	}
	zones.Store(name, zone)
	return zone, nil
}

var (
	lastWeekday   = regexp.MustCompile(`(?i)^([a-z]{3}|\d)L$`)
	weekdayNumber = regexp.MustCompile(`(^|[,-])\d`)
)

// Cron reads an expression of five fields, or six with seconds first.
func Cron(expression string, zone *time.Location) (Timetable, error) {
	fields := strings.Fields(expression)
	switch {
	case len(fields) == 1 && strings.HasPrefix(fields[0], "@"):
	case strings.Contains(expression, "="):
		return nil, errors.New("it names a zone; give that as time_zone")
	case strings.Contains(expression, "@every"):
		return nil, errors.New("for a fixed interval, give every and no cron")
	case len(fields) == 7 && fields[6] != "*":
		return nil, fmt.Errorf("the year field %q is not supported; leave it out", fields[6])
	case len(fields) < 5 || len(fields) > 7:
		return nil, fmt.Errorf("it has %d fields, not five, or six with seconds first", len(fields))
	default:
		fields = fields[:min(len(fields), 6)]
		weekday := &fields[len(fields)-1]
		// Six fields with ? are written for Quartz, where 1 is Sunday, or for Spring, where it is Monday.
		if len(fields) == 6 && fields[3] == "?" && weekdayNumber.MatchString(*weekday) {
			return nil, fmt.Errorf("the weekday %q is ambiguous: Quartz counts Sunday as 1, and cron as 0. Use names, like MON-FRI, FRI#3 or FRIL", *weekday)
		}
		*weekday = lastWeekday.ReplaceAllString(*weekday, "$1#L")
	}
	parsed, err := parser.Parse("CRON_TZ=UTC " + strings.Join(fields, " "))
	if err != nil {
		return nil, err
	}
	spec, ok := parsed.(*cron.SpecSchedule)
	if !ok || spec.Next(time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return nil, errors.New("it names no date that exists")
	}
	const everyHour = 1<<24 - 1
	return &calendar{spec, zone, spec.Hour&everyHour == everyHour}, nil
}

func (c *calendar) offset(at time.Time) time.Duration {
	_, seconds := at.In(c.zone).Zone()
	return time.Duration(seconds) * time.Second
}

// Next implements Timetable. It looks in one period of constant offset after another.
func (c *calendar) Next(after time.Time) time.Time {
	for within := after; ; {
		offset := c.offset(within)
		start, end := within.In(c.zone).ZoneBounds()
		if !end.IsZero() && !end.After(within) {
			// Past a zone's last listed change, Go ends a period after 365 days, also in a leap year.
			end = end.Add(24 * time.Hour)
		}
		wall := c.spec.Next(after.UTC().Add(offset))
		if wall.IsZero() {
			return wall
		}
		next := wall.Add(-offset)
		if end.IsZero() || next.Before(end) {
			repeated := !start.IsZero() && next.Before(start.Add(c.offset(start.Add(-1))-offset))
			if c.hourly || !repeated {
				return next
			}
			after = next
			continue
		}
		if skipped := next.Before(end.Add(c.offset(end) - offset)); skipped && !c.hourly {
			return end.UTC()
		}
		after, within = end.Add(-time.Second), end
	}
}
