package queue

// Delta is what happened to one table.
type Delta[R any] struct{ Added, Changed, Removed []*R }

// rowOverhead is roughly what a cached row costs beyond its own bytes.
const rowOverhead = 300

// rows is the part of one table that is in memory. It overlays the stored rows with this turn's
// changes, and loads what was announced in one query.
type rows[K comparable, R any] struct {
	state *State
	load  func(Source, []K) ([]*R, error)
	key   func(*R) K
	// size is nil for a table whose rows are not kept from turn to turn.
	size func(*R) int

	slots     map[K]slot[R]
	announced []K
	dirty     []K
	absent    []K
}

type slot[R any] struct {
	row *R
	// bytes is what the row adds to the state's size.
	bytes                  int32
	stored, dirty, removed bool
}

func newRows[K comparable, R any](s *State, load func(Source, []K) ([]*R, error), key func(*R) K, size func(*R) int) *rows[K, R] {
	return &rows[K, R]{state: s, load: load, key: key, size: size, slots: map[K]slot[R]{}}
}

// announce has the row loaded along with the next one that is missing.
func (t *rows[K, R]) announce(key K) {
	if _, ok := t.slots[key]; !ok {
		t.announced = append(t.announced, key)
	}
}

// has reports whether get would answer without a read.
func (t *rows[K, R]) has(key K) bool {
	_, ok := t.slots[key]
	return ok
}

// get returns the row, or nil if there is none.
func (t *rows[K, R]) get(key K) *R {
	found, ok := t.slots[key]
	if !ok {
		t.announced = append(t.announced, key)
		t.fetch()
		found = t.slots[key]
	}
	if found.removed {
		return nil
	}
	return found.row
}

func (t *rows[K, R]) fetch() {
	start := len(t.absent)
	for _, key := range t.announced {
		if _, ok := t.slots[key]; !ok {
			t.slots[key] = slot[R]{}
			t.absent = append(t.absent, key)
		}
	}
	t.announced = t.announced[:0]
	for _, row := range must(t.load(t.state.source, t.absent[start:])) {
		t.set(t.key(row), slot[R]{row: row, stored: true})
	}
}

// adopt takes in a row that was read some other way, and returns the current version of it.
func (t *rows[K, R]) adopt(row *R) *R {
	key := t.key(row)
	if _, ok := t.slots[key]; !ok {
		t.set(key, slot[R]{row: row, stored: true})
	}
	return t.get(key)
}

// put adds a row, or marks one as changed. If its key may be stored, get must have come first.
func (t *rows[K, R]) put(row *R) { t.mark(row, false) }

func (t *rows[K, R]) remove(row *R) { t.mark(row, true) }

func (t *rows[K, R]) mark(row *R, removed bool) {
	key := t.key(row)
	found := t.slots[key]
	if !found.dirty {
		t.dirty = append(t.dirty, key)
	}
	t.set(key, slot[R]{row: row, bytes: found.bytes, stored: found.stored, dirty: true, removed: removed})
	t.state.changed = true
}

func (t *rows[K, R]) set(key K, next slot[R]) {
	if t.size != nil {
		bytes := t.size(next.row) + rowOverhead
		t.state.bytes += bytes - int(next.bytes)
		next.bytes = int32(bytes)
	}
	t.slots[key] = next
}

// forget drops a row from memory at the end of the turn.
func (t *rows[K, R]) forget(key K) {
	if found, ok := t.slots[key]; ok {
		t.state.bytes -= int(found.bytes)
		found.bytes = 0
		t.slots[key] = found
		t.absent = append(t.absent, key)
	}
}

// flush ends a turn and moves its changes to delta. A nil delta marks a view that is never stored.
func (t *rows[K, R]) flush(delta *Delta[R]) {
	for _, key := range t.dirty {
		found := t.slots[key]
		switch {
		case delta == nil:
		case found.removed && found.stored:
			delta.Removed = append(delta.Removed, found.row)
		case found.stored:
			delta.Changed = append(delta.Changed, found.row)
		case !found.removed:
			delta.Added = append(delta.Added, found.row)
		}
		if found.removed {
			t.state.bytes -= int(found.bytes)
			delete(t.slots, key)
		} else {
			t.slots[key] = slot[R]{row: found.row, bytes: found.bytes, stored: true}
		}
	}
	if t.size == nil {
		clear(t.slots)
	}
	for _, key := range t.absent {
		if t.slots[key].bytes == 0 {
			delete(t.slots, key)
		}
	}
	t.announced, t.dirty, t.absent = t.announced[:0], t.dirty[:0], t.absent[:0]
}
