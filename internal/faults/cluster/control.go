package cluster

import (
	"strings"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/faults/history"
)

const scheduleName = "clock"

// StartSchedule makes a tick every second on the main queue.
func (c *Cluster) StartSchedule() {
	c.t.Helper()
	_, err := c.Queue.Schedule(scheduleName).Configure(c.t.Context(), orbit.ScheduleUpdate{
		Every: new(orbit.Duration(history.TickEvery)), Task: &orbit.TaskRequest{Type: history.Tick, Payload: []byte("{}"), MaxAttempts: new(1000)},
	})
	c.must(err)
	c.skippedTicks = map[int64]int{}
}

// NoteSkippedTicks reads the schedule's history. That holds 1,000 lines, so a long run must call it as it goes.
func (c *Cluster) NoteSkippedTicks() {
	c.t.Helper()
	ticks, err := c.Queue.Schedule(scheduleName).History(c.t.Context())
	c.must(err)
	for _, tick := range ticks.Ticks {
		if tick.Skipped != "" {
			c.skippedTicks[tick.At.UnixMicro()] = int(tick.Count)
		}
	}
}

func (c *Cluster) stopSchedule() {
	c.t.Helper()
	if c.skippedTicks != nil {
		_, err := c.Queue.Schedule(scheduleName).Pause(c.t.Context())
		c.must(err)
		c.NoteSkippedTicks()
	}
}

// AddTenants makes a second app, with a quota and a limited queue, and starts two actors in it.
func (c *Cluster) AddTenants() {
	c.t.Helper()
	ctx := c.t.Context()
	_, err := c.Client.PutApp(ctx, history.Tenant, orbit.AppUpdate{Quota: orbit.QuotaUpdate{MaxUnfinished: new(int64(history.MaxUnfinished))}})
	c.must(err)
	credential, err := c.Client.CreateCredential(ctx, history.Tenant, orbit.CredentialRequest{Name: "all", Scopes: orbit.Scopes()})
	c.must(err)
	c.tenant, err = orbit.NewClient(strings.Join(c.URLs(0), ","), credential.Token)
	c.must(err)
	c.t.Cleanup(c.tenant.Close)
	_, err = c.tenant.Queue(history.Limited).Configure(ctx, orbit.QueueUpdate{
		Lease: new(orbit.Duration(c.Lease)), MaxRunning: new(history.MaxRunning), Rate: &orbit.Rate{Count: history.RateCount, Per: orbit.Duration(history.RatePer)},
	})
	c.must(err)
	for range 2 {
		c.Add(Tenant, func(p *Part) { p.Token = credential.Token })
	}
}

// drainTenants finishes what the tenants left.
func (c *Cluster) drainTenants() {
	c.t.Helper()
	if c.tenant != nil {
		c.Add(Worker, func(p *Part) { p.Token, p.Queue = c.Playing(Tenant)[0].Token, history.Limited })
		c.awaitSettled(c.tenant.Queue(history.Limited))
	}
}
