package sealing

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/blob"
	"github.com/orbit-tasks/orbit/internal/blob/blobtest"
	"github.com/orbit-tasks/orbit/internal/faults"
	"github.com/orbit-tasks/orbit/seal"
)

func (w *world) wantFindings(report *Report, want ...string) {
	w.Helper()
	var got []string
	for _, finding := range report.Findings {
		got = append(got, finding.Document+" "+finding.Kind+map[bool]string{true: " recovered"}[finding.Recovered])
	}
	if got = slices.Compact(slices.Sorted(slices.Values(got))); !slices.Equal(got, want) {
		w.Fatalf("found %q, want %q\n%+v", got, want, report)
	}
}

func TestOnS3(t *testing.T) {
	store := must(blob.Open(blobtest.Bucket(t)))
	w := newSerialWorld(t, func(c *Config) { c.Store = store })
	w.upload("合同", "a")
	restore := w.backUp()
	w.upload("合同", "b")
	w.ok(w.upload("deleted", "a").Delete(t.Context()))
	restore()
	w.wantFindings(w.check(CheckOptions{Recover: true, Clean: true}), "deleted forgotten recovered", "合同 forgotten recovered")
	w.startNode()
	document := w.admin.Document("合同")
	w.wantSeals(document, 2)
	w.ok(store.Delete(t.Context(), w.node.home.objectName("合同", must(w.node.home.state(t.Context(), "合同")).piece(1))))
	w.refused(errOf(document.Download(t.Context(), seal.Newest)), orbit.ErrUnavailable, "is missing")
}

func TestDamageIsLoud(t *testing.T) {
	w := newWorld(t)
	for _, damage := range []struct {
		id, pattern string
		change      func([]byte) []byte
	}{
		{"flipped", "0001-*.pdf", func(data []byte) []byte { data[len(data)/2] ^= 1; return data }},
		{"longer", "0002-*.pdf", func(data []byte) []byte { return append(data, '\n') }},
		{"record", "0002-*.json", func(data []byte) []byte { return bytes.Replace(data, []byte("admin"), []byte("other"), 1) }},
		{"short", "upload-*", func(data []byte) []byte { return data[:len(data)-1] }},
	} {
		document := w.upload(damage.id, "a", "b")
		file := w.files(damage.id, damage.pattern)[0]
		w.ok(os.WriteFile(file, damage.change(must(os.ReadFile(file))), 0o600))
		w.want(w.http(adminToken, "GET", "/v1/documents/"+damage.id+"/content", "", "Range", "bytes=0-9"), 500, "damaged")
		w.refused(errOf(document.Evidence(t.Context(), "")), seal.ErrDamaged, filepath.Base(file))
	}
	w.refused(errOf(w.admin.Document("flipped").Seal(t.Context(), request("c"))), seal.ErrDamaged, "")
	link := must(w.upload("missing", "a").Link(t.Context(), seal.LinkRequest{}))
	w.ok(os.RemoveAll(w.files("missing", "")[0]))
	w.want(w.http(adminToken, "GET", "/v1/documents/missing/content", ""), 503, "is missing")
	w.want(w.http("", "GET", link.URL, ""), 503, "cannot be read just now")
	w.upload("whole", "a")
	w.wantFindings(w.check(CheckOptions{}), "flipped damaged", "longer damaged", "missing missing", "record damaged", "short damaged")
}

func TestFullDisk(t *testing.T) {
	w := newWorld(t)
	document := w.upload("d", "a")
	before := w.wantSeals(document, 1)
	// The increment still fits, and its record does not.
	w.store.onPut(func(name string) error {
		if strings.Contains(name, "/0002-") && strings.HasSuffix(name, ".pdf") {
			return nil
		}
		return syscall.ENOSPC
	})
	w.refused(errOf(put(t.Context(), w.admin.Document("new"), contract)), orbit.ErrUnavailable, "no space left")
	faults.Eventually(t, "the cause to show", func() bool {
		got := w.http(adminToken, "POST", "/v1/documents/d/seals?wait=50ms", `{"request_id":"b"}`)
		w.want(got, 202, "task_id")
		return strings.Contains(got.body, "no space left")
	})
	if !bytes.Equal(w.wantSeals(document, 1), before) {
		t.Error("the last revision changed")
	}
	w.store.onPut(func(string) error { return nil })
	must(document.Seal(t.Context(), request("b")))
	w.wantSeals(document, 2)
	report := w.check(CheckOptions{Clean: true})
	if w.wantFindings(report); report.Unreferenced == 0 || report.Cleaned.Quarantined != report.Unreferenced {
		t.Errorf("%+v", report)
	}
}

func TestCleanUpNeedsAHigherFenceAndThenThirtyDays(t *testing.T) {
	w := newWorld(t)
	ctx, home := t.Context(), w.node.home
	document := w.upload("d", "a")
	reached, proceed := make(chan struct{}), make(chan struct{})
	w.store.onPut(func(name string) error {
		if strings.HasSuffix(name, ".json") {
			close(reached)
			<-proceed
		}
		return nil
	})
	w.want(w.http(adminToken, "POST", "/v1/documents/d/seals?wait=0s", `{"request_id":"slow"}`), 202, "")
	faults.Await(t, "the increment to be stored", reached)
	for _, years := range []int{1, 2} {
		w.ok(home.sweep(ctx, time.Now().AddDate(years, 0, 0)))
	}
	close(proceed)
	must(document.Seal(ctx, request("slow")))
	w.wantSeals(document, 2)

	_, fence := must(home.state(ctx, "d")).head().numbers()
	stale, current := newStem(2, fence-1).increment(), newStem(3, fence+1).increment()
	for _, name := range []string{stale, stale + ".X.part", current, newUploadName(), "notes.txt"} {
		w.ok(w.store.Store.Put(ctx, home.objectName("d", name), section([]byte("x"))))
	}
	for _, step := range []struct{ days, held int }{{0, 3}, {30, 3}, {32, 0}} {
		w.ok(home.sweep(ctx, time.Now().AddDate(0, 0, step.days)))
		if held := w.files("d", "quarantine/*"); len(held) != step.held || len(w.files("d", "*.*")) != 6+2 || len(w.files("d", current)) != 1 {
			t.Errorf("after %d days quarantine has %q, and the folder %q", step.days, held, w.files("d", "*.*"))
		}
	}
	w.wantSeals(document, 2)
}

func TestMarkers(t *testing.T) {
	w := newWorld(t)
	document := w.upload("d")
	elsewhere, empty := w.config, t.TempDir()
	elsewhere.Store = must(blob.Open(empty))
	_, _, err := w.tryNode(elsewhere)
	if w.refused(err, errUnmarked, "mounted"); len(must(os.ReadDir(empty))) > 0 {
		t.Error("the node wrote to a store that it refused")
	}

	stranger := &world{TB: t, dataDir: t.TempDir(), config: w.config}
	defer stranger.stop()
	stranger.startOrbit()
	node, _, err := stranger.tryNode(stranger.config)
	w.refused(err, nil, "another Orbit cluster")
	w.refused(errOf(node.Check(t.Context(), CheckOptions{Clean: true, Recover: true})), nil, "another Orbit cluster")

	w.ok(os.Rename(w.storeDir, w.storeDir+".unmounted"))
	w.want(w.http("", "GET", "/readyz", ""), 503, "marker")
	w.refused(errOf(put(t.Context(), w.admin.Document("new"), contract)), orbit.ErrUnavailable, "mounted")
	w.ok(os.Rename(w.storeDir+".unmounted", w.storeDir))
	must(document.Seal(t.Context(), request("a")))
}

func TestFirstNodesMustShareAStore(t *testing.T) {
	t.Parallel()
	w := &world{TB: t, dataDir: t.TempDir()}
	defer w.stop()
	w.startOrbit()
	var bothMarking, starts sync.WaitGroup
	var started atomic.Int32
	bothMarking.Add(2)
	for range 2 {
		store, arrive := &hookedStore{Store: must(blob.Open(t.TempDir()))}, sync.OnceFunc(bothMarking.Done)
		store.onPut(func(name string) error {
			if strings.HasPrefix(name, markersFolder) {
				arrive()
				bothMarking.Wait()
			}
			return nil
		})
		node := must(Connect(t.Context(), Config{OrbitURL: w.config.OrbitURL, Token: adminToken, Store: store}))
		defer node.Close()
		starts.Go(func() {
			if err := node.Start(t.Context()); err == nil {
				started.Add(1)
			} else if !errors.Is(err, errUnmarked) {
				t.Error(err)
			}
		})
	}
	if starts.Wait(); started.Load() != 1 {
		t.Errorf("%d nodes started, each on a store of its own", started.Load())
	}
}

func TestCheckRecoversWhatARestoreForgot(t *testing.T) {
	w := newWorld(t)
	ctx := t.Context()
	for _, id := range []string{"deleted", "same", "sealed"} {
		w.upload(id, "a")
	}
	restore := w.backUp()
	sealed, uploaded := w.wantSeals(w.upload("sealed", "b", "c"), 3), w.wantSeals(w.upload("new", "a"), 1)
	w.ok(w.upload("deleted", "b").Delete(ctx))
	restore()

	w.wantFindings(w.check(CheckOptions{Clean: true}), "deleted forgotten", "deleted missing", "deleted quarantined", "new forgotten", "sealed forgotten")
	w.wantFindings(w.check(CheckOptions{Recover: true}), "deleted forgotten recovered", "new forgotten recovered", "sealed forgotten recovered")
	w.wantFindings(w.check(CheckOptions{}))
	w.startNode()
	if !bytes.Equal(w.download(w.admin.Document("sealed"), seal.Newest), sealed) || !bytes.Equal(w.download(w.admin.Document("new"), seal.Newest), uploaded) {
		t.Error("the recovered files differ")
	}
	w.wantSeals(w.upload("sealed", "c", "d"), 4)
	w.refused(errOf(w.admin.Document("deleted").Info(ctx)), seal.ErrGone, "")

	final := w.download(w.admin.Document("sealed"), seal.Newest)
	w.stop()
	w.dataDir = t.TempDir()
	w.startOrbit()
	if report := w.check(CheckOptions{Adopt: true, Recover: true}); report.Faults() > 0 || report.Documents != 3 {
		t.Fatalf("%+v", report)
	}
	w.startNode()
	if !bytes.Equal(w.download(w.admin.Document("sealed"), seal.Newest), final) {
		t.Error("the store alone did not rebuild the document")
	}
}

func TestASealAfterARestoreKeepsTheForgottenOnes(t *testing.T) {
	w := newWorld(t)
	w.upload("d", "a")
	w.upload("pending")
	must(w.queue.Configure(t.Context(), orbit.QueueUpdate{Paused: new(true)}))
	w.want(w.http(adminToken, "POST", "/v1/documents/pending/seals?wait=0s", `{"request_id":"a"}`), 202, "")
	restore := w.backUp()
	resume := func() { must(w.queue.Configure(t.Context(), orbit.QueueUpdate{Paused: new(false)})) }
	resume()
	before := map[string][]byte{"d": w.wantSeals(w.upload("d", "b"), 2), "pending": w.wantSeals(w.upload("pending", "a", "b"), 2)}
	restore()
	w.startNode()
	resume()
	for id, reported := range before {
		if !bytes.HasPrefix(w.wantSeals(w.upload(id, "c"), 3), reported) {
			t.Errorf("%s no longer starts with what was reported", id)
		}
	}
}

func TestAnAttemptThatWasNeverCommittedIsNotRecovered(t *testing.T) {
	w := newWorld(t)
	w.upload("d")
	// The record is stored, but the write is reported as failed.
	w.node.Close()
	w.config.Store = unsureStore{w.store}
	w.startNode()
	if ended := w.direct(adminToken, seal.TaskSeal, "d", request("failed")); ended.State != orbit.StateFailed || len(w.files("d", "0001-*.json")) != 1 {
		t.Fatalf("%s, with %q", ended.State, w.files("d", "*"))
	}
	w.node.Close()
	w.config.Store = w.store
	w.startNode()
	w.wantFindings(w.check(CheckOptions{Recover: true}))

	must(w.queue.Configure(t.Context(), orbit.QueueUpdate{Retention: new(orbit.Duration(2 * time.Second))}))
	faults.Eventually(t, "the tasks to be cleaned up", func() bool { return len(w.tasks(orbit.TaskFilter{})) == 0 })
	document := w.upload("d", "a")
	w.wantSeals(document, 1)
}

type unsureStore struct{ blob.Store }

func (u unsureStore) Put(ctx context.Context, name string, content *io.SectionReader) error {
	if err := u.Store.Put(ctx, name, content); err != nil || !strings.HasSuffix(name, ".json") {
		return err
	}
	return syscall.EIO
}
