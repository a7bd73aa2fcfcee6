package store

import (
	"slices"
	"sync"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/queue"
)

// A search never asks the database to combine filters. Each filter has an index that lists its
// tasks newest first, and the lists are merged here, so a page costs the same on any size of queue.

// Span is the task numbers from From up to, but not including, Before.
type Span struct{ From, Before int64 }

// OldestFirst returns the view with its searches turned round. They then work on negated task numbers.
func (v View) OldestFirst() View {
	v.turned = true
	return v
}

// turn converts between task numbers and those that a search works on, in place and either way.
func (v View) turn(seqs []int64) []int64 {
	for i := 0; i < len(seqs) && v.turned; i++ {
		seqs[i] = -seqs[i]
	}
	return seqs
}

func (v View) turnSpan(span Span) Span {
	if v.turned {
		return Span{1 - span.Before, 1 - span.From}
	}
	return span
}

// postings lists, newest first, up to limit tasks of a span that may match one filter.
type postings func(span Span, limit int) ([]int64, error)

// postings lists the tasks of a table whose key ends with their number.
func (v View) postings(s *shape, where ...condition) postings {
	return func(span Span, limit int) ([]int64, error) {
		span = v.turnSpan(span)
		seqs, err := v.numbers(s, "seq", walk{descending: !v.turned, limit: limit,
			where: append(slices.Clip(where), compare("seq", ">=", span.From), compare("seq", "<", span.Before))})
		return v.turn(seqs), err
	}
}

// inBlocks lists the members of the rows of a table whose key has their block.
func (v View) inBlocks(s *shape, where ...condition) postings {
	return union(func(span Span, limit int) (seqs []int64, err error) {
		span = v.turnSpan(span)
		// The rows of the first block may all be outside the span, and those of the last may be cut short.
		rows := walk{descending: !v.turned, limit: limit + 2*blockSize,
			where: append(slices.Clip(where), compare("block", ">=", blockOf(span.From)), compare("block", "<=", blockOf(span.Before-1)))}
		var block, lastBlock, present int64
		err = v.query(v.selectStatement(s, "block, members", rows), []any{&block, &present}, func() error {
			if len(seqs) >= limit && block != lastBlock {
				return nil
			}
			for seq := block << blockBits; blockOf(seq) == block; seq++ {
				if members(present)&member(seq) != 0 && seq >= span.From && seq < span.Before {
					seqs = append(seqs, seq)
				}
			}
			lastBlock = block
			return nil
		})
		return v.turn(seqs), err
	})
}

// smallLane is the size up to which lanes are read whole and sorted. Past it, they are common
// enough among the unfinished tasks to be found by walking those.
const smallLane = 20_000

var ofTasks = equal("track", int64(queue.TaskTrack))

// inRows lists the tasks that have a row in orbit_work.
func (v View) inRows(where ...condition) postings {
	return v.postings(&items.shape, append(where, ofTasks)...)
}

// inLanes lists the tasks in the lanes from one through another.
func (v View) inLanes(from, through queue.LaneID) postings {
	return union(v.packedInLanes(from, through), v.rowsInLanes(from, through))
}

// packedInLanes lists those that have no row, in any order and perhaps more than were asked for. It is for a union.
func (v View) packedInLanes(from, through queue.LaneID) postings {
	return func(span Span, limit int) (seqs []int64, err error) {
		span = v.turnSpan(span)
		var found []*queue.Item
		if queue.ReadyLane >= from && queue.ReadyLane <= through {
			if found, err = v.walkBacklog(span, !v.turned, limit); err != nil {
				return nil, err
			}
		}
		fresh, err := v.freshItems()
		first, _ := fresh.find(queue.TaskTrack, span.From)
		before, _ := fresh.find(queue.TaskTrack, span.Before)
		for _, item := range fresh[min(first, before):before] {
			found = append(found, &item.Item)
		}
		for _, item := range found {
			if item.Lane >= from && item.Lane <= through {
				seqs = append(seqs, item.Seq)
			}
		}
		return v.turn(seqs), err
	}
}

func (v View) rowsInLanes(from, through queue.LaneID) postings {
	between := func(lane string) []condition {
		return []condition{compare(lane, ">=", int64(from)), compare(lane, "<=", int64(through))}
	}
	all := sync.OnceValues(func() ([]int64, error) {
		lanes := between("lane")
		if from == through {
			lanes = []condition{equal("lane", int64(from))}
		}
		seqs, err := v.numbers(&items.shape, "seq", walk{index: "by_lane", where: append(lanes, ofTasks), limit: smallLane})
		slices.Sort(v.turn(seqs))
		return seqs, err
	})
	// The sum keeps the database off the index of lanes.
	dense := v.inRows(between("lane + 0")...)
	return func(span Span, limit int) ([]int64, error) {
		if newest, err := v.denseStart(dense, span, limit); len(newest) == limit || err != nil {
			return newest, err
		}
		seqs, err := all()
		if len(seqs) == smallLane {
			return dense(span, limit)
		}
		first, _ := slices.BinarySearch(seqs, span.From)
		before, _ := slices.BinarySearch(seqs, span.Before)
		found := slices.Clone(seqs[max(min(first, before), before-limit):before])
		slices.Reverse(found)
		return found, err
	}
}

// denseStart looks among only the newest unfinished tasks of a span, where a common lane fills a page at once.
func (v View) denseStart(dense postings, span Span, limit int) ([]int64, error) {
	newest, err := v.inRows()(span, 4*limit)
	if len(newest) == 0 {
		return nil, err
	}
	return dense(Span{newest[len(newest)-1], span.Before}, limit)
}

func union(lists ...postings) postings {
	return func(span Span, limit int) (all []int64, err error) {
		for _, list := range lists {
			seqs, err := list(span, limit)
			if err != nil {
				return nil, err
			}
			all = append(all, seqs...)
		}
		slices.Sort(all)
		all = slices.Compact(all)
		slices.Reverse(all)
		return all[:min(len(all), limit)], nil
	}
}

func (v View) ended(state orbit.State) postings {
	return v.inBlocks(&endings.shape, equal("state", string(state)))
}

func (v View) pending(obstacle orbit.Obstacle) postings {
	ready := union(v.inLanes(queue.ReadyLane, queue.ReadyLane), v.inLanes(queue.FirstGroupLane, queue.Never))
	timers := v.inLanes(queue.TimerLane, queue.TimerLane)
	switch paused := v.Settings.Paused; {
	case obstacle == "":
		return union(v.packedInLanes(0, queue.Never), v.inRows())
	case obstacle == orbit.WaitingForTime, obstacle == orbit.WaitingForWorker && (paused || v.Chores.Limited):
		return timers
	case obstacle == orbit.WaitingForDependency:
		return v.inLanes(queue.BlockedLane, queue.BlockedLane)
	case obstacle == orbit.WaitingForKey:
		return v.inLanes(queue.BlockedLane+1, queue.FirstGroupLane-1)
	case obstacle == orbit.WaitingForWorker:
		return union(ready, v.postings(&troubles.shape))
	case paused != (obstacle == orbit.WaitingForPause):
		return union()
	case obstacle == orbit.WaitingForLimit && !v.Chores.Limited:
		return v.inLanes(queue.FirstGroupLane, queue.Never)
	default:
		return ready
	}
}

func (v View) filterPostings(filter *orbit.TaskFilter) (lists []postings) {
	for _, tag := range queue.FilterTags(filter) {
		lists = append(lists, v.inBlocks(&tags.shape, equal("tag", tag.Hash())))
	}
	running, held := v.inLanes(queue.LeaseLane, queue.LeaseLane), v.inLanes(queue.HeldLane, queue.HeldLane)
	switch byError := filter.Error != "" || filter.Cause != ""; {
	case filter.State == orbit.StateSucceeded && byError:
		return []postings{union()}
	case filter.State == orbit.StateRunning:
		lists = append(lists, running)
	case filter.State == orbit.StateNeedsReview:
		lists = append(lists, held)
	case filter.State.Ended():
		lists = append(lists, v.ended(filter.State))
	case filter.State == orbit.StatePending && !byError:
		lists = append(lists, v.pending(filter.WaitingFor))
	case byError:
		lists = append(lists, union(v.postings(&troubles.shape), v.ended(orbit.StateFailed), v.ended(orbit.StateCancelled)))
	case len(lists) == 0:
		lists = append(lists, v.inBlocks(&specs.blocks.shape))
	}
	return lists
}

// intersect returns the newest tasks of a span that are on every list, and what is left of the span.
func intersect(lists []postings, span Span, limit int) (common []int64, rest Span, err error) {
	rest = Span{From: span.From, Before: span.From}
	for i, list := range lists {
		seqs, err := list(span, limit)
		if err != nil || len(seqs) == 0 {
			return nil, Span{}, err
		}
		// Below the end of a full list nothing is known yet, and above its start nothing can match.
		if len(seqs) == limit {
			rest.Before = max(rest.Before, seqs[limit-1])
		}
		span.Before = seqs[0] + 1
		if i == 0 {
			common = seqs
			continue
		}
		slices.Reverse(seqs)
		common = slices.DeleteFunc(common, func(seq int64) bool { _, found := slices.BinarySearch(seqs, seq); return !found })
	}
	rest.Before = min(rest.Before, span.Before)
	return slices.DeleteFunc(common, func(seq int64) bool { return seq < rest.Before }), rest, nil
}

// Search calls yield with the queue's matching tasks in a span, newest first, until it returns
// false. About want of them are expected to be taken.
func (v View) Search(filter *orbit.TaskFilter, span Span, want int, yield func(*queue.Task) bool) error {
	var now int64
	if filter.InReviewFor != 0 {
		var err error
		if now, err = v.Now(); err != nil {
			return err
		}
	}
	lists, span := v.filterPostings(filter), v.turnSpan(span)
	for limit := want; span.From < span.Before; limit = min(2*limit, 4*orbit.MaxBatchItems) {
		seqs, rest, err := intersect(lists, span, limit)
		if err != nil {
			return err
		}
		for chunk := range slices.Chunk(v.turn(seqs), min(want, v.SafeCount())) {
			// A state of its own for each chunk, so that tasks which do not match are not kept.
			tasks, err := queue.Open(v.Header, v.Tx).Read(chunk)
			if err != nil {
				return err
			}
			for i := range tasks {
				if tasks[i].Matches(filter, now) && !yield(&tasks[i]) {
					return nil
				}
			}
		}
		span = rest
	}
	return nil
}
