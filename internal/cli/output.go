package cli

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/orbit-tasks/orbit/internal/jsonx"
)

// JSON writes a value as one line.
func JSON[T any](w io.Writer, value T) error {
	data, err := jsonx.Encode(value)
	if err == nil {
		_, err = w.Write(append(data, '\n'))
	}
	return err
}

// Table writes rows in aligned columns. The first row is usually the heading.
func Table(w io.Writer, rows [][]string) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = Printable(cell)
		}
		_, _ = fmt.Fprintln(table, strings.Join(cells, "\t")) // Flush reports the error.
	}
	return table.Flush()
}

// Printable quotes users' text if it holds anything that a terminal would act on.
func Printable(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) || r == unicode.ReplacementChar }) {
		return strconv.QuoteToGraphic(text)
	}
	return text
}
