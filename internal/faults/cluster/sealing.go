package cluster

import (
	"bytes"
	"context"
	"io"
	"slices"
	"strings"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/faults"
	"github.com/orbit-tasks/orbit/internal/faults/history"
	"github.com/orbit-tasks/orbit/pades"
	"github.com/orbit-tasks/orbit/seal"
)

// AddSealing starts two sealing nodes on one directory and two signers, and waits for a first seal.
func (c *Cluster) AddSealing() {
	c.t.Helper()
	program, store := faults.Build(c.t, faults.Module+"/cmd/orbit-seal"), c.t.TempDir()
	for i := range 2 {
		args := []string{"--url", strings.Join(c.URLs(i), ","), "--store", store, "--queue", history.Seals, "--data", c.t.TempDir()}
		c.Sealers = append(c.Sealers, faults.Serve(c.t, program, args, []string{"ORBIT_TOKEN=" + faults.AdminToken}))
		c.Sealers[i].AwaitReady()
	}
	_, err := c.Client.Queue(history.Seals).Configure(c.t.Context(), orbit.QueueUpdate{Lease: new(orbit.Duration(c.Lease))})
	c.must(err)
	c.Add(Signer, Via(c.Sealers[0].URL, c.Sealers[1].URL))
	c.Add(Signer, Via(c.Sealers[1].URL, c.Sealers[0].URL))
	faults.Eventually(c.t, "a first seal", func() bool {
		return slices.ContainsFunc(c.Records(), func(record history.Record) bool { return record.Kind == history.Downloaded })
	})
}

// Download returns a document's newest revision.
func Download(ctx context.Context, document *seal.Document) ([]byte, error) {
	body, err := document.Download(ctx, seal.Newest)
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	return io.ReadAll(body)
}

// documents downloads and verifies every document, once the last seal has been made.
func (c *Cluster) documents() map[string]history.Document {
	c.t.Helper()
	if len(c.Sealers) == 0 {
		return nil
	}
	c.awaitSettled(c.Client.Queue(history.Seals))
	c.Sealers[0].AwaitReady()
	ctx, documents := c.t.Context(), map[string]history.Document{}
	client, err := seal.NewClient(c.Sealers[0].URL, faults.AdminToken)
	c.must(err)
	defer client.Close()
	for summary, err := range client.Documents(ctx, "") {
		c.must(err)
		info, err := client.Document(summary.ID).Info(ctx)
		c.must(err)
		file, err := Download(ctx, client.Document(summary.ID))
		c.must(err)
		report, err := pades.Verify(ctx, bytes.NewReader(file), int64(len(file)), pades.VerifyOptions{})
		c.must(err)
		var document history.Document
		for _, made := range info.Seals {
			document.Seals = append(document.Seals, history.Seal{RequestID: made.RequestID, Revision: int64(made.Revision), Digest: history.Digest(file[:min(int64(len(file)), made.Size)])})
		}
		for _, signature := range report.Signatures {
			if signature.Valid {
				document.ValidSignatures++
			}
		}
		documents[summary.ID] = document
	}
	return documents
}
