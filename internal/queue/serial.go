package queue

import "github.com/orbit-tasks/orbit"

// Line exists while a serial key is held. The items that wait for the key are its lane, ranked
// by when they joined.
type Line struct {
	Track  int64
	Key    string
	Lane   LaneID
	Holder int64
	Floor  int64
}

// KeyState is the value that a serial key carries from one task to the next.
type KeyState struct {
	Key     string
	Value   []byte
	Version int64
}

// View returns the state as users see it.
func (k *KeyState) View() orbit.KeyState {
	return orbit.KeyState{Key: k.Key, Value: k.Value, Version: k.Version}
}

func (k *KeyState) size() int { return len(k.Key) + len(k.Value) }

func (t *track) announceLine(key string) {
	if key != "" {
		t.lines.announce(key)
	}
}

func (t *track) laneOf(line *Line) *lane { return t.openLane(line.Lane, line.Floor) }

func (t *track) joinLine(item *Item) {
	line := t.lines.get(item.Key)
	if line == nil {
		t.giveKey(&Line{Track: t.id, Key: item.Key, Lane: LaneID(t.state.tick()), Floor: Never}, item)
		return
	}
	waiting := t.laneOf(line)
	t.move(item, line.Lane, t.state.tick())
	if line.Floor == Never {
		line.Floor = waiting.floor()
		t.lines.put(line)
	}
}

func (t *track) passKey(key string) {
	line := t.lines.get(key)
	if line.Floor != Never {
		if next := t.front(t.laneOf(line), anyRank, 1); len(next) > 0 {
			t.giveKey(line, next[0])
			return
		}
	}
	delete(t.lanes, line.Lane)
	t.lines.remove(line)
}

func (t *track) giveKey(line *Line, item *Item) {
	item.HoldsKey = true
	t.makeReady(item)
	line.Holder = item.Seq
	if waiting := t.lanes[line.Lane]; waiting != nil {
		line.Floor = waiting.floor()
	}
	t.lines.put(line)
}

// setKeyState replaces a key's state. A nil value deletes it.
func (s *State) setKeyState(key string, value []byte) {
	current := s.keyStates.get(key)
	if current != nil {
		s.StoredBytes -= int64(current.size())
		s.keyStates.remove(current)
	}
	if value != nil {
		next := &KeyState{Key: key, Value: value, Version: s.tick()}
		s.noteSize(len(value))
		s.StoredBytes, s.LargestState = s.StoredBytes+int64(next.size()), max(s.LargestState, int64(len(value)))
		s.keyStates.put(next)
	}
}
