package pdf

import (
	"bytes"
	"fmt"
	"io"
)

const blockSize = 8 << 10

// source reads a file through a small cache of blocks.
type source struct {
	reader io.ReaderAt
	size   int64
	blocks [64]struct {
		start int64
		data  []byte
	}
	// err is the first failure to read. It outranks whatever was concluded from the missing bytes.
	err error
}

// ReadFull fills a buffer from a reader. A short read is an error.
func ReadFull(reader io.ReaderAt, buffer []byte, offset int64) error {
	n, err := reader.ReadAt(buffer, offset)
	if n == len(buffer) {
		return nil
	}
	if err == nil || err == io.EOF {
		err = io.ErrUnexpectedEOF
	}
	return fmt.Errorf("reading the PDF at byte %d: %w", offset+int64(n), err)
}

// read returns up to length bytes: fewer at the end of the file, and none after a failure.
func (s *source) read(offset, length int64) []byte {
	if offset < 0 || offset >= s.size || length <= 0 || s.err != nil {
		return nil
	}
	data := make([]byte, min(length, s.size-offset))
	if s.err = ReadFull(s.reader, data, offset); s.err != nil {
		return nil
	}
	return data
}

// from returns the bytes from an offset to the end of its block.
func (s *source) from(offset int64) []byte {
	if offset < 0 || offset >= s.size {
		return nil
	}
	start := offset - offset%blockSize
	block := &s.blocks[start/blockSize%int64(len(s.blocks))]
	if block.data == nil || block.start != start {
		if block.start, block.data = start, s.read(start, blockSize); block.data == nil {
			return nil
		}
	}
	return block.data[offset-start:]
}

// index finds the first marker at or after an offset, or returns -1.
func (s *source) index(marker string, offset int64) int64 {
	for window := int64(1 << 10); offset < s.size && s.err == nil; window = min(2*window, 1<<20) {
		if i := bytes.Index(s.read(offset, window+int64(len(marker))), []byte(marker)); i >= 0 {
			return offset + int64(i)
		}
		offset += window
	}
	return -1
}

// lastIndex finds the last marker that ends at or before an offset, or returns -1.
func (s *source) lastIndex(marker string, end int64) int64 {
	for window := int64(1 << 10); s.err == nil; window = min(2*window, 1<<20) {
		start := max(0, end-window)
		if i := bytes.LastIndex(s.read(start, end-start), []byte(marker)); i >= 0 {
			return start + int64(i)
		}
		if start == 0 {
			break
		}
		end = start + int64(len(marker))
	}
	return -1
}

// Appended reads as a file followed by more bytes.
type Appended struct {
	File io.ReaderAt
	Size int64
	Tail []byte
}

// ReadAt implements io.ReaderAt.
func (a Appended) ReadAt(buffer []byte, offset int64) (int, error) {
	var head int
	if offset < a.Size {
		head = int(min(int64(len(buffer)), a.Size-offset))
		if n, err := a.File.ReadAt(buffer[:head], offset); n < head || head == len(buffer) {
			return n, err
		}
	}
	n, err := bytes.NewReader(a.Tail).ReadAt(buffer[head:], offset+int64(head)-a.Size)
	return head + n, err
}
