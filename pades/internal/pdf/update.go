package pdf

import (
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"maps"
	"math/bits"
	"slices"
)

// Update collects the objects of an incremental update.
type Update struct {
	doc     *Document
	objects map[int]Object
	next    int
}

// Update starts an update to the newest revision.
func (d *Document) Update() *Update {
	return &Update{doc: d, objects: map[int]Object{}, next: d.NextNumber()}
}

// NextNumber is the lowest object number above all that the revision has used. Trailers that
// understate their size are common, so the entries count too.
func (d *Document) NextNumber() int {
	next := int(max(1, min(d.Int(d.Trailer()["Size"]), maxObjects/2)))
	for _, e := range slices.Backward(d.entries) {
		if int(e.section) >= d.newest {
			return max(next, int(e.num)+1)
		}
	}
	return next
}

// Add adds a new object.
func (u *Update) Add(object Object) Ref {
	ref := Ref{Num: u.next}
	u.next++
	u.Set(ref, object)
	return ref
}

// Set replaces an object.
func (u *Update) Set(ref Ref, object Object) { u.objects[ref.Num] = object }

// Resolve follows a reference as the file will after the update.
func (u *Update) Resolve(object Object) Object {
	if ref, ok := object.(Ref); ok && u.objects[ref.Num] != nil {
		return u.objects[ref.Num]
	}
	return u.doc.Resolve(object)
}

// Edit changes the value at a path of keys below an object. It rewrites only the innermost
// indirect object on the path, and makes the dictionaries that are missing.
func (u *Update) Edit(root Ref, path []Name, change func(old Object) Object) {
	u.edit(root, path, change)
}

// edit returns the value that the parent must now hold, or nil if the parent stays as it is.
func (u *Update) edit(object Object, path []Name, change func(Object) Object) Object {
	old := u.Resolve(object)
	var value Object
	if len(path) == 0 {
		if value = change(old); old != nil && Equal(old, value) {
			return nil
		}
	} else {
		dict, _ := old.(Dict)
		child := u.edit(dict[path[0]], path[1:], change)
		if child == nil {
			return nil
		}
		dict = dict.Clone()
		dict[path[0]], value = child, dict
	}
	if ref, ok := object.(Ref); ok && old != nil {
		u.Set(ref, value)
		return nil
	}
	return value
}

// Extend appends to the array at a path of keys below an object.
func (u *Update) Extend(root Ref, path []Name, items ...Object) {
	u.Edit(root, path, func(old Object) Object {
		array, _ := old.(Array)
		return slices.Concat(array, items)
	})
}

// carriedOver returns the entries of a trailer that describe the document, not the section.
func carriedOver(trailer Dict) Dict {
	kept := Dict{}
	for _, key := range []Name{"Root", "Info", "Encrypt", "ID"} {
		if trailer[key] != nil {
			kept[key] = trailer[key]
		}
	}
	return kept
}

// Encode writes the update, with a cross-reference of the kind that the file's newest has.
func (u *Update) Encode() []byte {
	d := u.doc
	out, listed := []byte("\n"), map[int]entry{}
	trailer := carriedOver(d.Trailer())
	if d.rebuilt {
		for num := range d.NextNumber() {
			listed[num] = entry{kind: free}
		}
		listed[0] = entry{kind: free, slot: 65535}
		for _, e := range d.entries {
			listed[int(e.num)] = e
		}
	} else {
		trailer["Prev"] = Int(d.sections[0].offset - d.base)
	}
	write := func(ref Ref, object Object) {
		out = append(Append(fmt.Appendf(out, "%d %d obj\n", ref.Num, ref.Gen), object), "\nendobj\n"...)
	}
	for _, num := range slices.Sorted(maps.Keys(u.objects)) {
		ref, object := Ref{Num: num}, u.objects[num]
		if i := d.find(num); i >= 0 && d.entries[i].kind == plain {
			ref.Gen = int(d.entries[i].slot)
		}
		if d.security != nil {
			object = d.security.encryptObject(ref, object)
		}
		listed[num] = entry{kind: plain, place: d.size + int64(len(out)), slot: int32(ref.Gen)}
		write(ref, object)
	}
	u.renewID(trailer)
	start := d.size + int64(len(out))
	if d.sections[0].isStream {
		listed[u.next] = entry{kind: plain, place: start}
		trailer["Size"] = Int(u.next + 1)
		write(Ref{Num: u.next}, u.xrefStream(listed, trailer, start))
	} else {
		trailer["Size"] = Int(u.next)
		out = append(Append(append(u.appendXrefTable(out, listed), "trailer\n"...), trailer), '\n')
	}
	return fmt.Appendf(out, "startxref\n%d\n%%%%EOF\n", start-d.base)
}

// renewID keeps the first half of the file's identifier, on which encryption depends.
func (u *Update) renewID(trailer Dict) {
	fresh := make([]byte, 16)
	_, _ = rand.Read(fresh) // It never fails.
	if old := u.doc.Array(trailer["ID"]); len(old) > 0 {
		trailer["ID"] = Array{old[0], String(fresh)}
	} else if u.doc.security == nil {
		trailer["ID"] = Array{String(fresh), String(fresh)}
	}
}

// runs splits the listed numbers into ascending runs without gaps.
func runs(listed map[int]entry) (result [][]int) {
	nums := slices.Sorted(maps.Keys(listed))
	for start, i := 0, 1; i <= len(nums); i++ {
		if i == len(nums) || nums[i] != nums[i-1]+1 {
			result, start = append(result, nums[start:i]), i
		}
	}
	return result
}

func (u *Update) written(e entry) int64 {
	if e.kind == plain {
		return e.place - u.doc.base
	}
	return e.place
}

func (u *Update) appendXrefTable(out []byte, listed map[int]entry) []byte {
	// Some readers renumber a table that does not start at 0.
	listed[0] = entry{kind: free, slot: 65535}
	out = append(out, "xref\n"...)
	for _, run := range runs(listed) {
		out = fmt.Appendf(out, "%d %d\n", run[0], len(run))
		for _, num := range run {
			e := listed[num]
			out = fmt.Appendf(out, "%010d %05d %c \n", u.written(e), e.slot, "fn"[e.kind])
		}
	}
	return out
}

func (u *Update) xrefStream(listed map[int]entry, trailer Dict, largest int64) *Stream {
	width := max(4, (bits.Len64(uint64(largest))+7)/8)
	var index Array
	var data []byte
	for _, run := range runs(listed) {
		index = append(index, Int(run[0]), Int(len(run)))
		for _, num := range run {
			e := listed[num]
			data = append(append(data, byte(e.kind)), binary.BigEndian.AppendUint64(nil, uint64(u.written(e)))[8-width:]...)
			data = binary.BigEndian.AppendUint16(data, uint16(e.slot))
		}
	}
	trailer["Type"], trailer["Index"], trailer["W"] = Name("XRef"), index, Array{Int(1), Int(width), Int(2)}
	return &Stream{Dict: trailer, Data: data}
}
