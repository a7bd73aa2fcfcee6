package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/cli"
	"github.com/orbit-tasks/orbit/internal/jsonx"
)

// fileTally is what became of a file's lines.
type fileTally struct {
	Submitted    int64 `json:"submitted"`
	AlreadyThere int64 `json:"already_there"`
	Refused      int64 `json:"refused"`
	// States counts the tasks after a wait.
	States map[orbit.State]int64 `json:"states,omitempty"`
}

func (t *fileTally) String() string {
	text := fmt.Sprintf("%d submitted, %d already there, %d refused", t.Submitted, t.AlreadyThere, t.Refused)
	for _, state := range orbit.States() {
		if count := t.States[state]; count > 0 {
			text += fmt.Sprintf("; %d %s", count, state)
		}
	}
	return text
}

// fileSubmit is one run of orbit submit --file.
type fileSubmit struct {
	queue *orbit.Queue
	keys  lineKeys
	tally fileTally
	// ids gets the id of each task on a line of its own.
	ids      io.Writer
	refusals refusals
	patience time.Duration
}

func submitFile(ctx context.Context, r *remote, queue *orbit.Queue, path, batch string, wait waiting) error {
	file, err := cli.Open(path)
	if err != nil {
		return orbit.CodeInvalid.Errorf("--file: %v", err)
	}
	defer func() { _ = file.Close() }()
	s := &fileSubmit{queue: queue, keys: lineKeys{batch: batch}, ids: io.Discard, patience: r.connection.Patience}
	defer s.keys.seen.close()
	if wait.wanted {
		err = s.submitAndWait(ctx, r, file, wait)
	} else {
		err = s.submit(ctx, file)
	}
	err = errors.Join(err, s.refusals.err("some lines were refused; correct them and run this again, which repeats none of the others"))
	if r.json {
		return cmp.Or(cli.JSON(os.Stdout, s.tally), err)
	}
	fmt.Println(s.tally.String())
	if s.tally.AlreadyThere > 0 {
		fmt.Fprintln(os.Stderr, "A line that this queue has had before makes no new task. To run such lines anew, add --batch NAME.")
	}
	return err
}

func (s *fileSubmit) submit(ctx context.Context, file *os.File) error {
	progress := cli.NewFileProgress(file)
	defer progress.Close()
	err := cli.ReadLines(ctx, progress, parseTaskLine, func(lines []cli.Line[taskLine]) error {
		return s.submitLines(ctx, lines, progress)
	})
	if err != nil && (ctx.Err() != nil || errors.Is(err, orbit.ErrOutcomeUnknown) || s.tally.Submitted+s.tally.AlreadyThere > 0) {
		return fmt.Errorf("%w\nOnly a part of the file may be stored. Run this again to go on: no line is repeated", err)
	}
	return err
}

// taskLine is a task, and the digest of the line that it came from.
type taskLine struct {
	request orbit.TaskRequest
	digest  lineDigest
}

func parseTaskLine(text []byte) (line taskLine, err error) {
	if err = jsonx.DecodeStrict(text, &line.request); err == nil && line.request.IdempotencyKey == "" {
		line.digest, err = digestLine(text)
	}
	return line, err
}

// submitLines stores lines, and waits for room when a quota is used up.
func (s *fileSubmit) submitLines(ctx context.Context, lines []cli.Line[taskLine], progress *cli.FileProgress) (err error) {
	for i := range lines {
		if line := &lines[i].Value; lines[i].Err == nil && line.request.IdempotencyKey == "" {
			if line.request.IdempotencyKey, err = s.keys.next(line.digest); err != nil {
				return err
			}
		}
	}
	for advanced := time.Now(); ; {
		rest, full, err := s.offer(ctx, lines, progress.Progress)
		if progress.Show(s.tally.String()); err != nil || full == nil {
			return err
		}
		if len(rest) < len(lines) {
			advanced = time.Now()
		}
		pause := max(time.Duration(full.RetryAfter), 200*time.Millisecond)
		if s.patience > 0 && time.Since(advanced)+pause > s.patience {
			return fmt.Errorf("line %d: %w\nA longer --patience waits longer for room", rest[0].Number, full)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
			lines = rest
		}
	}
}

// offer sends lines once. If a quota is full, rest is the lines from there on that are not stored.
func (s *fileSubmit) offer(ctx context.Context, lines []cli.Line[taskLine], progress *cli.Progress) (rest []cli.Line[taskLine], full *orbit.Error, err error) {
	requests := make([]orbit.TaskRequest, 0, len(lines))
	for _, line := range lines {
		if line.Err == nil {
			requests = append(requests, line.Value.request)
		}
	}
	results, err := s.queue.SubmitBatch(ctx, requests)
	if err != nil {
		return nil, nil, err
	}
	for _, line := range lines {
		result := orbit.SubmitResult{Error: line.Err}
		if line.Err == nil {
			result, results = results[0], results[1:]
		}
		if full == nil && result.Error != nil && result.Error.Code == orbit.CodeQuotaExceeded {
			full = result.Error
		}
		switch {
		case result.Error == nil:
			s.count(result.Task)
		case full != nil:
			// It may have been refused only because it runs after a line that found no room.
			rest = append(rest, line)
		default:
			s.refusals.add(progress, fmt.Sprint("line ", line.Number), result.Error)
			s.tally.Refused++
		}
	}
	return rest, full, nil
}

func (s *fileSubmit) count(task *orbit.Task) {
	if task.Duplicate {
		s.tally.AlreadyThere++
	} else {
		s.tally.Submitted++
	}
	fmt.Fprintln(s.ids, task.ID) // Flush reports the error.
}

// submitAndWait keeps the ids in a temporary file, since there may be any number of them.
func (s *fileSubmit) submitAndWait(ctx context.Context, r *remote, file *os.File, wait waiting) error {
	spool, err := os.CreateTemp("", "orbit-ids-*")
	if err != nil {
		return err
	}
	defer func() { _, _ = spool.Close(), os.Remove(spool.Name()) }()
	ids := bufio.NewWriter(spool)
	s.ids = ids
	if err := cmp.Or(s.submit(ctx, file), ids.Flush()); err != nil {
		return err
	}
	if _, err := spool.Seek(0, io.SeekStart); err != nil {
		return err
	}
	progress, scanner := cli.NewProgress(s.tally.Submitted+s.tally.AlreadyThere), bufio.NewScanner(spool)
	defer progress.Close()
	s.tally.States = map[orbit.State]int64{}
	var done int64
	err = wait.each(ctx, r, func(yield func(string) bool) {
		for more := true; more && scanner.Scan(); {
			more = yield(scanner.Text())
		}
	}, func(task *orbit.Task) error {
		s.tally.States[task.State]++
		done++
		progress.Show(done, fmt.Sprintf("%d done", done))
		return nil
	})
	return cmp.Or(scanner.Err(), err)
}
