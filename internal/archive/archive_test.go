package archive

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"testing"
)

var chunks = []string{"first", "other", "third, and longer than both"}

// written returns an archive of the chunks, and where each of them starts.
func written(t *testing.T) (data []byte, starts []int) {
	var out bytes.Buffer
	w, err := NewWriter(&out)
	for _, chunk := range chunks {
		starts, err = append(starts, out.Len()), errors.Join(err, w.Add([]byte(chunk)))
	}
	if err := errors.Join(err, w.Finish()); err != nil {
		t.Fatal(err)
	}
	return out.Bytes(), starts
}

func readAll(data []byte) (read []string, err error) {
	r, err := NewReader(bytes.NewReader(data))
	for err == nil {
		var chunk []byte
		if chunk, err = r.Next(); err == nil {
			read = append(read, string(chunk))
		}
	}
	if errors.Is(err, io.EOF) {
		return read, nil
	}
	return nil, err
}

func TestOnlyTheArchiveAsWrittenIsRead(t *testing.T) {
	data, starts := written(t)
	if read, err := readAll(data); !slices.Equal(read, chunks) {
		t.Fatalf("read %q: %v", read, err)
	}
	damaged := [][]byte{
		append(slices.Clone(data), 0),
		slices.Concat(data[:starts[1]], data[starts[2]:]),
		slices.Concat(data[:starts[0]], data[starts[1]:starts[2]], data[starts[0]:starts[1]], data[starts[2]:]),
	}
	for at := range data {
		changed := slices.Clone(data)
		changed[at] ^= 1 << (at % 8)
		damaged = append(damaged, changed, data[:at])
	}
	for _, file := range damaged {
		if _, err := readAll(file); err == nil {
			t.Errorf("%x was taken for whole", file)
		}
	}
}
