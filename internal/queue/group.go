package queue

import (
	"cmp"

	"github.com/orbit-tasks/orbit"
)

// Group exists while a group has ready or running tasks, a rate to remember, or limits of its own.
// Its ready tasks are its lane. While it may start one, it has an item on the track of turns.
type Group struct {
	// ID is also the group's lane, and the number of its turn.
	ID      int64
	Name    string
	Floor   int64
	Running int64
	Starts  Window
	Own     *orbit.Limits
	Limited bool

	touched bool
}

// FirstGroupLane is above every tick, and so above the lanes of serial keys.
const FirstGroupLane = 1 << 62

// groupsPerTurn bounds the groups that one turn serves or reviews, since each may cost a read.
const groupsPerTurn = 256

func groupID(name string) int64 { return digest("group", name) | FirstGroupLane }

func (s *State) announceGroup(name string) {
	if name != "" {
		id := groupID(name)
		s.groups.announce(id)
		s.turns.items.announce(id)
	}
}

// group returns a group, making it if need be, and has it reviewed before the turn ends.
func (s *State) group(name string) *Group {
	id := groupID(name)
	g := s.groups.get(id)
	if g == nil {
		g = &Group{ID: id, Name: name, Floor: Never}
		s.groups.put(g)
	}
	return s.touch(g)
}

func (s *State) touch(g *Group) *Group {
	if s.tasks.openLane(LaneID(g.ID), g.Floor); !g.touched {
		g.touched, s.touched = true, append(s.touched, g)
	}
	return g
}

func (s *State) groupLane(g *Group) *lane { return s.tasks.openLane(LaneID(g.ID), g.Floor) }

// leaveGroupLane is told before a task of a group moves to another lane, or to none.
func (s *State) leaveGroupLane(item *Item, to LaneID) {
	if item.Lane == LeaseLane && to != LeaseLane {
		s.group(item.Extra.Group).Running--
	} else if item.Lane >= FirstGroupLane {
		s.group(item.Extra.Group)
	}
}

func (s *State) groupLimits(g *Group) orbit.Limits {
	return *cmp.Or(g.Own, &orbit.Limits{MaxRunning: s.Settings.GroupMaxRunning, Rate: s.Settings.GroupRate})
}

// reviewGroups gives each group that has changed its place among the turns.
func (s *State) reviewGroups() {
	for _, g := range s.touched {
		g.touched = false
		s.reviewGroup(g, false)
	}
	s.touched = s.touched[:0]
}

// reviewGroup returns the task that a group may start now, if any. One that was just served goes to the back.
func (s *State) reviewGroup(g *Group, served bool) *Item {
	limits, waiting := s.groupLimits(g), s.groupLane(g)
	next := first(s.tasks.front(waiting, anyRank, 1))
	full := limits.MaxRunning > 0 && g.Running >= int64(limits.MaxRunning)
	g.Floor, g.Starts = waiting.floor(), g.Starts.live(limits.Rate, s.now)
	g.Limited = full || g.Starts.room(limits.Rate, s.now) == 0
	s.groups.put(g)

	turn := cmp.Or(s.turns.items.get(g.ID), &Item{Track: turnTrack, Seq: g.ID})
	switch {
	case next != nil && !g.Limited:
		if served || turn.Lane != ReadyLane || turn.Priority != next.Priority {
			turn.Priority = next.Priority
			s.turns.move(turn, ReadyLane, readyRank(s.tick(), turn.Priority))
		}
		return next
	case next != nil && !full:
		s.turns.move(turn, TimerLane, g.Starts.roomAt(limits.Rate, s.now, 1))
	case next == nil && g.Running == 0 && len(g.Starts) > 0:
		// It is forgotten once its starts no longer count.
		s.turns.move(turn, TimerLane, g.Starts[len(g.Starts)-1].Through+micros(limits.Rate.Per))
	default:
		if turn.Lane != 0 {
			s.turns.finish(turn)
		}
		if next == nil && g.Running == 0 && g.Own == nil {
			delete(s.tasks.lanes, LaneID(g.ID))
			s.groups.remove(g)
		}
	}
	return nil
}

// wakeGroups touches the groups whose rate has room again and, after a change of settings, the next of all groups.
func (s *State) wakeGroups() {
	due := s.turns.front(s.turns.timers, s.now, groupsPerTurn)
	for _, turn := range due {
		s.groups.announce(turn.Seq)
	}
	for _, turn := range due {
		s.touch(s.groups.get(turn.Seq))
	}
	if s.Chores.RegroupFrom == 0 {
		return
	}
	stored := must(s.source.GroupsFrom(s.Chores.RegroupFrom, groupsPerTurn))
	s.Chores.RegroupFrom, s.changed = 0, true
	for i, g := range stored {
		s.turns.items.announce(g.ID)
		if s.touch(s.groups.adopt(g)); i == groupsPerTurn-1 {
			s.Chores.RegroupFrom = g.ID
		}
	}
}

func first[T any](list []*T) *T {
	if len(list) == 0 {
		return nil
	}
	return list[0]
}

func checkLimits(prefix string, maxRunning *int, rate *orbit.Rate) *orbit.Error {
	return cmp.Or(CheckRange(prefix+"max_running", maxRunning, 0, 1_000_000_000, 10), checkRate(prefix+"rate", rate))
}

// ConfigureGroup gives a group limits of its own, or takes them away.
type ConfigureGroup struct {
	name   string
	update *orbit.LimitsUpdate

	Info orbit.GroupInfo
}

// NewConfigureGroup checks an update. A nil one takes the group's own limits away.
func NewConfigureGroup(name string, update *orbit.LimitsUpdate) (*ConfigureGroup, *orbit.Error) {
	given := cmp.Or(update, &orbit.LimitsUpdate{})
	return &ConfigureGroup{name: name, update: update}, cmp.Or(CheckKey("group", name), checkLimits("", given.MaxRunning, given.Rate))
}

// Weight implements Command.
func (c *ConfigureGroup) Weight() (items, bytes int) { return 1, 0 }

func (c *ConfigureGroup) announce(s *State) { s.announceGroup(c.name) }

func (c *ConfigureGroup) apply(s *State) {
	g := s.group(c.name)
	limits := s.groupLimits(g)
	if g.Own = nil; c.update != nil {
		assign(&limits.MaxRunning, c.update.MaxRunning)
		assign(&limits.Rate, c.update.Rate)
		g.Own = &limits
	}
	c.Info = s.describeGroup(g)
}

func (s *State) describeGroup(g *Group) orbit.GroupInfo {
	return orbit.GroupInfo{Name: g.Name, Limits: s.groupLimits(g), Own: g.Own != nil, Running: g.Running}
}

// DescribeGroup returns the limits in force for a group.
func (s *State) DescribeGroup(name string) (info *orbit.GroupInfo, err error) {
	defer catch(&err)
	return new(s.describeGroup(cmp.Or(s.groups.get(groupID(name)), &Group{Name: name}))), nil
}
