package pdf

import "slices"

// Revision returns the document as it was when the file had a given size. It returns nil if the
// file's history does not lead back to that state.
func (d *Document) Revision(size int64) *Document {
	if size == d.size {
		return d
	}
	offset := d.base + d.startxref(size)
	newest := slices.IndexFunc(d.sections, func(s section) bool { return s.offset == offset })
	if newest < 0 || d.rebuilt || slices.ContainsFunc(d.sections[newest:], func(s section) bool { return s.offset >= size }) {
		return nil
	}
	return &Document{file: d.file, newest: newest, size: size}
}

// ChangedSince lists the numbers of the objects that were written, moved or freed after an earlier
// revision.
func (d *Document) ChangedSince(earlier *Document) []int {
	var changed []int
	for _, s := range d.sections[min(d.newest, earlier.newest):earlier.newest] {
		for _, num := range s.nums {
			before, after := earlier.find(int(num)), d.find(int(num))
			if before == after || before >= 0 && after >= 0 && samePlace(d.entries[before], d.entries[after]) {
				continue
			}
			changed = append(changed, int(num))
			// Replacing an object stream replaces its objects with no new entry for them.
			if stream := earlier.Stream(Ref{Num: int(num)}); stream != nil && stream.Dict["First"] != nil {
				held, err := earlier.objectStream(before)
				if d.fail(err); err == nil {
					changed = append(changed, held.nums...)
				}
			}
		}
	}
	slices.Sort(changed)
	return slices.Compact(changed)
}

func samePlace(a, b entry) bool { return a.kind == b.kind && a.place == b.place && a.slot == b.slot }
