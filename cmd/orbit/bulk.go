package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/cli"
	"github.com/orbit-tasks/orbit/internal/jsonx"
)

// bulk is one run of an action on many tasks.
type bulk struct {
	remote   *remote
	request  orbit.BulkRequest
	done     int64
	refusals refusals
}

func (a *action) onMany(ctx context.Context, r *remote, ids []string) (err error) {
	b := &bulk{remote: r, request: orbit.BulkRequest{
		Action: a.verb, Outcome: a.Outcome, Reason: a.Reason, RequestID: cmp.Or(a.RequestID, rand.Text()), DryRun: a.dryRun,
	}}
	// This is said first, because a process that is killed says nothing.
	if !a.dryRun && a.RequestID == "" {
		fmt.Fprintln(os.Stderr, "If this is interrupted, run it again with --request-id", b.request.RequestID)
	}
	switch {
	case a.file != "":
		err = b.onFile(ctx, a.file)
	case len(ids) == 0:
		err = b.onFilter(ctx, a.filter)
	default:
		for _, id := range ids {
			b.request.Tasks = append(b.request.Tasks, orbit.BulkItem{ID: id, Version: a.Version, Success: a.Success})
		}
		err = b.send(ctx, cli.NewProgress(0), func() {})
	}
	if !r.json && (err == nil || b.done > 0) {
		fmt.Println(b.tally())
	}
	return errors.Join(err, b.refusals.err("some tasks were refused"))
}

func (b *bulk) tally() string {
	if b.request.DryRun {
		return fmt.Sprintf("%d to %s, %d refused; nothing was changed", b.done, b.request.Action, b.refusals.count)
	}
	return fmt.Sprintf("%d done, %d refused", b.done, b.refusals.count)
}

func (b *bulk) onFilter(ctx context.Context, filter orbit.TaskFilter) error {
	b.request.Filter = &filter
	var total int64
	if !b.request.DryRun {
		trial := b.request
		trial.DryRun = true
		for page, err := range b.remote.Bulk(ctx, trial) {
			if err != nil {
				return err
			}
			total += page.Count
		}
	}
	progress := cli.NewProgress(total)
	defer progress.Close()
	return b.send(ctx, progress, func() { progress.Show(b.done+b.refusals.count, b.tally()) })
}

func (b *bulk) onFile(ctx context.Context, path string) error {
	file, err := cli.Open(path)
	if err != nil {
		return orbit.CodeInvalid.Errorf("--file: %v", err)
	}
	defer func() { _ = file.Close() }()
	progress := cli.NewFileProgress(file)
	defer progress.Close()
	return cli.ReadLines(ctx, progress, parseBulkLine, func(lines []cli.Line[orbit.BulkItem]) error {
		b.request.Tasks = nil
		for _, line := range lines {
			if line.Err != nil {
				b.refusals.add(progress.Progress, fmt.Sprint("line ", line.Number), line.Err)
			} else {
				b.request.Tasks = append(b.request.Tasks, line.Value)
			}
		}
		if len(b.request.Tasks) == 0 {
			return nil
		}
		return b.send(ctx, progress.Progress, func() { progress.Show(b.tally()) })
	})
}

func parseBulkLine(text []byte) (item orbit.BulkItem, err error) {
	if err = jsonx.DecodeStrict(text, &item); err == nil && item.ID == "" {
		err = errors.New("id is required: the task to act on")
	}
	return item, err
}

func (b *bulk) send(ctx context.Context, progress *cli.Progress, advanced func()) error {
	for page, err := range b.remote.Bulk(ctx, b.request) {
		if err != nil {
			return err
		}
		b.done += page.Count
		for _, result := range page.Results {
			if result.Error != nil {
				b.refusals.add(progress, "task "+result.ID, result.Error)
			}
		}
		if b.remote.json {
			progress.Close()
			if err := cli.JSON(os.Stdout, page); err != nil {
				return err
			}
		}
		advanced()
	}
	return nil
}
