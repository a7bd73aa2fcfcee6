package pdf

import (
	"cmp"
	"slices"
)

type entryKind uint8

const (
	free entryKind = iota
	plain
	compressed
)

// entry is one version of an object, as a cross-reference section lists it.
type entry struct {
	// place is the offset from the start of the file, or the number of the object stream.
	place int64
	num   int32
	// section counts from the newest, 0.
	section int32
	// slot is the generation, or the position in the object stream.
	slot int32
	kind entryKind
}

// section is one cross-reference table or stream.
type section struct {
	offset   int64
	trailer  Dict
	isStream bool
	nums     []int32
}

// readSections follows the chain of cross-reference sections from the newest.
func (d *Document) readSections(offset int64) error {
	for seen := map[int64]bool{}; ; {
		if seen[offset] {
			return damaged("a loop of cross-references", offset)
		}
		if seen[offset] = true; len(seen) > maxSections {
			return overLimit("revisions", maxSections)
		}
		trailer, err := d.readSection(offset)
		if err != nil {
			return err
		}
		previous, _ := trailer["Prev"].(Int)
		if previous == 0 {
			break
		}
		offset = d.base + int64(previous)
	}
	d.sortEntries()
	return nil
}

// sortEntries orders by number, and each object's versions from the newest. In a hybrid section the
// table marks as free what the stream lists, so the version in use comes first.
func (d *Document) sortEntries() {
	slices.SortFunc(d.entries, func(a, b entry) int {
		if a.num != b.num {
			return cmp.Compare(a.num, b.num)
		}
		return cmp.Or(cmp.Compare(a.section, b.section), cmp.Compare((a.kind+2)%3, (b.kind+2)%3), cmp.Compare(b.place, a.place))
	})
}

func (d *Document) readSection(offset int64) (trailer Dict, err error) {
	first := len(d.entries)
	p := d.source.parser(offset)
	isTable := p.keyword("xref")
	if !isTable {
		trailer, err = d.readXrefStream(p)
	} else if trailer, err = d.readXrefTable(p); err == nil {
		if hybrid, ok := trailer["XRefStm"].(Int); ok {
			_, err = d.readXrefStream(d.source.parser(d.base + int64(hybrid)))
		}
	}
	nums := make([]int32, len(d.entries)-first)
	for i := range nums {
		nums[i] = d.entries[first+i].num
	}
	d.sections = append(d.sections, section{offset: offset, trailer: trailer, isStream: !isTable, nums: nums})
	return trailer, err
}

func (d *Document) addEntry(num int64, kind entryKind, place, slot int64) error {
	if num < 0 || num > maxObjects || len(d.entries) >= maxObjects {
		return overLimit("objects", maxObjects)
	}
	if kind == plain && place == 0 { // Some writers list unused numbers so.
		kind = free
	} else if kind == plain {
		place += d.base
	}
	d.entries = append(d.entries, entry{place: place, num: int32(num), section: int32(len(d.sections)), slot: int32(slot), kind: kind})
	return nil
}

func (d *Document) readXrefTable(p *parser) (Dict, error) {
	for !p.keyword("trailer") {
		first, hasFirst := p.natural()
		count, hasCount := p.natural()
		if !hasFirst || !hasCount {
			return nil, p.fail("unreadable cross-reference table")
		}
		d.entries = slices.Grow(d.entries, int(min(count, (d.size-p.offset())/18, maxObjects)))
		for num := first; num < first+count; num++ {
			p.discard()
			offset, hasOffset := p.natural()
			gen, hasGen := p.natural()
			kind := free
			if p.keyword("n") {
				kind = plain
			}
			if !hasOffset || !hasGen || kind == free && !p.keyword("f") {
				return nil, p.fail("unreadable cross-reference entry")
			}
			if err := d.addEntry(num, kind, offset, gen); err != nil {
				return nil, err
			}
		}
	}
	object, err := p.object(0)
	trailer, ok := object.(Dict)
	if err == nil && !ok {
		err = p.fail("no trailer")
	}
	return trailer, err
}

func (d *Document) readXrefStream(p *parser) (Dict, error) {
	start, unreadable := p.offset(), p.fail("no cross-reference")
	own, object, err := p.indirect()
	stream, ok := object.(*Stream)
	if err != nil || !ok || stream.Dict["Type"] != Name("XRef") {
		return nil, unreadable
	}
	widths, index := directInts(stream.Dict["W"]), directInts(stream.Dict["Index"])
	if size, _ := stream.Dict["Size"].(Int); len(index) == 0 {
		index = []int64{0, int64(size)}
	}
	if len(widths) != 3 || slices.Min(widths) < 0 || slices.Max(widths) > 8 || widths[1] == 0 {
		return nil, unreadable
	}
	data, err := d.decode(stream)
	if err != nil {
		return nil, err
	}
	row := widths[0] + widths[1] + widths[2]
	d.entries = slices.Grow(d.entries, min(len(data)/int(row), maxObjects))
	for ; len(index) >= 2; index = index[2:] {
		for i := range index[1] {
			if int64(len(data)) < row {
				return nil, unreadable
			}
			var fields [3]int64
			for f, width := range widths {
				for _, c := range data[:width] {
					fields[f] = fields[f]<<8 | int64(c)
				}
				data = data[width:]
			}
			kind := free
			if widths[0] == 0 || fields[0] == 1 {
				kind = plain
			} else if fields[0] == 2 {
				kind = compressed
			}
			if index[0]+i == int64(own.Num) && kind == plain { // Nothing uses this entry, so writers get it wrong.
				fields[1] = start - d.base
			}
			if err := d.addEntry(index[0]+i, kind, fields[1], fields[2]); err != nil {
				return nil, err
			}
		}
	}
	return stream.Dict, nil
}

// directInts returns an array's integers, or nil if it holds anything else.
func directInts(object Object) []int64 {
	array, _ := object.(Array)
	var values []int64
	for _, item := range array {
		value, ok := item.(Int)
		if !ok {
			return nil
		}
		values = append(values, int64(value))
	}
	return values
}

// find returns the position in entries of the version of an object that this revision sees, or -1.
func (d *Document) find(num int) int {
	i, _ := slices.BinarySearchFunc(d.entries, num, func(e entry, num int) int {
		if int(e.num) != num {
			return cmp.Compare(int(e.num), num)
		}
		return cmp.Compare(int(e.section), d.newest)
	})
	if i == len(d.entries) || int(d.entries[i].num) != num || d.entries[i].kind == free {
		return -1
	}
	return i
}

// CheckOffsets reports whether every object is where the cross-reference says. A lazy reader would
// otherwise notice only the objects that it needs.
func (d *Document) CheckOffsets() error {
	if d.base != d.header {
		return damaged("offsets that ignore the bytes before the header", d.header)
	}
	var live []int32
	for i, e := range d.entries {
		if e.kind == plain && (i == 0 || d.entries[i-1].num != e.num) {
			live = append(live, int32(i))
		}
	}
	slices.SortFunc(live, func(a, b int32) int { return cmp.Compare(d.entries[a].place, d.entries[b].place) })
	for _, i := range live {
		e := d.entries[i]
		if ref, ok := d.source.parser(e.place).pair("obj"); !ok || ref.Num != int(e.num) {
			return cmp.Or(d.source.err, damaged("a misplaced object", e.place))
		}
	}
	return nil
}
