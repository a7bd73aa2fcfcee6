package timetable_test

import (
	"strings"
	"testing"
	"time"

	"github.com/orbit-tasks/orbit/internal/timetable"
)

func TestCronTimes(t *testing.T) {
	for _, c := range []struct{ cron, zone, from, want string }{
		{"30 2 * * *", "America/New_York", "2027-03-13T00:00:00Z", "03-13T07:30 03-14T07:00 03-15T06:30"},
		{"30 1 * * *", "America/New_York", "2027-11-06T00:00:00Z", "11-06T05:30 11-07T05:30 11-08T06:30"},
		{"30 1 * * *", "America/New_York", "2027-11-07T06:10:00Z", "11-08T06:30"},
		{"*/20 2,3 * * *", "America/New_York", "2027-03-14T00:00:00Z", "03-14T07:00 03-14T07:20 03-14T07:40 03-15T06:00"},
		{"30 * * * *", "America/New_York", "2027-11-07T05:00:00Z", "11-07T05:30 11-07T06:30 11-07T07:30"},
		{"30 * * * *", "America/New_York", "2027-03-14T06:00:00Z", "03-14T06:30 03-14T07:30"},
		{"15 2 * * *", "Australia/Lord_Howe", "2027-10-01T00:00:00Z", "10-01T15:45 10-02T15:30 10-03T15:15"},
		{"@daily", "America/Santiago", "2027-09-04T00:00:00Z", "09-04T04:00 09-05T04:00 09-06T03:00"},
		{"0 9 1 1 *", "Europe/Berlin", "2040-06-01T00:00:00Z", "01-01T08:00 01-01T08:00"},
		{"0 0 13 * 5", "", "2027-01-05T00:00:00Z", "01-08T00:00 01-13T00:00 01-15T00:00"},
		{"0 0 * * 7", "", "2027-01-05T00:00:00Z", "01-10T00:00"},
		{"0 0 * * 5-1/2", "", "2027-01-05T00:00:00Z", "01-08T00:00 01-10T00:00 01-15T00:00"},
		{"0 0 12 L * ?", "Asia/Shanghai", "2027-01-05T00:00:00Z", "01-31T04:00 02-28T04:00"},
		{"0 15 10 ? * FRI#3 *", "", "2027-01-05T00:00:00Z", "01-15T10:15 02-19T10:15"},
		{"0 15 10 ? * friL", "", "2027-01-05T00:00:00Z", "01-29T10:15"},
		{"0 0/30 9 * * ?", "", "2027-01-05T00:00:00Z", "01-05T09:00 01-05T09:30 01-06T09:00"},
		{"0 0 29 2 *", "", "2027-01-05T00:00:00Z", "02-29T00:00"},
	} {
		zone, _ := timetable.Zone(c.zone)
		table, err := timetable.Cron(c.cron, zone)
		if err != nil {
			t.Errorf("%q: %v", c.cron, err)
			continue
		}
		at, _ := time.Parse(time.RFC3339, c.from)
		var got []string
		for range strings.FieldsSeq(c.want) {
			at = table.Next(at)
			got = append(got, at.UTC().Format("01-02T15:04"))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%q in %q from %s: %v, want %s", c.cron, c.zone, c.from, got, c.want)
		}
	}
}

func TestCronRefusalsNameTheCause(t *testing.T) {
	for cron, cause := range map[string]string{
		"* * *": "3 fields", "61 * * * *": "61", "0 0 30 2 *": "no date", "0 0 10 ? * 6#3": "ambiguous",
		"0 0 0 1 1 ? 2031": "year", "@every 5s": "every", "TZ=UTC * * * * *": "time_zone", "* * * * BLUE": "BLUE",
		"0 25-1 * * *": "25", "@every_aligned 5m": "every",
	} {
		if _, err := timetable.Cron(cron, time.UTC); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: %v, want an error with %q", cron, err, cause)
		}
	}
}
