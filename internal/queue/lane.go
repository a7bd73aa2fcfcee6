package queue

import (
	"math"

	"github.com/google/btree"
)

// LaneID says where an unfinished item is. Ids above the named ones are ticks, one for the line
// of each serial key, and above those is one for the ready tasks of each group.
type LaneID int64

// The lanes of every track, and what an item's rank means in each.
const (
	ReadyLane   LaneID = 1 // priority, then age
	TimerLane   LaneID = 2 // when it is due
	LeaseLane   LaneID = 3 // when its lease runs out
	HeldLane    LaneID = 4 // since when it has waited for a person
	BlockedLane LaneID = 5 // how many of its dependencies have not ended
)

// Position is an item's place in its lane.
type Position struct{ Rank, Seq int64 }

func (p Position) before(other Position) bool {
	return p.Rank < other.Rank || p.Rank == other.Rank && p.Seq < other.Seq
}

type placed struct {
	Position
	item *Item
}

// lane is an ordered list of items, of which only the front need be in memory.
type lane struct {
	id    LaneID
	items *btree.BTreeG[placed]
	// unread is where the stored items start that may be missing from items.
	unread Position
}

// newLane opens a lane in which no stored item ranks below floor. Reading from a floor also keeps
// the database from scanning over the rows that it has deleted but not yet purged.
func newLane(id LaneID, floor int64) *lane {
	return &lane{
		id:     id,
		items:  btree.NewWithFreeListG(8, func(a, b placed) bool { return a.before(b.Position) }, spareNodes),
		unread: Position{floor, math.MinInt64},
	}
}

var spareNodes = btree.NewFreeListG[placed](1024)

func (l *lane) add(item *Item) { l.items.ReplaceOrInsert(placed{item.position(), item}) }

func (l *lane) drop(item *Item) { l.items.Delete(placed{Position: item.position()}) }

// floor is a rank that no item of the lane is below: Never if it is known to be empty.
func (l *lane) floor() int64 {
	if first, ok := l.items.Min(); ok {
		return min(first.Rank, l.unread.Rank)
	}
	return l.unread.Rank
}

// front returns the first items of a lane, up to limit, that rank no higher than through.
func (t *track) front(l *lane, through int64, limit int) []*Item {
	var found []*Item
	for l.floor() <= through && limit > 0 {
		found = found[:0]
		l.items.AscendLessThan(placed{Position: l.unread}, func(next placed) bool {
			if next.Rank <= through {
				found = append(found, next.item)
			}
			return next.Rank <= through && len(found) < limit
		})
		if len(found) == limit || l.unread.Rank > through {
			break
		}
		t.read(l, max(limit-len(found), readAhead))
	}
	return found
}

// anyRank makes front ignore ranks.
const anyRank = Never - 1

const readAhead = 32

func (t *track) read(l *lane, count int) {
	stored := must(t.state.source.Lane(t.id, l.id, l.unread, count))
	l.unread = Position{Rank: Never}
	if len(stored) == count {
		last := stored[count-1]
		l.unread = Position{last.Rank, last.Seq + 1}
	}
	for _, row := range stored {
		// This turn may have moved or removed the item since it was stored.
		if item := t.items.adopt(row); item != nil && item.Lane == l.id {
			l.add(item)
		}
	}
}
