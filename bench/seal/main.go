// Command seal compares the speed and memory of package pades with digitorus/pdfsign.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"text/tabwriter"

	"github.com/orbit-tasks/orbit/pades/sample"
)

const (
	peerName      = "digitorus/pdfsign"
	targetSpeedup = 2
	memoryLimitMB = 64
)

type workload struct {
	name     string
	document sample.Options
	runs     int
}

var (
	workloads = []workload{
		{"seal 100 KB", sample.Options{Pages: 5, Padding: 95_000}, 41},
		{"seal 50 MB", sample.Options{Pages: 5, Padding: 50_000_000}, 7},
		{"seal 2,000 pages", sample.Options{Pages: 2000}, 21},
	}
	largest = workload{"seal 500 MB", sample.Options{Pages: 5, Padding: 500_000_000}, 1}
)

// comparison is a line of the JSON output. A ratio above 1 is in Orbit's favour.
type comparison struct {
	Workload string  `json:"workload"`
	Orbit    float64 `json:"orbit"`
	Peer     float64 `json:"peer"`
	PeerName string  `json:"peer_name"`
	Ratio    float64 `json:"ratio"`
	Target   float64 `json:"target"`
}

func main() {
	log.SetFlags(0)
	asJSON := flag.Bool("json", false, "print a line of JSON for each workload")
	job := flag.String("job", "", "used internally, to measure one signer in a process of its own")
	flag.Parse()
	run := func() error { return compare(*asJSON) }
	if *job != "" {
		run = func() error { return work(*job) }
	}
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func compare(asJSON bool) error {
	dir, err := os.MkdirTemp("", "seal-bench")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if err := writeIdentity(dir); err != nil {
		return err
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	report := func(c comparison, row string) error {
		if asJSON {
			return json.NewEncoder(os.Stdout).Encode(c)
		}
		_, err := fmt.Fprintln(table, row)
		return err
	}
	if !asJSON {
		fmt.Fprintln(table, "median of\tOrbit\tpdfsign\tratio\ttarget\tOrbit's peak\tpdfsign's peak\tOrbit's CPU\tpdfsign's CPU")
	}
	for _, w := range workloads {
		results, err := measure(dir, w, "orbit", peerName)
		if err != nil {
			return err
		}
		own, peer := results[0], results[1]
		c := comparison{w.name + " (ms)", own.Milliseconds, peer.Milliseconds, peerName, peer.Milliseconds / own.Milliseconds, targetSpeedup}
		row := fmt.Sprintf("%s\t%.1f ms\t%.1f ms\t%.1fx\t%gx\t%.0f MB\t%.0f MB\t%.1f ms\t%.1f ms",
			w.name, c.Orbit, c.Peer, c.Ratio, c.Target, own.PeakMB, peer.PeakMB, own.CPUMilliseconds, peer.CPUMilliseconds)
		if err := report(c, row); err != nil {
			return err
		}
	}
	results, err := measure(dir, largest, "orbit")
	if err != nil {
		return err
	}
	own := results[0]
	c := comparison{largest.name + " (peak MB)", own.PeakMB, memoryLimitMB, "limit", memoryLimitMB / own.PeakMB, 1}
	if err := report(c, fmt.Sprintf("%s\t%.1f ms\t-\t-\tunder %d MB\t%.0f MB\t-\t%.1f ms\t-", largest.name, own.Milliseconds, memoryLimitMB, own.PeakMB, own.CPUMilliseconds)); err != nil {
		return err
	}
	return table.Flush()
}
