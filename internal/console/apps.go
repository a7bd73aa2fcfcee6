package console

import (
	"net/url"
	"strconv"

	"github.com/dustin/go-humanize"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/web"
)

// quotaUse is how much of one bound an app uses. Limit is empty if there is no bound.
type quotaUse struct {
	Name        web.Phrase
	Used, Limit string
	Percent     int
	// Tone is set once the bound is near.
	Tone string
}

func quotaUses(l *web.Language, app *orbit.App) []quotaUse {
	use := func(name web.Phrase, used, limit int64, show func(int64) string) quotaUse {
		u := quotaUse{Name: name, Used: show(used)}
		if limit > 0 {
			u.Limit, u.Percent = show(limit), int(100*float64(used)/float64(limit))
		}
		if u.Percent >= 100 {
			u.Tone = "bad"
		} else if u.Percent >= nearlyFull {
			u.Tone = "warn"
		}
		return u
	}
	quota, usage := app.Quota, app.Usage
	submits := use(web.Phrase("Submits"), usage.Submits, int64(quota.SubmitRate.Count), humanize.Comma)
	if submits.Limit == "" {
		submits.Used = "–" // They are counted only under a bound.
	} else {
		submits.Limit = l.T("%v per %s", submits.Limit, quota.SubmitRate.Per)
	}
	return []quotaUse{
		use(web.Phrase("Unfinished tasks"), usage.Unfinished, quota.MaxUnfinished, humanize.Comma),
		use(web.Phrase("Running tasks"), usage.Running, quota.MaxRunning, humanize.Comma),
		submits,
		use(web.Phrase("Storage"), usage.Bytes, quota.MaxBytes, web.Bytes),
	}
}

type appCard struct {
	orbit.App
	Uses []quotaUse
	// Sent is the app's form, if it has come back with an error.
	Sent url.Values
}

// MaxBytes writes the bound on storage as it would be typed.
func (a appCard) MaxBytes() string {
	if a.Quota.MaxBytes == 0 {
		return ""
	}
	if size, _ := humanize.ParseBytes(web.Bytes(a.Quota.MaxBytes)); int64(size) == a.Quota.MaxBytes {
		return web.Bytes(a.Quota.MaxBytes)
	}
	return strconv.FormatInt(a.Quota.MaxBytes, 10)
}

func (c *Console) apps(v *visit) error {
	list, err := c.service.Apps(v.Context(), v.Who.Caller)
	if err != nil {
		return err
	}
	cards := make([]appCard, len(list.Apps))
	for i, app := range list.Apps {
		if cards[i] = (appCard{App: app, Uses: quotaUses(v.Language, &app)}); v.PostForm.Get("name") == app.Name {
			cards[i].Sent = v.PostForm
		}
	}
	return v.Render("apps", cards)
}

func (c *Console) putApp(v *visit) error {
	f := &form{visit: v}
	update := orbit.AppUpdate{Quota: orbit.QuotaUpdate{
		MaxUnfinished: f.changed(f.whole[int64]("max_unfinished"), "max_unfinished"),
		MaxRunning:    f.changed(f.whole[int64]("max_running"), "max_running"),
		SubmitRate:    f.changed(f.rate("submit_rate"), "submit_rate", "submit_rate_per"),
		MaxBytes:      f.changed(f.size("max_bytes"), "max_bytes"),
	}}
	if f.err == nil {
		_, f.err = c.service.PutApp(v.Context(), v.Who.Caller, f.text("name"), update)
	}
	return finish(v, f.err, v.T("Saved."), c.apps)
}
