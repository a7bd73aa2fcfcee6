//go:build unix

package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/faults"
	"github.com/orbit-tasks/orbit/internal/testdb"
	"github.com/orbit-tasks/orbit/pades/sample"
	"github.com/orbit-tasks/orbit/seal"
)

// The incident: three servers seal one contract on a shared disk, and every one reports success.
const incidentSeals = 30

// lostSeals says how a file falls short of the successes reported for it. pdfsig judges the signatures.
func lostSeals(t *testing.T, path string, reported []*seal.Revision) error {
	t.Helper()
	pdf, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	// Its exit status says nothing about signatures.
	output, _ := exec.CommandContext(t.Context(), "pdfsig", "-no-ocsp", "-nocert", path).CombinedOutput()
	all, valid := bytes.Count(output, []byte("Signature #")), bytes.Count(output, []byte("Signature is Valid."))
	absent := 0
	for _, reply := range reported {
		if reply.Size > int64(len(pdf)) || fmt.Sprintf("%x", sha256.Sum256(pdf[:reply.Size])) != reply.SHA256 {
			absent++
		}
	}
	if all == 0 {
		t.Fatalf("pdfsig: %s", output)
	}
	if all != incidentSeals || valid != all || absent > 0 {
		return fmt.Errorf("the file has %d signatures, %d of them valid, and lacks %d of the %d reported revisions", all, valid, absent, len(reported))
	}
	return nil
}

func sealProgram(t *testing.T) string { return faults.Build(t, faults.Module+"/cmd/orbit-seal") }

func needPdfsig(t *testing.T) {
	if _, err := exec.LookPath("pdfsig"); err != nil {
		testdb.Skip(t, "pdfsig is not on PATH")
	}
}

func TestIncidentWithNaiveSigners(t *testing.T) {
	t.Parallel()
	needPdfsig(t)
	program, dir := sealProgram(t), t.TempDir()
	shared := filepath.Join(dir, "contract.pdf")
	if err := os.WriteFile(shared, sample.Contract(2), 0o600); err != nil {
		t.Fatal(err)
	}
	reported := make([]*seal.Revision, incidentSeals)
	readModifyWrite := func(n int, pause func()) {
		own := filepath.Join(dir, fmt.Sprint(n))
		output, signErr := exec.CommandContext(t.Context(), program, "sign", shared, own, "--invisible").CombinedOutput()
		pdf, readErr := os.ReadFile(own)
		if pause(); signErr != nil || readErr != nil || os.Rename(own, shared) != nil {
			t.Errorf("signer %d: %v %s", n, signErr, output)
		}
		reported[n] = &seal.Revision{Size: int64(len(pdf)), SHA256: fmt.Sprintf("%x", sha256.Sum256(pdf))}
	}
	// The signers take turns, as under a lock. One is frozen before it writes, until its lock has expired.
	const frozen = incidentSeals - 5
	for n := range frozen {
		readModifyWrite(n, func() {})
	}
	readModifyWrite(frozen, func() {
		for n := frozen + 1; n < incidentSeals; n++ {
			readModifyWrite(n, func() {})
		}
	})
	if err := lostSeals(t, shared, reported); err == nil || !strings.Contains(err.Error(), "26 of them valid, and lacks 4") {
		t.Fatalf("the four seals made during the freeze should be found lost: %v", err)
	}
}

func TestIncidentWithOrbit(t *testing.T) {
	t.Parallel()
	needPdfsig(t)
	ctx, store := t.Context(), t.TempDir()
	cluster := faults.StartNode(t, testdb.New(t, testdb.MySQL))
	admin := faults.Client(t, cluster.URL)
	if _, err := admin.Queue("seals").Configure(ctx, orbit.QueueUpdate{Lease: new(orbit.Duration(3 * time.Second))}); err != nil {
		t.Fatal(err)
	}
	var nodes []*faults.Node
	var proxies []*faults.Proxy
	for range 3 {
		proxy := faults.NewProxy(t, cluster.URL)
		nodes, proxies = append(nodes, faults.Serve(t, sealProgram(t), []string{"--url", proxy.URL, "--store", store}, nil)), append(proxies, proxy)
	}
	var through []*seal.Document
	for i, node := range nodes {
		node.AwaitReady()
		client, err := seal.NewClient(node.URL+","+nodes[(i+1)%3].URL, faults.AdminToken)
		if err != nil {
			t.Fatal(err)
		}
		defer client.Close()
		through = append(through, client.Document("contract"))
	}
	contract := sample.Contract(2)
	if _, err := through[0].Upload(ctx, "contract.pdf", bytes.NewReader(contract), int64(len(contract))); err != nil {
		t.Fatal(err)
	}

	// The first two nodes to store a seal are held just before they complete its task.
	held, traps := make(chan int, 3), 0
	var mu sync.Mutex
	completion := faults.Mentioning(`"complete"`, `"kind":"seal"`)
	for i, proxy := range proxies {
		proxy.Arm(faults.StallRequest, func(request *faults.Request) bool {
			mu.Lock()
			defer mu.Unlock()
			if traps == 2 || !completion(request) {
				return false
			}
			traps++
			held <- i
			return true
		})
	}
	reported := make([]*seal.Revision, 2*incidentSeals)
	var requests sync.WaitGroup
	defer requests.Wait()
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	for i := range reported {
		requests.Go(func() {
			n := i / 2
			var err error
			if reported[i], err = through[i%3].Seal(ctx, seal.Request{RequestID: fmt.Sprint("party-", n),
				Placements: []seal.Placement{{Page: 1, X: new(float64(30 + 30*(n%6))), Y: new(float64(60 + 40*(n/6))), Width: 25}}}); err != nil {
				t.Errorf("request %d: %v", i, err)
			}
		})
	}
	frozen := faults.Await(t, "a node to store a seal", held)
	nodes[frozen].Freeze()
	killed := faults.Await(t, "another node to take over and store it", held)
	nodes[killed].Kill()
	faults.Eventually(t, "the third node to make seals", func() bool {
		info, err := through[3-frozen-killed].Info(ctx)
		return err == nil && info.Revision >= 3
	})
	nodes[frozen].Thaw()
	proxies[frozen].Restore()
	nodes[killed].Restart()
	if requests.Wait(); t.Failed() {
		return
	}

	download, err := through[frozen].Download(ctx, seal.Newest)
	path := filepath.Join(t.TempDir(), "download.pdf")
	if err == nil {
		err = errors.Join(saveAs(path, download), download.Close())
	}
	if err == nil {
		err = lostSeals(t, path, reported)
	}
	if err != nil {
		t.Fatal(err)
	}
	for i := 0; i < len(reported); i += 2 {
		if reported[i].SHA256 != reported[i+1].SHA256 {
			t.Errorf("one request was answered with revisions %d and %d", reported[i].Revision, reported[i+1].Revision)
		}
	}
	if tasks, err := admin.ListTasks(ctx, orbit.TaskFilter{Type: seal.TaskSeal}, orbit.Page{}); err != nil || len(tasks.Tasks) != incidentSeals {
		t.Errorf("each request should be one task: %v", err)
	}
	if records, _ := filepath.Glob(store + "/apps/default/seals/documents/*/*/0001-*.json"); len(records) < 3 {
		t.Errorf("the frozen, the killed and the third node should each have stored revision 1: %q", records)
	}
	check := faults.Start(t, sealProgram(t), []string{"check", "--url", cluster.URL, "--token", faults.AdminToken, "--store", store, "--clean"}, nil)
	if check.Wait() != 0 || strings.Contains(check.Output(), "quarantined now: 0") {
		t.Errorf("check should find no fault, and clean up after the two: %s", check.Output())
	}
}

func TestDemo(t *testing.T) {
	t.Parallel()
	out := filepath.Join(t.TempDir(), "demo.pdf")
	demo := faults.Start(t, sealProgram(t), []string{"demo", "--out", out}, []string{"ORBIT_SEAL_STORE=wrong://never-used"})
	if demo.Wait() != 0 || !strings.Contains(demo.Output(), "1 of the 3 seals") {
		t.Fatal(demo.Output())
	}
	pdf, _ := os.ReadFile(out)
	if count, err := validSeals(t.Context(), pdf); count != demoSeals {
		t.Errorf("the file has %d valid seals: %v", count, err)
	}
}
