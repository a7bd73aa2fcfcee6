package pdf

import (
	"bytes"
	"encoding/ascii85"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zlib"
	"golang.org/x/image/tiff/lzw"
)

// deflaters are kept because each holds large tables.
var deflaters = sync.Pool{New: func() any {
	writer, _ := zlib.NewWriterLevel(nil, 3) // The level is valid.
	return writer
}}

// Deflate makes a compressed stream.
func Deflate(dict Dict, data []byte) *Stream {
	var out bytes.Buffer
	writer := deflaters.Get().(*zlib.Writer)
	defer deflaters.Put(writer)
	writer.Reset(&out)
	_, _ = writer.Write(data) // A buffer takes any write.
	_ = writer.Close()
	dict = dict.Clone()
	dict["Filter"] = Name("FlateDecode")
	return &Stream{Dict: dict, Data: out.Bytes()}
}

// List resolves a value that is either an array or its only item.
func (d *Document) List(object Object) Array {
	switch value := d.Resolve(object).(type) {
	case nil:
		return nil
	case Array:
		return value
	default:
		return Array{value}
	}
}

func (d *Document) decode(stream *Stream) ([]byte, error) {
	data, parameters := d.Encoded(stream), d.List(stream.Dict["DecodeParms"])
	for i, filter := range d.List(stream.Dict["Filter"]) {
		var err error
		if data, err = unfilter(d.Name(filter), data); err == nil && i < len(parameters) {
			data, err = d.unpredict(d.Dict(parameters[i]), data)
		}
		if errors.Is(err, ErrLimit) {
			return nil, err
		} else if err != nil {
			return nil, damaged(fmt.Sprintf("unreadable stream (%v)", err), stream.offset)
		}
		if d.inflated += int64(len(data)); d.inflated > maxInflated+d.source.size {
			return nil, overLimit("bytes of compressed structure", maxInflated)
		}
	}
	return data, nil
}

func unfilter(filter Name, data []byte) ([]byte, error) {
	var reader io.Reader
	switch filter {
	case "Crypt":
		return data, nil
	case "FlateDecode", "Fl":
		// Viewers ignore the zlib header and checksum, and some writers get them wrong.
		reader = flate.NewReader(bytes.NewReader(data[min(2, len(data)):]))
	case "LZWDecode", "LZW":
		reader = lzw.NewReader(bytes.NewReader(data), lzw.MSB, 8)
	case "ASCII85Decode", "A85":
		data, _, _ = bytes.Cut(data, []byte("~"))
		reader = ascii85.NewDecoder(bytes.NewReader(data))
	case "ASCIIHexDecode", "AHx":
		text, err := (&parser{buffer: append(data, '>')}).hexString()
		decoded, _ := text.(String)
		return []byte(decoded), err
	default:
		return nil, fmt.Errorf("filter %q", filter)
	}
	decoded, err := io.ReadAll(io.LimitReader(reader, maxStreamBytes+1))
	if len(decoded) > maxStreamBytes {
		return nil, overLimit("bytes in a stream that has to be read", maxStreamBytes)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) && len(decoded) > 0 { // The writer flushed and did not close.
		err = nil
	}
	return decoded, err
}

// unpredict undoes a TIFF or PNG predictor, in place.
func (d *Document) unpredict(parameters Dict, data []byte) ([]byte, error) {
	predictor := d.Int(parameters["Predictor"])
	if predictor <= 1 {
		return data, nil
	}
	colors, columns, bits := max(1, d.Int(parameters["Colors"])), max(1, d.Int(parameters["Columns"])), d.Int(parameters["BitsPerComponent"])
	if bits != 0 && bits != 8 || colors > 32 || columns*colors > int64(len(data)) {
		return nil, errors.New("predictor")
	}
	pixel, width := int(colors), int(colors*columns)
	out, above := data[:0], make([]byte, width)
	for {
		kind := byte(1)
		if predictor >= 10 && len(data) > 0 {
			kind, data = data[0], data[1:]
		}
		if len(data) < width {
			return out, nil
		}
		out, data = append(out, data[:width]...), data[width:]
		row := out[len(out)-width:]
		for i := range row {
			var left, corner byte
			if i >= pixel {
				left, corner = row[i-pixel], above[i-pixel]
			}
			row[i] += predict(kind, left, above[i], corner)
		}
		above = row
	}
}

func predict(kind, left, up, corner byte) byte {
	switch kind {
	case 1:
		return left
	case 2:
		return up
	case 3:
		return byte((int(left) + int(up)) / 2)
	case 4:
		estimate := int(left) + int(up) - int(corner)
		distance := func(c byte) int { return max(estimate-int(c), int(c)-estimate) }
		if distance(left) <= min(distance(up), distance(corner)) {
			return left
		} else if distance(up) <= distance(corner) {
			return up
		}
		return corner
	}
	return 0
}
