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

// tagsOf returns the rows for some of the tags of tasks that are in order, in the order of their key.
func tagsOf(tasks []*queue.Spec, wanted func(blockTag) bool) (rows []*tag) {
	latest := map[queue.Tag]*tag{}
	for _, task := range tasks {
		for next := range task.Tags {
			if !wanted(blockTag{next, blockOf(task.Seq)}) {
				continue
			}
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

type blockTag struct {
	queue.Tag
	block int64
}

func (tx *Tx) writeTags(added []*queue.Spec, done *rewrite[queue.Spec]) {
	if len(done.before) == 0 {
		tags.insert(tx, failOnConflict, tagsOf(added, func(blockTag) bool { return true })...)
		return
	}
	// The other tags of the neighbours stay as they are.
	changed := map[blockTag]bool{}
	for _, task := range slices.Concat(added, done.removed) {
		for next := range task.Tags {
			changed[blockTag{next, blockOf(task.Seq)}] = true
		}
	}
	isChanged := func(t blockTag) bool { return changed[t] }
	tx.removeTags(tagsOf(done.before, isChanged))
	tags.insert(tx, failOnConflict, tagsOf(done.after, isChanged)...)
}

// removeTags takes a statement for each tag or one for each block, whichever are fewer.
func (tx *Tx) removeTags(rows []*tag) {
	byBlock, hashes := map[int64][]int64{}, map[int64]bool{}
	for _, row := range rows {
		byBlock[row.block], hashes[row.hash] = append(byBlock[row.block], row.hash), true
	}
	if len(hashes) <= len(byBlock) {
		tags.remove(tx, rows...)
		return
	}
	for block, all := range byBlock {
		for chunk := range slices.Chunk(all, tx.dialect.syntax().maxList) {
			tx.removeWhere(&tags.shape, equal(queueColumn, tx.queue), tx.dialect.in("tag", vectorOf(chunk)), equal("block", block))
		}
	}
}
