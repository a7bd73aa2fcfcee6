package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/orbit-tasks/orbit/pades"
	"github.com/orbit-tasks/orbit/pades/sample"
)

// job is the work of one process: to seal the last page of Dir/in.pdf some times.
type job struct {
	Signer, Dir string
	Page, Runs  int
}

// result has the median time of a seal, and its mean CPU time, which a busy machine disturbs less.
type result struct{ Milliseconds, CPUMilliseconds, PeakMB float64 }

func measure(dir string, w workload, signers ...string) ([]result, error) {
	in, err := os.Create(filepath.Join(dir, "in.pdf"))
	if err != nil {
		return nil, err
	}
	if err := errors.Join(sample.Write(in, w.document), in.Sync(), in.Close()); err != nil {
		return nil, err
	}
	input, err := os.Stat(in.Name())
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	results := make([]result, len(signers))
	for i, signer := range signers {
		encoded, _ := json.Marshal(job{signer, dir, w.document.Pages, w.runs}) // Strings and numbers always encode.
		command := exec.Command(self, "-job", string(encoded))
		command.Stderr = os.Stderr
		output, err := command.Output()
		if err == nil {
			err = errors.Join(json.Unmarshal(output, &results[i]), checkOutput(filepath.Join(dir, "out.pdf"), input.Size()))
		}
		if err != nil {
			return nil, fmt.Errorf("%s, %s: %w", w.name, signer, err)
		}
		results[i].CPUMilliseconds = (command.ProcessState.UserTime() + command.ProcessState.SystemTime()).Seconds() * 1000 / float64(w.runs)
	}
	return results, nil
}

func checkOutput(path string, inputSize int64) error {
	file, size, err := open(path)
	if err != nil {
		return err
	}
	defer func() { _, _ = file.Close(), os.Remove(path) }()
	report, err := pades.Verify(context.Background(), file, size, pades.VerifyOptions{})
	if err == nil && !report.Valid {
		err = fmt.Errorf("the output has no valid signature: %+v", report)
	}
	if err != nil {
		return err
	}
	tail, err := io.ReadAll(io.NewSectionReader(file, inputSize, size-inputSize))
	if err == nil && !bytes.Contains(tail, []byte("/SMask")) {
		err = errors.New("the seal lacks its transparent image")
	}
	return err
}

func work(encoded string) error {
	var j job
	if err := json.Unmarshal([]byte(encoded), &j); err != nil {
		return err
	}
	identity, picture, err := readIdentity(j.Dir)
	if err != nil {
		return err
	}
	in, out := filepath.Join(j.Dir, "in.pdf"), filepath.Join(j.Dir, "out.pdf")
	times := make([]time.Duration, j.Runs)
	for i := range times {
		_ = os.Remove(out) // Truncating it would be timed.
		start := time.Now()
		if err := signers[j.Signer](in, out, j.Page, *identity, picture); err != nil {
			return err
		}
		times[i] = time.Since(start)
	}
	slices.Sort(times)
	peak, err := peakMB()
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(result{Milliseconds: times[len(times)/2].Seconds() * 1000, PeakMB: peak})
}

// peakMB is the most memory that this process has had resident. It needs Linux.
func peakMB() (float64, error) {
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes float64
	_, err = fmt.Sscan(rest, &kibibytes)
	return kibibytes * 1024 / 1e6, err
}
