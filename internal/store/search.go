package store

import (
	"slices"
	"strings"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/queue"
)

// A search never asks the database to combine filters. Each filter has an index that lists its
// tasks newest first, and the lists are merged here, so a page costs the same on any size of queue.

// Span is the task numbers from From up to, but not including, Before.
type Span struct{ From, Before int64 }

// postings lists, newest first, up to limit tasks of a span that may match one filter.
type postings func(span Span, limit int) ([]int64, error)

func (v View) postings(s *shape, index, column string, where ...condition) postings {
	return func(span Span, limit int) ([]int64, error) {
		return v.numbers(s, column, walk{index: index, descending: true, limit: limit,
			where: append(slices.Clip(where), compare(column, ">=", span.From), compare(column, "<", span.Before))})
	}
}

// smallLane is the size up to which a lane is read whole and sorted, sparing a walk of all unfinished tasks.
const smallLane = 20_000

func (v View) unfinished(count int64, lanes condition) postings {
	track := equal("track", int64(queue.TaskTrack))
	if count > smallLane {
		return v.postings(&items.shape, "", "seq", track, condition{strings.Replace(lanes.sql, "lane", "lane + 0", 1), lanes.args})
	}
	var all []int64
	return func(span Span, limit int) (found []int64, err error) {
		if all == nil && count > 0 {
			if all, err = v.numbers(&items.shape, "seq", walk{index: "by_lane", where: []condition{lanes, track}}); err != nil {
				return nil, err
			}
			slices.Sort(all)
		}
		from, _ := slices.BinarySearch(all, span.From)
		before, _ := slices.BinarySearch(all, span.Before)
		found = slices.Clone(all[max(min(from, before), before-limit):before])
		slices.Reverse(found)
		return found, nil
	}
}

func (v View) filterPostings(filter *orbit.TaskFilter) (lists []postings) {
	tagged := func(field, value string) {
		if value != "" {
			lists = append(lists, v.postings(&tags.shape, "", "seq", equal("tag", queue.TagHash(field, value))))
		}
	}
	tagged(queue.BusinessKeyTag, filter.BusinessKey)
	tagged(queue.SerialKeyTag, filter.SerialKey)
	for _, label := range filter.Labels {
		tagged(queue.LabelTag, label)
	}
	if filter.Type != "" {
		lists = append(lists, v.postings(&specs.shape, "by_type", "seq", equal("type", filter.Type)))
	}
	switch filter.State {
	case "":
	case orbit.StatePending:
		lists = append(lists, v.postings(&items.shape, "", "seq", equal("track", int64(queue.TaskTrack))))
	case orbit.StateRunning:
		lists = append(lists, v.unfinished(v.Tasks.Leased, equal("lane", int64(queue.LeaseLane))))
	case orbit.StateNeedsReview:
		lists = append(lists, v.unfinished(v.Tasks.Held, equal("lane", int64(queue.HeldLane))))
	default:
		lists = append(lists, v.postings(&events.shape, "by_ending", "task_seq", equal("ending", string(filter.State))))
	}
	if len(lists) == 0 {
		lists = append(lists, v.postings(&specs.shape, "", "seq"))
	}
	return lists
}

// intersect returns the newest tasks of a span that are on every list, and what is left of the span.
func intersect(lists []postings, span Span, limit int) (common []int64, rest Span, err error) {
	rest = Span{From: span.From, Before: span.From}
	for i, list := range lists {
		seqs, err := list(span, limit)
		if err != nil || len(seqs) == 0 {
			return nil, rest, err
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
	lists := v.filterPostings(filter)
	for limit := want; span.From < span.Before; limit = min(2*limit, 4*orbit.MaxBatchItems) {
		seqs, rest, err := intersect(lists, span, limit)
		if err != nil {
			return err
		}
		for chunk := range slices.Chunk(seqs, min(want, v.SafeCount())) {
			// A state of its own for each chunk, so that tasks which do not match are not kept.
			tasks, err := queue.Open(v.Header, v.Tx).Read(chunk)
			if err != nil {
				return err
			}
			for i := range tasks {
				if tasks[i].Matches(filter) && !yield(&tasks[i]) {
					return nil
				}
			}
		}
		span = rest
	}
	return nil
}
