package service

import (
	"context"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/auth"
	"github.com/orbit-tasks/orbit/internal/queue"
)

// Measures is the figures of one app, as far as a caller may read them.
type Measures struct {
	// App has only its name for a caller that is limited to some queues.
	App           orbit.App
	At            time.Time
	Queues        []orbit.QueueInfo
	Subscriptions []orbit.SubscriptionInfo
	Connected     Attendance
	// Omitted counts the queues that were left out.
	Omitted int
}

// maxMeasured bounds the queues of one app that a scrape describes, the first by name.
const maxMeasured = 1000

// Measure returns the figures of the caller's app or, with everyApp, of all that it reaches. It counts no tasks:
// the figures are in the rows of queues and subscriptions.
func (s *Service) Measure(ctx context.Context, who *auth.Caller, everyApp bool) (all []Measures, _ error) {
	apps, err := s.Apps(ctx, who)
	if err != nil {
		return nil, err
	}
	for _, app := range apps.Apps {
		if !everyApp && app.Name != who.App {
			continue
		}
		within := *who
		if within.App = app.Name; len(who.Queues) > 0 {
			app = orbit.App{Name: app.Name}
		}
		measures := Measures{App: app}
		if err := s.measure(ctx, &within, &measures); err != nil {
			return nil, err
		}
		all = append(all, measures)
	}
	return all, nil
}

func (s *Service) measure(ctx context.Context, who *auth.Caller, m *Measures) error {
	headers, err := s.queuesToRead(ctx, who, "")
	if err != nil {
		return err
	}
	now, err := s.Store.Now(ctx)
	if err != nil {
		return err
	}
	m.At, m.Omitted = queue.Time(now), max(len(headers)-maxMeasured, 0)
	headers = headers[:len(headers)-m.Omitted]
	for _, header := range headers {
		m.Queues = append(m.Queues, header.Info())
	}
	if m.Subscriptions, err = s.subscriptionsOf(ctx, who, headers); err != nil {
		return err
	}
	m.Connected, err = s.Attendance(ctx, who, "")
	return err
}
