package cli

import (
	"bytes"
	"encoding/json/jsontext"
	"fmt"
	"io"
	"os"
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

// Reply prints the reply to a call as JSON, or else field by field. It returns the call's error, if there is one.
func Reply[T any](asJSON bool, reply *T, err error) error {
	switch {
	case err != nil:
		return err
	case asJSON:
		return JSON(os.Stdout, reply)
	}
	return Fields(os.Stdout, reply)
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

// PrintableLines is [Printable] for text that may keep its line ends and tabs.
func PrintableLines(text string) string {
	var safe strings.Builder
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		if unicode.IsGraphic(r) || r == '\n' || r == '\t' {
			safe.WriteRune(r)
		} else {
			safe.WriteString(strings.Trim(strconv.QuoteRuneToGraphic(r), "'"))
		}
	}
	return safe.String()
}

// Fields writes a struct with one field to a line, under the names that it has in JSON.
func Fields[T any](w io.Writer, value T) error {
	data, err := jsonx.Encode(value)
	if err != nil {
		return err
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data))
	if _, err := decoder.ReadToken(); err != nil {
		return err
	}
	var rows [][]string
	for decoder.PeekKind() == '"' {
		token, err := decoder.ReadToken()
		if err != nil {
			return err
		}
		name := token.String()
		field, err := decoder.ReadValue()
		if err != nil {
			return err
		}
		rows = append(rows, []string{name, Plain(field)})
	}
	return Table(w, rows)
}

// Plain returns the text of a JSON string, and any other value as it is spelled.
func Plain(value []byte) string {
	if text, err := jsontext.AppendUnquote(nil, value); err == nil {
		return string(text)
	}
	return string(value)
}
