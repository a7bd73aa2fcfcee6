package console

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"html/template"
	"net/url"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/web"
)

// maxIndented bounds the values that are laid out, since indenting deep ones multiplies their size.
const maxIndented = 32 << 10

func templateFuncs(l *web.Language) template.FuncMap {
	return template.FuncMap{
		"term":      func(value any) term { return termOf(l, fmt.Sprint(value)) },
		"json":      showJSON,
		"amount":    amount,
		"clip":      clip,
		"requestID": rand.Text,
		"states":    orbit.States,
		"obstacles": orbit.Obstacles,
		"scopes":    orbit.Scopes,
		"count":     func(counts map[orbit.State]int64, state orbit.State) int64 { return counts[state] },
		"took":      func(from, to time.Time) string { return l.Span(to.Sub(from)) },
		"length":    func(d orbit.Duration) string { return l.Span(time.Duration(d)) },
		"setting":   newSetting,
		"navItem":   func(href, icon, label string, current bool) navItem { return navItem{href, icon, label, current} },
		"inputTime": func(t time.Time) string {
			if t.IsZero() {
				return ""
			}
			return t.UTC().Format(inputTime)
		},
	}
}

type navItem struct {
	Href, Icon, Label string
	Current           bool
}

// setting is a field that shows a current value.
type setting struct{ Name, Label, Value, Was string }

// newSetting prefers what the visitor sent, if the form has come back with an error.
func newSetting(sent url.Values, name, label string, current any) setting {
	if sent.Has("was_" + name) {
		return setting{name, label, sent.Get(name), sent.Get("was_" + name)}
	}
	text := fmt.Sprint(current)
	if text == "0" || text == "0s" {
		text = ""
	}
	return setting{name, label, text, text}
}

// showJSON lays a value out without decoding it, so numbers and strings keep their spelling.
func showJSON(value json.RawMessage) string {
	var indented bytes.Buffer
	if len(value) > maxIndented || json.Indent(&indented, value, "", "  ") != nil {
		return string(value)
	}
	return indented.String()
}

func clip(text string, runes int) string {
	if short := fmt.Sprintf("%.*s", runes, text); short != text {
		return short + "…"
	}
	return text
}

// term is one of the API's fixed words as a page shows it.
type term struct{ Text, Tone string }

func termOf(l *web.Language, word string) term {
	known := terms[word]
	return term{cmp.Or(l.T(known.phrase), word), cmp.Or(known.tone, "quiet")}
}

var terms = map[string]struct {
	phrase web.Phrase
	tone   string
}{
	// States of a task.
	"pending":      {web.Phrase("Pending"), "quiet"},
	"running":      {web.Phrase("Running"), "busy"},
	"needs_review": {web.Phrase("Needs review"), "warn"},
	"succeeded":    {web.Phrase("Succeeded"), "good"},
	"failed":       {web.Phrase("Failed"), "bad"},
	"cancelled":    {web.Phrase("Cancelled"), "quiet"},
	// What a pending task waits for.
	"time":       {phrase: web.Phrase("Waits for its time")},
	"dependency": {phrase: web.Phrase("Waits for a dependency")},
	"key":        {phrase: web.Phrase("Waits for its serial key")},
	"limit":      {phrase: web.Phrase("Waits for a limit")},
	"pause":      {phrase: web.Phrase("Waits for the queue to resume")},
	"worker":     {phrase: web.Phrase("Waits for a worker")},
	// Entries of a task's history.
	"released": {web.Phrase("Handed back"), "quiet"},
	"lost":     {web.Phrase("Worker lost"), "warn"},
	"unknown":  {web.Phrase("Outcome unknown"), "warn"},
	"cancel":   {web.Phrase("Cancel requested"), "busy"},
	"retry":    {web.Phrase("Retried by hand"), "busy"},
	"resolve":  {web.Phrase("Review resolved"), "busy"},
	// Scopes.
	"submit":  {phrase: web.Phrase("Submit tasks")},
	"read":    {phrase: web.Phrase("See tasks and queues")},
	"work":    {phrase: web.Phrase("Run tasks")},
	"consume": {phrase: web.Phrase("Receive events")},
	"manage":  {phrase: web.Phrase("Act and change settings")},
	// Ticks of a schedule.
	"clock":                {phrase: web.Phrase("Timetable")},
	"manual":               {phrase: web.Phrase("By hand")},
	"backfill":             {phrase: web.Phrase("Backfill")},
	"missed":               {web.Phrase("Skipped: missed"), "warn"},
	"overlap":              {phrase: web.Phrase("Skipped: the last run had not ended")},
	"duplicate":            {phrase: web.Phrase("Skipped: the task was already there")},
	"quota_exceeded":       {web.Phrase("Skipped: a quota was used up"), "bad"},
	"idempotency_conflict": {web.Phrase("Skipped: its idempotency key was taken"), "bad"},
}
