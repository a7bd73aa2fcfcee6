package console

import (
	"cmp"
	"net/url"
	"slices"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/service"
	"github.com/orbit-tasks/orbit/internal/web"
)

// Past these, something needs attention.
const (
	longWait    = time.Minute
	longLag     = 5 * time.Minute
	nearlyFull  = 80 // percent
	maxConcerns = 20
)

// concern is something that needs attention, and the link to where it is dealt with.
type concern struct {
	Tone, Subject, Text string
	Action              web.Phrase
	Link                string
}

// concerns lists what needs attention in the app, gravest first.
func (c *Console) concerns(v *visit, queues []orbit.QueueInfo, connected service.Attendance) ([]concern, error) {
	var found []concern
	for i := range queues {
		found = append(found, c.queueConcerns(v, &queues[i], connected.Workers(queues[i].Name))...)
	}
	subscriptions, err := c.service.AllSubscriptions(v.Context(), v.Who.Caller)
	if err != nil {
		return nil, err
	}
	for i := range subscriptions {
		found = append(found, subscriptionConcerns(v, &subscriptions[i], connected)...)
	}
	app, err := c.service.App(v.Context(), v.Who.Caller, v.Who.App)
	if err != nil {
		return nil, err
	}
	for _, use := range quotaUses(v.Language, app) {
		if use.Tone != "" {
			found = append(found, concern{use.Tone, app.Name, v.T("%s: %d%% of the quota is used.", v.T(use.Name), use.Percent), web.Phrase("See the quota"), "apps"})
		}
	}
	if v.Who.Manages() {
		list, err := c.service.Credentials(v.Context(), v.Who.Caller, v.Who.App)
		if err != nil {
			return nil, err
		}
		for _, credential := range list.Credentials {
			if (credentialRow{credential}).Expiring() {
				found = append(found, concern{"warn", credential.Name, v.T("This credential expires %s.", v.Ago(credential.ExpiresAt)), web.Phrase("See credentials"), "credentials"})
			}
		}
	}
	return gravestFirst(v, found), nil
}

func gravestFirst(v *visit, found []concern) []concern {
	// "bad" sorts before "warn".
	slices.SortStableFunc(found, func(a, b concern) int { return cmp.Compare(a.Tone, b.Tone) })
	if more := len(found) - maxConcerns; more > 0 {
		found = append(found[:maxConcerns], concern{Tone: "quiet", Text: v.T("And %d more.", more)})
	}
	return found
}

func (c *Console) queueConcerns(v *visit, q *orbit.QueueInfo, workers int) (found []concern) {
	add := func(tone, text string, action web.Phrase, link string) {
		found = append(found, concern{tone, q.Name, text, action, link})
	}
	query := "?queue=" + url.QueryEscape(q.Name)
	if held := q.Counts[orbit.StateNeedsReview]; held > 0 {
		add("bad", v.T("%d task needs review.|%d tasks need review.", held), web.Phrase("Review now"), "review"+query)
	}
	switch pending, waited := q.Counts[orbit.StatePending], time.Since(q.ReadySince); {
	case q.Paused && pending > 0:
		add("warn", v.T("Paused, with %d task waiting.|Paused, with %d tasks waiting.", pending), web.Phrase("Open the queue"), "queues/"+q.Name)
	case q.ReadySince.IsZero() || waited < 0:
	case workers == 0:
		add("bad", v.T("%d task is waiting, and no worker is connected.|%d tasks are waiting, and no worker is connected.", pending), web.Phrase("See workers"), "workers"+query)
	case waited > longWait:
		add("warn", v.T("The next task has been ready for %s.", v.Span(waited)), web.Phrase("Open the queue"), "queues/"+q.Name)
	}
	recent := c.history.read(v.Who.App, []orbit.QueueInfo{*q}, time.Now(), shortWindow, chartSteps)
	if failed := q.Totals.Failed - recent[0].failed; failed > 0 && q.Counts[orbit.StateFailed] > 0 {
		add("warn", v.T("%d task failed in the last 15 minutes.|%d tasks failed in the last 15 minutes.", failed), web.Phrase("See failed tasks"), "tasks"+query+"&state=failed")
	}
	return found
}

func subscriptionConcerns(v *visit, s *orbit.SubscriptionInfo, connected service.Attendance) []concern {
	found := concern{Subject: s.Queue + " / " + s.Name, Action: web.Phrase("Open the subscription"), Link: "queues/" + s.Queue + "/subscriptions/" + s.Name}
	switch lag := time.Duration(s.OldestAge); {
	case s.Dead > 0:
		found.Tone, found.Text = "bad", v.T("%d delivery is dead.|%d deliveries are dead.", s.Dead)
	case lag > longWait && !s.Paused && s.Webhook == nil && connected.Consumers(s.Queue, s.Name) == 0:
		found.Tone, found.Text = "bad", v.T("Its oldest event has waited for %s, and no consumer is connected.", v.Span(lag))
	case lag > longLag:
		found.Tone, found.Text = "warn", v.T("Its oldest event has waited for %s.", v.Span(lag))
	default:
		return nil
	}
	return []concern{found}
}
