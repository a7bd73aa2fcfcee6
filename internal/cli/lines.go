package cli

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"

	"golang.org/x/sync/semaphore"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/jsonx"
)

// Line is a line of a JSON Lines file that is not blank: its value, or why it has none.
type Line[T any] struct {
	Number int
	Value  T
	Err    *orbit.Error

	size int64
}

// readAhead bounds the bytes of lines that are read and not yet handled.
const readAhead = orbit.MaxRequestBytes

// decodeText drops a byte-order mark, and reads what follows as the mark says.
func decodeText(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// ReadLines parses a JSON Lines stream of any length, and calls handle with its lines in order.
// Each call gets what was read during the one before, so no line waits for a slow writer's next.
func ReadLines[T any](ctx context.Context, r io.Reader, parse func([]byte) (T, error), handle func([]Line[T]) error) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	lines, room := make(chan Line[T], orbit.MaxBatchItems), semaphore.NewWeighted(readAhead)
	var readErr error
	go func() {
		defer close(lines)
		readErr = scanLines(r, func(number int, text []byte) error {
			line := Line[T]{Number: number, size: int64(len(text))}
			if err := room.Acquire(ctx, line.size); err != nil {
				return err
			}
			var err error
			if line.Value, err = parse(text); err != nil {
				line.Err = orbit.CodeInvalid.Errorf("%v", err)
			}
			select {
			case lines <- line:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		})
	}()
	for {
		var batch []Line[T]
		select {
		case <-ctx.Done():
			return ctx.Err()
		case first, more := <-lines:
			if !more {
				return readErr
			}
			batch = append(batch, first)
		}
		for len(lines) > 0 && len(batch) < orbit.MaxBatchItems {
			batch = append(batch, <-lines)
		}
		if err := handle(batch); err != nil {
			return err
		}
		for i := range batch {
			room.Release(batch[i].size)
		}
	}
}

func scanLines(r io.Reader, each func(number int, text []byte) error) error {
	scanner := bufio.NewScanner(decodeText(bufio.NewReaderSize(r, 64<<10)))
	scanner.Buffer(nil, readAhead)
	// The scanner searches a line again after each read, so short reads would cost the square of its length.
	searched := 0
	scanner.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if !atEOF && bytes.IndexByte(data[searched:], '\n') < 0 {
			searched = len(data)
			return 0, nil, nil
		}
		searched = 0
		return bufio.ScanLines(data, atEOF)
	})
	number, started := 0, false
	for scanner.Scan() {
		number++
		// Files that were joined have a mark at the start of each.
		text := bytes.TrimSpace(jsonx.TrimBOM(scanner.Bytes()))
		if len(text) == 0 {
			continue
		}
		if !started && (text[0] == '[' || string(text) == "{") {
			return orbit.CodeInvalid.Errorf("line %d starts an array or indented JSON, but each line must be one whole object; jq -c '.[]' converts an array, and jq -c . indented objects", number)
		}
		if !started && bytes.Contains(text, []byte("}\r{")) {
			return orbit.CodeInvalid.Errorf("the lines end in CR alone; save the file with LF or CRLF line ends")
		}
		started = true
		if err := each(number, text); err != nil {
			return err
		}
	}
	if errors.Is(scanner.Err(), bufio.ErrTooLong) {
		return orbit.CodeTooLarge.Errorf("line %d is longer than the limit of %d MiB, so reading stopped there", number+1, readAhead>>20)
	}
	return scanner.Err()
}
