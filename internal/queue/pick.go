package queue

// Which tasks start, and how many.

func (s *State) hasReadyTasks() bool {
	return s.tasks.ready.floor() != Never || s.turns.ready.floor() != Never
}

// queueRoom is how many more tasks the queue's own limits allow now.
func (s *State) queueRoom() int64 {
	room := s.Chores.Starts.room(s.Settings.Rate, s.now)
	if s.Settings.MaxRunning > 0 {
		room = min(room, max(int64(s.Settings.MaxRunning)-s.Tasks.Leased, 0))
	}
	return room
}

func (s *State) tasksOnOffer() bool {
	return !s.Settings.Paused && s.hasReadyTasks() && s.queueRoom() > 0 && s.Chores.OverQuotaUntil <= s.now
}

// reopensAt is when ready tasks that a rate or a quota holds back can next start, or Never.
func (s *State) reopensAt() int64 {
	if s.Settings.Paused || !s.hasReadyTasks() {
		return Never
	}
	if at := max(s.Chores.Starts.roomAt(s.Settings.Rate, s.now, 1), s.Chores.OverQuotaUntil); at > s.now {
		return at
	}
	return Never
}

// allowance cuts the number of tasks wanted down to the queue's limits and the app's quota.
func (s *State) allowance(want int) int {
	// Deadlines that have passed are settled before anything starts.
	if want == 0 || s.Settings.Paused || !s.hasReadyTasks() || s.queueRoom() == 0 || s.deadlines.timers.floor() <= s.now {
		return 0
	}
	allowed, room := min(int64(want), turnLimit, s.queueRoom()), s.appRoom()
	starvedAt, overUntil := int64(0), int64(0)
	if room <= allowed {
		overUntil = s.now + quotaRecheck.Microseconds()
	}
	if room == 0 && s.Tasks.Leased == 0 {
		starvedAt = s.now
	}
	// Nothing is written for a denial while the last one still stands.
	if room > 0 || s.Chores.OverQuotaUntil <= s.now {
		s.StarvedAt, s.Chores.OverQuotaUntil = starvedAt, overUntil
	}
	return int(min(allowed, room))
}

// pick chooses tasks to start: by priority, and within one priority the groups in turn. The tasks
// with no group take their turn as one more group, oldest first.
func (s *State) pick(want int) (picked []*Item) {
	plain, turns := s.tasks.front(s.tasks.ready, anyRank, want), s.turns.front(s.turns.ready, anyRank, min(want, groupsPerTurn))
	for _, turn := range turns {
		s.groups.announce(turn.Seq)
	}
	budget, served := grantBudget{}, map[*Group]bool{}
	for len(picked) < want {
		var turn *Item
		if len(turns) > 0 {
			turn = first(s.turns.front(s.turns.ready, anyRank, 1))
		}
		if turn == nil || len(plain) > 0 && readyRank(s.Chores.PlainTurn, plain[0].Priority) < turn.Rank {
			if len(plain) == 0 || !budget.take(s.grantSize(plain[0])) {
				break
			}
			if picked, plain = append(picked, plain[0]), plain[1:]; turn != nil {
				s.Chores.PlainTurn = s.tick()
			}
			continue
		}
		g := s.groups.get(turn.Seq)
		if !served[g] {
			if len(served) == groupsPerTurn {
				break
			}
			// One read for the group's likely share.
			served[g] = true
			s.tasks.front(s.groupLane(g), anyRank, want/len(turns)+1)
		}
		// Its limits may have been lowered since it got its turn.
		next := s.reviewGroup(g, false)
		if next == nil {
			continue
		}
		if !budget.take(s.grantSize(next)) {
			break
		}
		picked = append(picked, next)
		s.groupLane(g).drop(next)
		g.Running, g.Starts = g.Running+1, g.Starts.with(s.groupLimits(g).Rate, s.now, s.tick(), 1)
		s.reviewGroup(g, true)
	}
	return picked
}

// grantSize bounds the bytes that go out with a lease on a task.
func (s *State) grantSize(item *Item) int64 {
	size := item.Size + int64(len(item.Error)) + item.Extra.Parents*s.Largest
	if item.Key == "" {
		return size
	}
	if !s.keyStates.has(item.Key) {
		return size + s.LargestState
	}
	if state := s.keyStates.get(item.Key); state != nil {
		size += int64(len(state.Value))
	}
	return size
}

// countStarts dates the starts of tasks no earlier than their fences.
func (s *State) countStarts(started []*Item) {
	if len(started) == 0 {
		return
	}
	s.Totals.Started += int64(len(started))
	s.Chores.Starts = s.Chores.Starts.with(s.Settings.Rate, s.now, s.Tick, int64(len(started)))
	for _, g := range s.touched {
		if len(g.Starts) > 0 && g.Starts[len(g.Starts)-1].Through >= s.now {
			g.Starts = g.Starts.with(s.groupLimits(g).Rate, s.now, s.Tick, 0)
		}
	}
}
