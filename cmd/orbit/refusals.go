package main

import (
	"cmp"
	"errors"

	"github.com/orbit-tasks/orbit/internal/cli"
)

// refusals counts the items of a long job that were refused, and tells of each as it happens.
type refusals struct {
	count int64
	first error
}

func (r *refusals) add(progress *cli.Progress, item string, cause error) {
	r.count++
	r.first = cmp.Or(r.first, cause)
	progress.Note("%s: %v", item, cause)
}

// err is nil if nothing was refused. Otherwise it has the exit status of the first refusal.
func (r *refusals) err(message string) error {
	if r.count == 0 {
		return nil
	}
	return &cli.Exit{Status: cli.Status(r.first), Err: errors.New(message)}
}
