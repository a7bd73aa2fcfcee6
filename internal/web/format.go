package web

import (
	"fmt"
	"html/template"
	"time"

	"github.com/dustin/go-humanize"
)

func (l *Language) formats() template.FuncMap {
	return template.FuncMap{
		"number": humanize.Comma,
		"bytes":  Bytes,
		"span":   l.Span,
		"ago":    func(t time.Time) template.HTML { return timeElement(t, l.Ago(t)) },
		"when":   func(t time.Time) template.HTML { return timeElement(t, When(t)) },
	}
}

// Span words a length of time in its largest useful unit.
func (l *Language) Span(d time.Duration) string {
	switch {
	case d > 0 && d < time.Second:
		return l.T("%d ms", d.Milliseconds())
	case d < 2*time.Minute:
		return l.T("%d s", d/time.Second)
	case d < 2*time.Hour:
		return l.T("%d min", d/time.Minute)
	case d < 48*time.Hour:
		return l.T("%d h", d/time.Hour)
	default:
		return l.T("%d days", d/(24*time.Hour))
	}
}

// Ago words how far a time is from now, in the past or the future.
func (l *Language) Ago(t time.Time) string {
	switch since := time.Since(t); {
	case since.Abs() < time.Second:
		return l.T("just now")
	case since < 0:
		return l.T("in %s", l.Span(-since))
	default:
		return l.T("%s ago", l.Span(since))
	}
}

// Bytes writes a size in binary units.
func Bytes(count int64) string { return humanize.IBytes(uint64(max(count, 0))) }

// When writes a time in UTC, as logs and the API do.
func When(t time.Time) string { return t.UTC().Format(time.DateTime) + " UTC" }

func timeElement(t time.Time, text string) template.HTML {
	if t.IsZero() {
		return "–"
	}
	return template.HTML(fmt.Sprintf(`<time datetime="%s" title="%s">%s</time>`, t.UTC().Format(time.RFC3339), When(t), template.HTMLEscapeString(text)))
}
