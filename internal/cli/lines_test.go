package cli_test

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"golang.org/x/text/encoding/unicode"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/cli"
)

func asText(text []byte) (string, error) { return string(text), nil }

func readAll(t *testing.T, input string) (got []string, err error) {
	err = cli.ReadLines(t.Context(), strings.NewReader(input), asText, func(lines []cli.Line[string]) error {
		for _, line := range lines {
			got = append(got, fmt.Sprint(line.Number, line.Value))
		}
		return nil
	})
	return got, err
}

func TestLinesAsEditorsSaveThem(t *testing.T) {
	const clean = "{\"a\":\"é\"}\n\n{\"b\":2}\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	for name, input := range map[string]string{
		"clean": clean, "mark": "\uFEFF" + clean, "UTF-16": utf16, "no last line end": strings.TrimSpace(clean),
		"CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "spaces": strings.ReplaceAll(clean, "\n", " \t\n"),
		"joined files": "\uFEFF{\"a\":\"é\"}\n\n\uFEFF{\"b\":2}\n",
	} {
		if got, err := readAll(t, input); err != nil || !slices.Equal(got, []string{`1{"a":"é"}`, `3{"b":2}`}) {
			t.Errorf("%s: read %q, %v", name, got, err)
		}
	}
}

func TestInvalidBytesAreLeftForTheParserToRefuse(t *testing.T) {
	if got, err := readAll(t, "\uFEFF{\"\xff\"}"); err != nil || !slices.Equal(got, []string{"1{\"\xff\"}"}) {
		t.Errorf("read %q, %v", got, err)
	}
}

func TestOtherLayoutsAreRefusedWhole(t *testing.T) {
	for input, cause := range map[string]string{"[\n{}\n]": "array", "{\n\"a\":\n{}\n}": "indented", "{}\r{}\r": "CR alone"} {
		if got, err := readAll(t, input); len(got) > 0 || err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: read %q, %v", input, got, err)
		}
	}
}

func TestALineWithNoEndIsRefused(t *testing.T) {
	got, err := readAll(t, "{}\n"+strings.Repeat("x", orbit.MaxRequestBytes+1))
	if len(got) != 1 || !errors.Is(err, orbit.ErrTooLarge) || !strings.Contains(err.Error(), "line 2") {
		t.Errorf("read %d lines, %v", len(got), err)
	}
}

// endless repeats a line for ever.
type endless struct {
	line string
	read atomic.Int64
}

func (e *endless) Read(buffer []byte) (int, error) {
	count := copy(buffer, e.line[e.read.Load()%int64(len(e.line)):])
	e.read.Add(int64(count))
	return count, nil
}

func TestReadingWaitsForTheHandler(t *testing.T) {
	for _, size := range []int{10, 1 << 20} {
		synctest.Test(t, func(t *testing.T) {
			input := &endless{line: strings.Repeat("x", size) + "\n"}
			err := cli.ReadLines(t.Context(), input, asText, func([]cli.Line[string]) error {
				synctest.Wait()
				return io.ErrClosedPipe
			})
			if limit := min(3000*size, 20<<20) + 64<<10; !errors.Is(err, io.ErrClosedPipe) || input.read.Load() > int64(limit) {
				t.Errorf("read %d bytes ahead with lines of %d, %v", input.read.Load(), size, err)
			}
		})
	}
}
