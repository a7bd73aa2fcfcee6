package queue

import (
	"cmp"
	"time"

	"github.com/orbit-tasks/orbit"
)

// Configure changes a queue's settings.
type Configure struct {
	Update orbit.QueueUpdate
	Info   orbit.QueueInfo
}

// NewConfigure checks an update and returns the command for it.
func NewConfigure(update orbit.QueueUpdate) (*Configure, *orbit.Error) {
	return &Configure{Update: update}, cmp.Or(
		checkLease(update.Lease),
		checkLimits("", update.MaxRunning, update.Rate),
		checkLimits("group_", update.GroupMaxRunning, update.GroupRate),
		checkDuration("retention", update.Retention, time.Second, longest, "720h"),
	)
}

// Weight implements Command.
func (c *Configure) Weight() (items, bytes int) { return 1, 0 }

func (c *Configure) announce(*State) {}

func (c *Configure) apply(s *State) {
	assign(&s.Settings.Lease, c.Update.Lease)
	assign(&s.Settings.Paused, c.Update.Paused)
	assign(&s.Settings.Retention, c.Update.Retention)
	assign(&s.Settings.ManualSuccess, c.Update.ManualSuccess)
	assign(&s.Settings.MaxRunning, c.Update.MaxRunning)
	assign(&s.Settings.Rate, c.Update.Rate)
	assign(&s.Settings.GroupMaxRunning, c.Update.GroupMaxRunning)
	assign(&s.Settings.GroupRate, c.Update.GroupRate)
	if c.Update.GroupMaxRunning != nil || c.Update.GroupRate != nil {
		s.Chores.RegroupFrom = FirstGroupLane
	}
	if c.Update.Retention != nil && s.LastEvent != 0 {
		s.SweepAt = s.now
	}
	c.Info = s.Info()
}

// assign sets a setting if a value was given.
func assign[T any](setting, given *T) {
	if given != nil {
		*setting = *given
	}
}
