package pdf

import "fmt"

// objectStream is a decoded stream of objects.
type objectStream struct {
	data    []byte
	nums    []int
	offsets map[int]int
}

const maxHeldBytes = 16 << 20

// objectStream decodes the stream that an entry locates.
func (d *Document) objectStream(position int) (*objectStream, error) {
	if held := d.objectStreams[position]; held != nil {
		return held, nil
	}
	if position < 0 || d.entries[position].kind != plain {
		return nil, fmt.Errorf("%w: an object stream is missing", ErrDamaged)
	}
	e := d.entries[position]
	object, err := d.loadPlain(e)
	if err != nil {
		return nil, err
	}
	stream, ok := object.(*Stream)
	if !ok {
		return nil, damaged("no object stream", e.place)
	}
	data, err := d.decode(stream)
	if err != nil {
		return nil, err
	}
	held, first := &objectStream{data: data, offsets: map[int]int{}}, d.Int(stream.Dict["First"])
	p := &parser{buffer: data}
	for range min(d.Int(stream.Dict["N"]), maxObjects) {
		num, hasNum := p.natural()
		offset, hasOffset := p.natural()
		if !hasNum || !hasOffset || num > maxObjects || first < 0 || first+offset > int64(len(data)) {
			return nil, damaged("unreadable object stream", e.place)
		}
		held.nums = append(held.nums, int(num))
		held.offsets[int(num)] = int(first + offset)
	}
	if d.held += len(data); d.held > maxHeldBytes {
		clear(d.objectStreams)
		d.held = len(data)
	}
	d.objectStreams[position] = held
	return held, nil
}

func (d *Document) loadCompressed(e entry, container int) (Object, error) {
	stream, err := d.objectStream(container)
	if err != nil {
		return nil, err
	}
	offset, ok := stream.offsets[int(e.num)]
	if !ok {
		return nil, fmt.Errorf("%w: object %d is not in its stream", ErrDamaged, e.num)
	}
	return (&parser{buffer: stream.data[offset:min(len(stream.data), offset+maxObjectBytes)]}).object(0)
}
