package pdf

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
)

// Salvage is a damaged file whose objects were found by reading all of it.
type Salvage struct {
	*Document
	// Signed is set if any version of any object is a signature.
	Signed bool

	trailer    Dict
	containers []entry
	streams    []entry
	// lost holds the numbers whose last version is unreadable.
	lost map[int]bool
}

// Rebuild opens a file without trusting its cross-reference. An Update of the result writes a
// complete new one, so that even a repair only appends.
func Rebuild(reader io.ReaderAt, size int64, password string) (*Salvage, error) {
	d, err := begin(reader, size)
	if err != nil {
		return nil, err
	}
	d.rebuilt = true
	s := &Salvage{Document: d, trailer: Dict{}, lost: map[int]bool{}}
	err = s.scan()
	d.sections = []section{{trailer: s.trailer}}
	s.keepLastVersions()
	if err == nil {
		err = d.unlock(password)
	}
	if err == nil {
		err = s.unpack()
	}
	if err == nil {
		err = s.checkComplete()
	}
	if err = cmp.Or(d.Err(), err); err != nil {
		return nil, err
	}
	return s, nil
}

// scan reads the file from start to end, stepping over the data of streams.
func (s *Salvage) scan() error {
	for p := s.source.parser(s.header); ; {
		p.skipSpace()
		if p.discard(); p.peek() == endOfInput {
			return nil
		}
		start := p.offset()
		if p.keyword("trailer") {
			object, _ := p.object(0) // An unreadable trailer adds nothing.
			trailer, _ := object.(Dict)
			maps.Copy(s.trailer, trailer)
			continue
		}
		ref, object, err := p.indirect()
		switch {
		case errors.Is(err, ErrLimit):
			return err
		case ref.Num == 0:
			if p.keyword("endobj") || p.keyword("endstream") { // The next object may follow with no space.
				continue
			}
			if len(p.word()) == 0 {
				p.next()
			}
			continue
		case err != nil:
			s.lost[ref.Num] = true
			continue
		case ref.Num > maxObjects || len(s.entries) >= maxObjects:
			return overLimit("objects", maxObjects)
		}
		delete(s.lost, ref.Num)
		e := entry{place: start, num: int32(ref.Num), slot: int32(ref.Gen), kind: plain}
		s.entries = append(s.entries, e)
		s.note(e, object)
		if stream, ok := object.(*Stream); ok {
			declared, _ := stream.Dict["Length"].(Int)
			length, _ := s.streamLength(stream, min(int64(declared), s.size))
			p = s.source.parser(stream.offset + length)
		}
	}
}

func (s *Salvage) note(e entry, object Object) {
	switch value := object.(type) {
	case Dict:
		if inner, _ := value["V"].(Dict); value["ByteRange"] != nil || inner["ByteRange"] != nil {
			s.Signed = true
		}
		if value["Type"] == Name("Catalog") && s.trailer["Root"] == nil {
			s.trailer["Root"] = Ref{int(e.num), int(e.slot)}
		}
	case *Stream:
		switch value.Dict["Type"] {
		case Name("XRef"):
			maps.Copy(s.trailer, carriedOver(value.Dict))
		case Name("ObjStm"):
			s.containers = append(s.containers, e)
		default:
			s.streams = append(s.streams, e)
		}
	}
}

// keepLastVersions reduces entries, which are in file order for each number, to the last of each.
func (s *Salvage) keepLastVersions() {
	slices.Reverse(s.entries)
	slices.SortStableFunc(s.entries, func(a, b entry) int { return cmp.Compare(a.num, b.num) })
	s.entries = slices.CompactFunc(s.entries, func(a, b entry) bool { return a.num == b.num })
	clear(s.objects)
	clear(s.objectStreams)
}

func (s *Salvage) isCurrent(e entry) bool {
	i := s.find(int(e.num))
	return i >= 0 && s.entries[i] == e
}

// unpack lists the objects inside object streams.
func (s *Salvage) unpack() error {
	var packed []entry
	for _, container := range s.containers {
		if !s.isCurrent(container) {
			continue
		}
		stream, err := s.objectStream(s.find(int(container.num)))
		if err != nil {
			return err
		}
		for slot, num := range stream.nums {
			if i := s.find(num); i < 0 || s.entries[i].place < container.place {
				packed = append(packed, entry{place: int64(container.num), num: int32(num), slot: int32(slot), kind: compressed})
			}
		}
		if len(packed) > maxObjects {
			return overLimit("objects", maxObjects)
		}
		if s.trailer["Root"] == nil && bytes.Contains(stream.data, []byte("/Catalog")) {
			for _, num := range stream.nums {
				object, _ := (&parser{buffer: stream.data, at: stream.offsets[num]}).object(0) // Only a catalog matters.
				s.note(entry{num: int32(num)}, object)
			}
		}
	}
	s.entries = append(s.entries, packed...)
	s.sections[0].isStream = len(packed) > 0
	s.keepLastVersions()
	return nil
}

// checkComplete refuses a repair that would lose a page or what is drawn on one.
func (s *Salvage) checkComplete() error {
	if len(s.lost) > 0 {
		return fmt.Errorf("%w: object %d is unreadable", ErrDamaged, slices.Min(slices.Collect(maps.Keys(s.lost))))
	}
	count := 0
	for page := range s.Pages() {
		count++
		contents := s.List(page.Dict["Contents"])
		if page.Dict["Contents"] != nil && contents == nil || slices.ContainsFunc(contents, func(part Object) bool { return s.Stream(part) == nil }) {
			return fmt.Errorf("%w: the content of page %d is missing", ErrDamaged, count)
		}
	}
	if count == 0 || count < s.PageCount() {
		return fmt.Errorf("%w: pages are missing", ErrDamaged)
	}
	return nil
}

// Repair returns the bytes that make the file whole when appended: a new cross-reference, and
// again each stream that gives its own length wrongly.
func (s *Salvage) Repair() ([]byte, error) {
	update, copied := s.Update(), int64(0)
	for _, e := range s.streams {
		stream := s.Stream(Ref{Num: int(e.num)})
		if stream == nil || !s.isCurrent(e) {
			continue
		}
		// Viewers cope with a wrong length, so a file with very many of them keeps the rest.
		if length, right := s.streamLength(stream, s.Int(stream.Dict["Length"])); !right && copied+length <= maxObjectBytes {
			copied += length
			update.Set(stream.ref, &Stream{Dict: stream.Dict, Data: s.Encoded(stream)})
		}
	}
	return update.Encode(), s.Err()
}
