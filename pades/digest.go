package pades

import (
	"context"
	"crypto"
	"hash"
	"io"

	"github.com/orbit-tasks/orbit/pades/internal/pdf"
)

// digester hashes prefixes of a file. Asked for them in ascending order it reads the file once,
// however many signatures it has.
type digester struct {
	reader  io.ReaderAt
	running map[crypto.Hash]*runningHash
	buffer  []byte
}

type runningHash struct {
	state  hash.Hash
	length int64
}

// prefix returns a hash that has consumed the start of the file.
func (d *digester) prefix(ctx context.Context, algorithm crypto.Hash, length int64) (hash.Hash, error) {
	running := d.running[algorithm]
	if running == nil || running.length > length {
		running = &runningHash{state: algorithm.New()}
	}
	delete(d.running, algorithm)
	if err := d.feed(ctx, running.state, running.length, length); err != nil {
		return nil, err
	}
	running.length, d.running[algorithm] = length, running
	return running.state.(hash.Cloner).Clone() // Every hash of the standard library is one.
}

func (d *digester) feed(ctx context.Context, state hash.Hash, from, to int64) error {
	const chunk = 128 << 10
	if need := min(to-from, chunk); int64(len(d.buffer)) < need {
		d.buffer = make([]byte, need)
	}
	for ; from < to; from += chunk {
		part := d.buffer[:min(chunk, to-from)]
		if err := pdf.ReadFull(d.reader, part, from); err != nil {
			return err
		}
		if state.Write(part); ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return nil
}

// byteRange is what a signature covers: the file up to end, but for the gap that holds its value.
type byteRange struct{ gapStart, gapEnd, end int64 }

func (d *digester) sum(ctx context.Context, algorithm crypto.Hash, r byteRange) ([]byte, error) {
	state, err := d.prefix(ctx, algorithm, r.gapStart)
	if err != nil {
		return nil, err
	}
	err = d.feed(ctx, state, r.gapEnd, r.end)
	return state.Sum(nil), err
}
