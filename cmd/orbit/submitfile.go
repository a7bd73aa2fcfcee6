package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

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
	ids          io.Writer
	firstRefusal error
}

func submitFile(ctx context.Context, r *remote, queue *orbit.Queue, path, batch string, wait waiting) error {
	file, err := cli.Open(path)
	if err != nil {
		return orbit.CodeInvalid.Errorf("--file: %v", err)
	}
	defer func() { _ = file.Close() }()
	s := &fileSubmit{queue: queue, keys: lineKeys{batch: batch}, ids: io.Discard}
	defer s.keys.seen.close()
	if wait.wanted {
		err = s.submitAndWait(ctx, r, file, wait)
	} else {
		err = s.submit(ctx, file)
	}
	if s.tally.Refused > 0 {
		err = errors.Join(err, &cli.Exit{Status: cli.Status(s.firstRefusal), Err: errors.New(
			"some lines were refused; correct them and run this again, which repeats none of the others")})
	}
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
		defer func() { progress.Show(s.tally.String()) }()
		return s.submitLines(ctx, lines, progress.Progress)
	})
	if err != nil && s.tally.Submitted+s.tally.AlreadyThere > 0 {
		return fmt.Errorf("%w\nNot all of the file is stored. Run this again to go on: no line is repeated", err)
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
	if err != nil {
		return line, orbit.CodeInvalid.Errorf("%v", err)
	}
	return line, nil
}

func (s *fileSubmit) submitLines(ctx context.Context, lines []cli.Line[taskLine], progress *cli.Progress) (err error) {
	requests := make([]orbit.TaskRequest, 0, len(lines))
	for _, line := range lines {
		if line.Err != nil {
			continue
		}
		request := line.Value.request
		if request.IdempotencyKey == "" {
			if request.IdempotencyKey, err = s.keys.next(line.Value.digest); err != nil {
				return err
			}
		}
		requests = append(requests, request)
	}
	results, err := s.queue.SubmitBatch(ctx, requests)
	if err != nil {
		return err
	}
	for _, line := range lines {
		if line.Err == nil {
			line.Err, results = s.count(results[0]), results[1:]
		}
		if line.Err != nil {
			s.tally.Refused++
			s.firstRefusal = cmp.Or(s.firstRefusal, line.Err)
			progress.Note("line %d: %v", line.Number, line.Err)
		}
	}
	return nil
}

// count notes a stored task, or returns why there is none.
func (s *fileSubmit) count(result orbit.SubmitResult) error {
	switch {
	case result.Error != nil:
		return result.Error
	case result.Task.Duplicate:
		s.tally.AlreadyThere++
	default:
		s.tally.Submitted++
	}
	fmt.Fprintln(s.ids, result.Task.ID) // Flush reports the error.
	return nil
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
