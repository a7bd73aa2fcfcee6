package jsonx

import (
	"bytes"
	"sync"
)

// Buffer holds one message. Reusing buffers spares the garbage of growing one for each.
// Decoded values never point into one.
type Buffer struct{ bytes.Buffer }

// keptBytes is the largest buffer that is worth keeping.
const keptBytes = 4 << 20

var buffers = sync.Pool{New: func() any { return new(Buffer) }}

// NewBuffer returns an empty buffer.
func NewBuffer() *Buffer { return buffers.Get().(*Buffer) }

// Encode appends one of Orbit's own types.
func (b *Buffer) Encode(v any) error { return Write(&b.Buffer, v) }

// Free ends the use of the buffer and its bytes.
func (b *Buffer) Free() {
	if b.Cap() <= keptBytes {
		b.Reset()
		buffers.Put(b)
	}
}
