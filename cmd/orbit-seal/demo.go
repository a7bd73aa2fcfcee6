package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/orbit-tasks/orbit/pades"
	"github.com/orbit-tasks/orbit/pades/sample"
	"github.com/orbit-tasks/orbit/seal"
)

const demoSeals = 12

func demoCommand() *cobra.Command {
	var out string
	command := &cobra.Command{
		Use: "demo", Short: "Lose seals the usual way, and then keep them through a freeze and a crash", Args: cobra.NoArgs,
		Long: `Seal a generated contract, first by reading, sealing and writing back a shared file, and then
through three orbit-seal processes, of which one is frozen and one is killed. It needs no
set-up, and leaves only the sealed PDF.`,
		RunE: func(command *cobra.Command, _ []string) error {
			contract := sample.Contract(2)
			if err := demoSharedFile(command.Context(), contract); err != nil {
				return err
			}
			sealed, err := demoService(command.Context(), contract)
			if err == nil {
				err = saveAs(out, bytes.NewReader(sealed))
			}
			if err == nil {
				fmt.Printf("\nOpen %s, or run: orbit-seal verify %[1]s\n", out)
			}
			return err
		},
	}
	command.Flags().StringVar(&out, "out", "orbit-seal-demo.pdf", "where to leave the sealed contract")
	return command
}

func validSeals(ctx context.Context, pdf []byte) (int, error) {
	report, err := pades.Verify(ctx, bytes.NewReader(pdf), int64(len(pdf)), pades.VerifyOptions{})
	if err != nil {
		return 0, err
	}
	return len(slices.DeleteFunc(report.Signatures, func(s pades.Signature) bool { return !s.Valid })), nil
}

func demoSharedFile(ctx context.Context, shared []byte) error {
	fmt.Println("Without Orbit: three signers read a shared file at the same time, seal it and write it back.")
	identity, err := pades.NewDemoIdentity()
	if err != nil {
		return err
	}
	for i, read := range [][]byte{shared, shared, shared} {
		result, err := pades.Sign(ctx, bytes.NewReader(read), int64(len(read)), identity, pades.Options{})
		if err != nil {
			return err
		}
		shared = slices.Concat(read, result.Increment)
		fmt.Printf("  signer %d reports success\n", i+1)
	}
	count, err := validSeals(ctx, shared)
	fmt.Printf("  the file has %d of the 3 seals\n\n", count)
	return err
}

func demoService(ctx context.Context, contract []byte) ([]byte, error) {
	fmt.Printf("With Orbit: three nodes share a directory, and get %d requests, each sent twice.\n", demoSeals)
	dir, err := os.MkdirTemp("", "orbit-seal-demo-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	cluster := &demoCluster{}
	defer cluster.close()
	if err := cluster.start(ctx, dir); err != nil {
		return nil, err
	}
	var through []*seal.Document
	for first := range cluster.urls {
		client, err := seal.NewClient(strings.Join(slices.Concat(cluster.urls[first:], cluster.urls[:first]), ","), cluster.orbit.AdminToken())
		if err != nil {
			return nil, err
		}
		through = append(through, client.Document("contract"))
	}
	if _, err := through[0].Upload(ctx, "contract.pdf", bytes.NewReader(contract), int64(len(contract))); err != nil {
		return nil, err
	}
	replies := make([]*seal.Revision, 2*demoSeals)
	group, sealing := errgroup.WithContext(ctx)
	for i := range replies {
		n := i / 2
		request := seal.Request{RequestID: fmt.Sprint("party-", n+1),
			Placements: []seal.Placement{{Page: -1, X: new(float64(42 + 42*(n%4))), Y: new(float64(180 + 40*(n/4))), Width: 34}}}
		group.Go(func() (err error) {
			replies[i], err = through[i%len(through)].Seal(sealing, request)
			return err
		})
	}
	disturbed := make(chan struct{})
	go func() { defer close(disturbed); cluster.disturb(sealing) }()
	err = group.Wait()
	if <-disturbed; err != nil {
		return nil, err
	}
	return judgeDemo(ctx, through[0], replies)
}

func judgeDemo(ctx context.Context, document *seal.Document, replies []*seal.Revision) ([]byte, error) {
	file, err := document.Download(ctx, seal.Newest)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	sealed, err := io.ReadAll(file)
	if err != nil {
		return nil, err
	}
	for _, reply := range replies {
		if reply.Size > int64(len(sealed)) || fmt.Sprintf("%x", sha256.Sum256(sealed[:reply.Size])) != reply.SHA256 {
			return nil, fmt.Errorf("revision %d was reported as made, but the download does not start with it", reply.Revision)
		}
	}
	fmt.Printf("  all %d replies name a revision that the download starts with\n", len(replies))
	count, err := validSeals(ctx, sealed)
	fmt.Printf("  the download has %d valid seals\n", count)
	if err == nil && count != demoSeals {
		err = fmt.Errorf("there should be %d", demoSeals)
	}
	return sealed, err
}
