// Command bench times Orbit beside its peers, in turn, on the same databases and at full durability.
// It needs Linux, with MySQL 8.4, PostgreSQL 17 or later and redis-server on PATH.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"text/tabwriter"
)

// row is one figure of Orbit beside the same figure of a peer. A ratio above 1 favours Orbit.
type row struct {
	Workload string  `json:"workload"`
	DB       string  `json:"db"`
	Orbit    float64 `json:"orbit"`
	Peer     float64 `json:"peer"`
	PeerName string  `json:"peer_name"`
	Ratio    float64 `json:"ratio"`
	Target   float64 `json:"target"`
	Unit     string  `json:"unit"`
	// CPU is microseconds for each task, in all processes together: client, node and database.
	OrbitCPU float64 `json:"orbit_cpu_us"`
	PeerCPU  float64 `json:"peer_cpu_us"`
}

func main() {
	asJSON := flag.Bool("json", false, "print lines of JSON")
	overheads := flag.Bool("overheads", false, "time Orbit with each feature beside Orbit without it, in place of the peers")
	only := flag.String("only", "", `run the comparisons whose "workload/db" matches this pattern`)
	runs := flag.Int("runs", 3, "runs of each side; the median is reported")
	scale := flag.Float64("scale", 1, "multiplies the number of tasks")
	flag.Parse()
	comparisons := withPeers
	if *overheads {
		comparisons = withItself
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := report(ctx, comparisons, *only, *runs, *scale, *asJSON)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func report(ctx context.Context, comparisons []comparison, only string, runs int, scale float64, asJSON bool) error {
	wanted, err := regexp.Compile(only)
	if err != nil {
		return err
	}
	lab, err := newLab(ctx)
	if err != nil {
		return err
	}
	defer lab.close()
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	if !asJSON {
		fmt.Fprintln(table, "workload\tdb\tOrbit\tpeer\tunit\tratio\ttarget\tCPU µs/task\tpeer's\tpeer")
	}
	for _, c := range comparisons {
		if !wanted.MatchString(c.workload + "/" + string(c.db)) {
			continue
		}
		rows, err := c.run(ctx, lab, max(runs, 1), scale)
		if err != nil {
			return fmt.Errorf("%s on %s: %w", c.workload, c.db, err)
		}
		for _, r := range rows {
			if !asJSON {
				fmt.Fprintf(table, "%s\t%s\t%.5g\t%.5g\t%s\t%.2f\t%.3g\t%.0f\t%.0f\t%s\n", r.Workload, r.DB, r.Orbit, r.Peer, r.Unit, r.Ratio, r.Target, r.OrbitCPU, r.PeerCPU, r.PeerName)
			} else if err := json.NewEncoder(os.Stdout).Encode(r); err != nil {
				return err
			}
		}
	}
	return table.Flush()
}

// run times both sides in turn, each time on a fresh database.
func (c *comparison) run(ctx context.Context, lab *lab, runs int, scale float64) ([]row, error) {
	var samples [2][]sample
	for range runs {
		for i, side := range []side{c.orbit, c.peer} {
			s, err := side.measure(ctx, lab, c.load, scale)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", side.name, err)
			}
			fmt.Fprintf(os.Stderr, "%s/%s, %s: %.0f tasks/s, %.0f µs of CPU each\n", c.workload, c.db, side.name, s.rate, s.cpu)
			samples[i] = append(samples[i], s)
		}
	}
	medians := func(of func(sample) float64) (orbit, peer float64) {
		var middle [2]float64
		for i := range samples {
			values := make([]float64, runs)
			for run, s := range samples[i] {
				values[run] = of(s)
			}
			middle[i] = percentile(values, 0.5)
		}
		return middle[0], middle[1]
	}
	r := row{Workload: c.workload, DB: string(c.db), PeerName: c.peer.name, Target: c.target, Unit: "tasks/s"}
	r.OrbitCPU, r.PeerCPU = medians(func(s sample) float64 { return s.cpu })
	if c.workload != "latency" {
		r.Orbit, r.Peer = medians(func(s sample) float64 { return s.rate })
		r.Ratio = r.Orbit / r.Peer
		return []row{r}, nil
	}
	var rows []row
	for _, share := range []float64{0.5, 0.99} {
		r.Workload, r.Unit = fmt.Sprintf("latency_p%.0f", 100*share), "ms"
		r.Orbit, r.Peer = medians(func(s sample) float64 { return percentile(s.latencies, share) })
		r.Ratio = r.Peer / r.Orbit
		rows = append(rows, r)
	}
	return rows, nil
}

func percentile(values []float64, share float64) float64 {
	return slices.Sorted(slices.Values(values))[int(share*float64(len(values)))]
}
