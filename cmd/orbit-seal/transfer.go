package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"sync"
	"unicode/utf8"

	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/cli"
)

// outcome is what became of one file of an import or export.
type outcome string

const (
	copied    outcome = "copied"
	unchanged outcome = "unchanged"
	skipped   outcome = "skipped"
	refused   outcome = "refused"
)

// failuresInARow is when failures of the service stop being the fault of single files.
const failuresInARow = 8

// transfer runs the files of an import or export in parallel, and reports on them.
type transfer struct {
	prefix, reportFile string
	jobs               int

	group    *errgroup.Group
	stopped  context.Context
	progress *cli.Progress

	mu       sync.Mutex
	report   *os.File
	counts   map[outcome]int64
	done     int64
	failures int
	// retry counts the files that may well go through another time.
	retry int
}

// reportLine is a line of --report.
type reportLine struct {
	Name    string  `json:"name"`
	Outcome outcome `json:"outcome"`
	Reason  string  `json:"reason"`
}

func (t *transfer) addFlags(flags *pflag.FlagSet, prefixUsage string) {
	flags.StringVar(&t.prefix, "prefix", "", prefixUsage)
	flags.StringVar(&t.reportFile, "report", "", "a file for what was refused or skipped, as JSON lines")
	flags.IntVar(&t.jobs, "jobs", 8, "how many files are moved at once")
}

// run calls feed, which calls start for each of about total files.
func (t *transfer) run(ctx context.Context, r *remote, total int64, feed func(context.Context) error) (err error) {
	if t.jobs < 1 || t.jobs > 256 {
		return orbit.CodeInvalid.Errorf("--jobs is %d; it must be from 1 to 256", t.jobs)
	}
	if t.reportFile != "" {
		if t.report, err = os.Create(t.reportFile); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, t.report.Close()) }()
	}
	t.counts, t.progress = map[outcome]int64{copied: 0, unchanged: 0, skipped: 0, refused: 0}, cli.NewProgress(total)
	t.group, t.stopped = errgroup.WithContext(ctx)
	t.group.SetLimit(t.jobs)
	fed := feed(t.stopped)
	err = cmp.Or(t.group.Wait(), fed, ctx.Err())
	if t.progress.Close(); r.json {
		err = errors.Join(err, cli.JSON(os.Stdout, t.counts))
	} else {
		fmt.Println(t.summary())
	}
	switch {
	case err != nil:
		return fmt.Errorf("stopped early; run it again to go on: %w", err)
	case t.retry > 0:
		return fmt.Errorf("refused: %d, of which %d may go through if you run it again", t.counts[refused], t.retry)
	case t.counts[refused] > 0:
		return fmt.Errorf("refused: %d; the rest is done", t.counts[refused])
	}
	return nil
}

func (t *transfer) summary() string {
	return fmt.Sprintf("%d copied, %d unchanged, %d skipped, %d refused", t.counts[copied], t.counts[unchanged], t.counts[skipped], t.counts[refused])
}

// start moves one file as soon as a job is free.
func (t *transfer) start(name string, move func() (outcome, error)) {
	t.group.Go(func() error {
		result, err := move()
		if err != nil && t.stopped.Err() != nil {
			return nil
		}
		if err != nil && result != skipped {
			result = refused
		}
		return t.record(name, result, err)
	})
}

// record counts a file, and returns an error if there is no use in going on.
func (t *transfer) record(name string, result outcome, cause error) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch cli.Status(cause) {
	case cli.StatusDenied:
		return cause
	case cli.StatusTryLater, cli.StatusOutcomeUnknown:
		if t.retry, t.failures = t.retry+1, t.failures+1; t.failures >= failuresInARow {
			return cause
		}
	default:
		t.failures = 0
	}
	t.counts[result]++
	t.done++
	t.progress.Show(t.done, t.summary())
	if result == refused {
		t.progress.Note("%s: %v", cli.Printable(name), cause)
	}
	if cause == nil || t.report == nil {
		return nil
	}
	return cli.JSON(t.report, reportLine{validText(name), result, validText(cause.Error())})
}

// validText spells out the bytes of a name that JSON could not hold.
func validText(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	return strconv.Quote(text)
}
