package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/orbit-tasks/orbit/internal/faults/cluster"
	"github.com/orbit-tasks/orbit/internal/faults/history"
	"github.com/orbit-tasks/orbit/pades/sample"
	"github.com/orbit-tasks/orbit/seal"
)

// sign seals through one sealing node and then downloads through another.
func (a *actor) sign(ctx context.Context) error {
	sealing, err := seal.NewClient(a.nodes(), a.Token)
	slices.Reverse(a.URLs)
	reading, err2 := seal.NewClient(a.nodes(), a.Token)
	if err := errors.Join(err, err2); err != nil {
		return err
	}
	contract := sample.Contract(1)
	return repeat(ctx, a.aside(400*time.Millisecond), func(ctx context.Context) {
		// Signers agree on the document by the clock, so that they compete for it.
		id, name := fmt.Sprint("contract-", time.Now().UnixNano()/int64(a.aside(5*time.Second))), a.newName()
		if _, err := sealing.Document(id).Upload(ctx, "contract.pdf", bytes.NewReader(contract), int64(len(contract))); !a.note(err) {
			return
		}
		made, err := sealing.Document(id).Seal(ctx, seal.Request{RequestID: name})
		if !a.note(err) {
			return
		}
		record := history.Record{Kind: history.Sealed, Name: name, Key: id, Number: int64(made.Revision), Digest: made.SHA256[:history.DigestLength]}
		a.Add(record)
		// A download that breaks off is the caller's to repeat, and shows nothing.
		if file, err := cluster.Download(ctx, reading.Document(id)); err == nil {
			record.Kind, record.Digest = history.Downloaded, history.Digest(file[:min(int64(len(file)), made.Size)])
			a.Add(record)
		}
	})
}
