package main

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/cli"
)

const jsonUsage = "print JSON for scripts, one value to a line"

func jsonFlag(flags *pflag.FlagSet) *bool { return flags.Bool("json", false, jsonUsage) }

// printList prints a reply as JSON, or else its items as a table under the heading's words.
func printList[R, T any](asJSON bool, reply R, items []T, heading string, row func(*T) []string) error {
	if asJSON {
		return cli.JSON(os.Stdout, reply)
	}
	rows := [][]string{strings.Fields(heading)}
	for i := range items {
		rows = append(rows, row(&items[i]))
	}
	return cli.Table(os.Stdout, rows)
}

// paging is the flags of a long listing.
type paging struct {
	page orbit.Page
	all  bool
}

func (p *paging) addFlags(flags *pflag.FlagSet) {
	flags.IntVar(&p.page.Limit, "limit", 0, "the size of a page; at most 1000 (default 100)")
	flags.StringVar(&p.page.Cursor, "cursor", "", "go on from the next_cursor of an earlier page")
	flags.BoolVar(&p.all, "all", false, "print every page")
}

// each calls printPage for the pages that the flags ask for.
func (p paging) each(asJSON bool, printPage func(orbit.Page) (nextCursor string, err error)) (err error) {
	if p.all {
		p.page.Limit = cmp.Or(p.page.Limit, orbit.MaxBatchItems)
	}
	for more := true; more; more = p.all {
		if p.page.Cursor, err = printPage(p.page); err != nil || p.page.Cursor == "" {
			return err
		}
	}
	if !asJSON {
		fmt.Fprintf(os.Stderr, "There are more: add --all, or --cursor %s\n", p.page.Cursor)
	}
	return nil
}

func timeCell(at time.Time) string {
	if at.IsZero() {
		return ""
	}
	return at.UTC().Format(time.RFC3339)
}

func numberCell[T int | int64](number T) string { return strconv.FormatInt(int64(number), 10) }

// briefCell fits the start of a long text into a column.
func briefCell(text string) string {
	const width = 60
	words := []rune(strings.Join(strings.Fields(text[:min(len(text), 16*width)]), " "))
	if len(words) > width {
		return string(words[:width-1]) + "…"
	}
	return string(words)
}
