package store

import "github.com/orbit-tasks/orbit/internal/queue"

// Lines implements queue.Source.
func (tx *Tx) Lines(track int64, keys []string) ([]*queue.Line, error) {
	return tx.readIn(lines, walk{where: []condition{equal("track", track)}}, "serial_key", keys)
}

// KeyStates implements queue.Source.
func (tx *Tx) KeyStates(keys []string) ([]*queue.KeyState, error) {
	return tx.readIn(keyStates, walk{}, "serial_key", keys)
}

// KeyStatesBetween returns up to limit key states in order, from one key up to but not including another.
func (tx *Tx) KeyStatesBetween(from, before string, limit int) ([]*queue.KeyState, error) {
	return keyStates.read(tx, walk{limit: limit, where: []condition{compare("serial_key", ">=", from), compare("serial_key", "<", before)}})
}

// Progress implements queue.Source.
func (tx *Tx) Progress(seqs []int64) ([]*queue.Progress, error) {
	return tx.readIn(progress, walk{}, "seq", seqs)
}

// Entries implements queue.Source.
func (tx *Tx) Entries(ats []int64) ([]*queue.Entry, error) {
	return tx.readIn(entries, walk{}, "tick", ats)
}

// History implements queue.Source.
func (tx *Tx) History(seq int64, limit int) ([]*queue.Entry, error) {
	return entries.read(tx, walk{index: "by_task", where: []condition{equal("task_seq", seq)}, descending: true, limit: limit})
}

var entryHeads = entries.without("detail", "late_report")

// EntryHeads implements queue.Source.
func (tx *Tx) EntryHeads(seqs []int64, limit int) ([]*queue.Entry, error) {
	return tx.readIn(entryHeads, walk{index: "by_task", limit: limit}, "task_seq", seqs)
}

// TrackRows implements queue.Source.
func (tx *Tx) TrackRows(track int64, limit int) (rows queue.TrackRows, err error) {
	all := walk{where: []condition{equal("track", track)}, limit: limit}
	if rows.Items, err = tx.ItemRange(track, 0, queue.Never, limit); err == nil {
		rows.Lines, err = lines.read(tx, all)
	}
	if err == nil {
		rows.Acks, err = acks.read(tx, all)
	}
	return rows, err
}
