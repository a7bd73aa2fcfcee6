// Package archive is the file format of a backup: a line that names it, then chunks, then a digest.
//
// A chunk is its length as four big-endian bytes and one Zstandard frame with a checksum, so damage
// is found before a chunk is used. A length of 0 ends them. The digest is the SHA-256 of all bytes
// before it, and so also finds chunks that are missing or out of order.
package archive

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"io"

	"github.com/klauspost/compress/zstd"
)

const (
	magic = "orbit backup 1\n"
	// maxChunk is far above the largest row.
	maxChunk = 128 << 20
)

// ErrDamaged means that an archive is not as it was written.
var ErrDamaged = errors.New("the backup is damaged or cut short; use another copy")

// Writer writes an archive.
type Writer struct {
	out     io.Writer
	digest  hash.Hash
	encoder *zstd.Encoder
	frame   []byte
}

// NewWriter starts an archive. It is whole once Finish has returned.
func NewWriter(out io.Writer) (*Writer, error) {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest))
	if err != nil {
		return nil, err
	}
	digest := sha256.New()
	w := &Writer{out: io.MultiWriter(out, digest), digest: digest, encoder: encoder}
	_, err = io.WriteString(w.out, magic)
	return w, err
}

// Add writes a chunk, which must not be empty.
func (w *Writer) Add(chunk []byte) error {
	w.frame = w.encoder.EncodeAll(chunk, append(w.frame[:0], 0, 0, 0, 0))
	binary.BigEndian.PutUint32(w.frame, uint32(len(w.frame)-4))
	_, err := w.out.Write(w.frame)
	return err
}

// Finish writes the end of the archive.
func (w *Writer) Finish() error {
	_, err := w.out.Write(make([]byte, 4))
	if err == nil {
		_, err = w.out.Write(w.digest.Sum(nil))
	}
	return err
}

// Reader reads an archive.
type Reader struct {
	in      io.Reader
	digest  hash.Hash
	decoder *zstd.Decoder
	frame   bytes.Buffer
	chunk   []byte
}

// NewReader checks that in starts as an archive does.
func NewReader(in io.Reader) (*Reader, error) {
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxChunk))
	if err != nil {
		return nil, err
	}
	digest := sha256.New()
	r := &Reader{in: io.TeeReader(in, digest), digest: digest, decoder: decoder}
	start, err := r.take(len(magic))
	if errors.Is(err, ErrDamaged) || err == nil && string(start) != magic {
		return nil, errors.New(`this is not a file that "orbit db backup" of this version wrote; if it was compressed or encrypted since, undo that first`)
	}
	return r, err
}

// take grows its buffer only as bytes arrive, since a length may be damaged.
func (r *Reader) take(count int) ([]byte, error) {
	r.frame.Reset()
	_, err := io.CopyN(&r.frame, r.in, int64(count))
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, ErrDamaged
	}
	return r.frame.Bytes(), err
}

// Next returns a chunk, which lasts until the next call. It returns io.EOF only once the whole archive has proved sound.
func (r *Reader) Next() ([]byte, error) {
	head, err := r.take(4)
	if err != nil {
		return nil, err
	}
	length := binary.BigEndian.Uint32(head)
	if length == 0 {
		return nil, r.end()
	} else if length > maxChunk {
		return nil, ErrDamaged
	}
	frame, err := r.take(int(length))
	if err != nil {
		return nil, err
	}
	if r.chunk, err = r.decoder.DecodeAll(frame, r.chunk[:0]); err != nil {
		return nil, fmt.Errorf("%w (%w)", ErrDamaged, err)
	}
	return r.chunk, nil
}

func (r *Reader) end() error {
	want := r.digest.Sum(nil)
	rest, err := io.ReadAll(io.LimitReader(r.in, sha256.Size+1))
	switch {
	case err != nil:
		return err
	case !bytes.Equal(rest, want):
		return ErrDamaged
	}
	return io.EOF
}
