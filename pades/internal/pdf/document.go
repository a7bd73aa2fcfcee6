package pdf

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
)

// Document is one revision of a file. Its methods return zero values for what is missing or
// unreadable, and Err then tells the two apart. It is not safe for concurrent use.
type Document struct {
	*file
	// newest is the first of the file's sections that belongs to this revision.
	newest int
	size   int64
}

// file is what the revisions of a document share.
type file struct {
	source  *source
	version string
	// header is the offset of "%PDF-", and base is the one from which the file counts its offsets.
	header, base int64
	sections     []section
	entries      []entry
	security     *security
	// rebuilt is set if the cross-reference was made by Rebuild and is not in the file.
	rebuilt bool

	objects       map[cacheKey]Object
	objectStreams map[int]*objectStream
	held          int // Bytes in objectStreams.
	inflated      int64
	depth         int
	err           error
}

// cacheKey names a version of an object, and of the object stream that holds it, by their entries.
type cacheKey struct{ entry, container int }

// headerWindow is how far into a file viewers look for its header.
const headerWindow = 1024

var (
	headerPattern = regexp.MustCompile(`%PDF-(\d\.\d)`)
	objectPattern = regexp.MustCompile(`\d\s+\d+\s+obj\b|\bxref\s+\d`)
)

// begin checks that a file starts and ends like a PDF.
func begin(reader io.ReaderAt, size int64) (*Document, error) {
	s := &source{reader: reader, size: size}
	head := s.read(0, 64*headerWindow)
	match := headerPattern.FindSubmatchIndex(head)
	switch {
	case match == nil:
		return nil, cmp.Or(s.err, fmt.Errorf("%w: it does not start with %%PDF", ErrNotPDF))
	case match[0] >= headerWindow:
		return nil, fmt.Errorf("%w: %d other bytes come before %%PDF, and viewers allow %d", ErrNotPDF, match[0], headerWindow-1)
	}
	end := s.lastIndex("%%EOF", size)
	// Objects after the last marker are the start of a revision whose end is missing.
	if end < 0 || objectPattern.Match(s.read(end, 4096)) {
		return nil, cmp.Or(s.err, ErrTruncated)
	}
	header := int64(match[0])
	return &Document{size: size, file: &file{
		source: s, version: string(head[match[2]:match[3]]), header: header, base: header,
		objects: map[cacheKey]Object{}, objectStreams: map[int]*objectStream{},
	}}, nil
}

// Open reads a file's cross-reference, and unlocks the file if it is encrypted.
func Open(reader io.ReaderAt, size int64, password string) (*Document, error) {
	d, err := begin(reader, size)
	if err != nil {
		return nil, err
	}
	start := d.startxref(size)
	err = d.readSections(d.base + start)
	if errors.Is(err, ErrDamaged) && d.base > 0 {
		d.base, d.sections, d.entries = 0, nil, nil
		err = d.readSections(start)
	}
	if err == nil {
		err = d.unlock(password)
	}
	if err == nil && d.Dict(d.Catalog()["Pages"]) == nil {
		err = fmt.Errorf("%w: it has no pages", ErrDamaged)
	}
	if err = cmp.Or(d.Err(), err); err != nil {
		return nil, err
	}
	return d, nil
}

// startxref returns the last cross-reference offset written before end, or -1.
func (d *Document) startxref(end int64) int64 {
	if at := d.source.lastIndex("startxref", end); at >= 0 {
		if offset, ok := d.source.parser(at + int64(len("startxref"))).natural(); ok {
			return offset
		}
	}
	return -1
}

// Err returns the first error met in reading any revision of the file.
func (d *Document) Err() error { return cmp.Or(d.source.err, d.err) }

func (d *Document) fail(err error) { d.err = cmp.Or(d.err, err) }

// Try runs a function, and returns the damage that it met instead of keeping it for Err.
func (d *Document) Try(read func()) error {
	before := d.err
	d.err = nil
	read()
	met := d.err
	d.err = before
	return met
}

// Size is the revision's length in bytes.
func (d *Document) Size() int64 { return d.size }

// Bytes returns a part of the file.
func (d *Document) Bytes(offset, length int64) []byte { return d.source.read(offset, length) }

// Version is the version of PDF that the file declares.
func (d *Document) Version() string { return max(d.version, string(d.Name(d.Catalog()["Version"]))) }

// Trailer returns the revision's trailer.
func (d *Document) Trailer() Dict { return d.sections[d.newest].trailer }

// Catalog returns the root dictionary.
func (d *Document) Catalog() Dict { return d.Dict(d.Trailer()["Root"]) }

// Resolve follows a reference. Anything else is returned as it is.
func (d *Document) Resolve(object Object) Object {
	for range 8 {
		ref, ok := object.(Ref)
		if !ok {
			return object
		}
		object = d.load(ref.Num)
	}
	return nil
}

// maxCachedObjects bounds memory on a walk over a large file.
const maxCachedObjects = 20_000

func (d *Document) keyOf(num int) cacheKey {
	key := cacheKey{d.find(num), -1}
	if key.entry >= 0 && d.entries[key.entry].kind == compressed {
		key.container = d.find(int(d.entries[key.entry].place))
	}
	return key
}

func (d *Document) load(num int) Object {
	key := d.keyOf(num)
	if key.entry < 0 {
		return nil
	}
	e := d.entries[key.entry]
	if e.kind == plain && e.place >= d.size {
		d.fail(damaged("an object beyond the end", e.place))
		return nil
	}
	if object, ok := d.objects[key]; ok {
		return object
	}
	// An object stream's length or filter may refer back into the stream.
	if d.depth > 4 {
		d.fail(fmt.Errorf("%w: object %d depends on itself", ErrDamaged, num))
		return nil
	}
	d.depth++
	defer func() { d.depth-- }()
	var object Object
	var err error
	if e.kind == compressed {
		object, err = d.loadCompressed(e, key.container)
	} else {
		object, err = d.loadPlain(e)
	}
	if err != nil {
		d.fail(err)
		return nil
	}
	if len(d.objects) >= maxCachedObjects {
		clear(d.objects)
	}
	d.objects[key] = object
	return object
}

func (d *Document) loadPlain(e entry) (Object, error) {
	ref, object, err := d.source.parser(e.place).indirect()
	if err != nil {
		return nil, err
	}
	if ref.Num != int(e.num) {
		return nil, damaged("a misplaced object", e.place)
	}
	if d.security != nil && ref != d.Trailer()["Encrypt"] {
		object = mapStrings(object, func(s String) String { return String(d.security.decrypt(d.security.strings, ref, []byte(s))) })
	}
	return object, nil
}

// Dict resolves a dictionary.
func (d *Document) Dict(object Object) Dict { return d.resolveAs[Dict](object) }

// Array resolves an array.
func (d *Document) Array(object Object) Array { return d.resolveAs[Array](object) }

// Name resolves a name.
func (d *Document) Name(object Object) Name { return d.resolveAs[Name](object) }

// Stream resolves a stream.
func (d *Document) Stream(object Object) *Stream { return d.resolveAs[*Stream](object) }

// String resolves a string of bytes.
func (d *Document) String(object Object) []byte { return []byte(d.resolveAs[String](object)) }

// Float resolves a number.
func (d *Document) Float(object Object) float64 {
	value, _ := toFloat(d.Resolve(object))
	return value
}

// Int resolves a number as an integer.
func (d *Document) Int(object Object) int64 { return int64(max(-1<<53, min(d.Float(object), 1<<53))) }

func (d *Document) resolveAs[T Object](object Object) T {
	value, _ := d.Resolve(object).(T)
	return value
}

// streamLength returns the length of a stream's data, and whether its dictionary gives it rightly.
func (d *Document) streamLength(stream *Stream, declared int64) (length int64, right bool) {
	if declared >= 0 && d.source.parser(stream.offset+declared).keyword("endstream") {
		return declared, true
	}
	end := d.source.index("endstream", stream.offset)
	if end < 0 {
		return d.source.size - stream.offset, false
	}
	last := d.source.read(max(stream.offset, end-2), min(2, end-stream.offset))
	trimmed := bytes.TrimSuffix(bytes.TrimSuffix(last, []byte("\n")), []byte("\r"))
	return end - stream.offset - int64(len(last)-len(trimmed)), false
}

// Encoded returns a stream's data decrypted, with its filters still applied.
func (d *Document) Encoded(stream *Stream) []byte {
	length, _ := d.streamLength(stream, d.Int(stream.Dict["Length"]))
	if length > maxStreamBytes {
		d.fail(overLimit("bytes in a stream that has to be read", maxStreamBytes))
		return nil
	}
	data := d.source.read(stream.offset, length)
	if d.security != nil {
		data = d.security.decrypt(d.security.methodFor(stream), stream.ref, data)
	}
	return data
}

// Decoded returns a stream's content.
func (d *Document) Decoded(stream *Stream) []byte {
	if stream == nil {
		return nil
	}
	data, err := d.decode(stream)
	d.fail(err)
	return data
}
