package store

import (
	"cmp"
	"slices"

	"github.com/orbit-tasks/orbit/internal/queue"
)

// tag says which tasks of one block have a value in a field.
type tag struct {
	hash, block int64
	members     members
}

var tags = declare(shape{
	name: "orbit_tags", perQueue: true, keyLength: 2,
	comment: "Finds tasks by type, business key, serial key, label, group or schedule.",
},
	number("tag", "A hash of the field and its value.", func(r *tag) *int64 { return &r.hash }),
	number("block", "The tasks' block in orbit_tasks.", func(r *tag) *int64 { return &r.block }),
	number("members", "A bit for each of the tasks, as in orbit_tasks.", func(r *tag) *members { return &r.members }),
)

var troubles = declare(shape{
	name: "orbit_troubles", perQueue: true, keyLength: 1,
	comment: "Finds the unfinished tasks that have had an error, or were handed back for want of a handler.",
},
	number("seq", "The task.", func(r *queue.Trouble) *int64 { return &r.Seq }),
)

// tagsOf returns the rows for tasks that are in order, in the order of their key.
func tagsOf(tasks []*queue.Spec) (rows []*tag) {
	latest := map[queue.Tag]*tag{}
	for _, task := range tasks {
		for next := range task.Tags {
			row := latest[next]
			if row == nil || row.block != blockOf(task.Seq) {
				row = &tag{hash: next.Hash(), block: blockOf(task.Seq)}
				rows, latest[next] = append(rows, row), row
			}
			row.members |= member(task.Seq)
		}
	}
	slices.SortFunc(rows, func(a, b *tag) int { return cmp.Or(cmp.Compare(a.hash, b.hash), cmp.Compare(a.block, b.block)) })
	// Values whose hashes collide share a row.
	merged := rows[:0]
	for _, row := range rows {
		if last := len(merged) - 1; last >= 0 && merged[last].hash == row.hash && merged[last].block == row.block {
			merged[last].members |= row.members
		} else {
			merged = append(merged, row)
		}
	}
	return merged
}

func (tx *Tx) writeTags(done *rewrite[queue.Spec]) {
	before, stale := tagsOf(done.before), map[tag]bool{}
	for _, row := range before {
		stale[*row] = true
	}
	added := slices.DeleteFunc(tagsOf(done.after), func(row *tag) bool {
		stored := stale[*row]
		delete(stale, *row)
		return stored
	})
	tags.write(tx, &queue.Delta[tag]{Added: added, Removed: slices.DeleteFunc(before, func(row *tag) bool { return !stale[*row] })})
}
