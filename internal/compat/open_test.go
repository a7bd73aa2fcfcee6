package compat

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/sealing"
	"github.com/orbit-tasks/orbit/internal/store"
	"github.com/orbit-tasks/orbit/internal/testdb"
	"github.com/orbit-tasks/orbit/seal"
)

func TestMain(m *testing.M) { testdb.Main(m) }

func TestRecordedDataOpensAndWorkGoesOn(t *testing.T) {
	if *record {
		recordInto(t, filepath.Join("testdata", current))
	}
	for _, version := range must(os.ReadDir("testdata")) {
		recorded := os.DirFS(filepath.Join("testdata", version.Name()))
		t.Run(version.Name()+"/database", func(t *testing.T) {
			db := testdb.DB{Kind: testdb.SQLite, Dir: t.TempDir()}
			check(os.CopyFS(db.Dir, recorded))
			examine(start(t, db), db.Dir)
		})
		t.Run(version.Name()+"/backup", func(t *testing.T) {
			testdb.Each(t, func(t *testing.T, db testdb.DB) {
				dir := t.TempDir()
				check(os.CopyFS(dir, recorded))
				target := must(store.Location{URL: db.URL, Dir: db.Dir}.Open())
				defer target.Close()
				backup := must(store.OpenArchive(bytes.NewReader(must(os.ReadFile(filepath.Join(dir, "backup.orbit"))))))
				check(target.Restore(t.Context(), backup, func(store.Contents) {}))
				examine(start(t, db), dir)
			})
		})
	}
}

// examine checks a cluster on recorded data, of which dir is a copy.
func examine(c cluster, dir string) {
	var r recording
	check(json.Unmarshal(must(os.ReadFile(filepath.Join(dir, "recording.json"))), &r))
	for path, then := range r.Replies {
		expectKept(c.t, path, decode(c.call(http.MethodGet, path, "")), decode(then))
	}
	r.checkTokens(c)
	r.checkDeliveries(c)
	r.checkTasks(c)
	r.checkDocument(c, filepath.Join(dir, "store"))
}

func decode(data []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	check(decoder.Decode(&value))
	return value
}

// changing is the fields that move with the clock.
var changing = []string{"oldest_age", "last_used_at"}

// expectKept checks that a reply has all that it had then. It may have gained fields.
func expectKept(t *testing.T, place string, now, then any) {
	switch then := then.(type) {
	case map[string]any:
		fields, _ := now.(map[string]any)
		for name, value := range then {
			if !slices.Contains(changing, name) {
				expectKept(t, place+" "+name, fields[name], value)
			}
		}
	case []any:
		items, _ := now.([]any)
		expect(t, "the length of "+place, len(items), len(then))
		for i := range then {
			expectKept(t, fmt.Sprint(place, " ", i), items[i], then[i])
		}
	default:
		expect(t, place, now, then)
	}
}

func (r *recording) checkTokens(c cluster) {
	ctx, biller := c.t.Context(), must(orbit.NewClient(c.URL, r.Token))
	defer biller.Close()
	repeat := must(biller.Queue("billing").Submit(ctx, "ready", json.RawMessage(awkward), orbit.IdempotencyKey("once-ready")))
	expect(c.t, "the task of a repeated submit", repeat.ID, r.Tasks["ready"])
	// Whether or not its overlap has ended by now, the replaced token is known.
	if replaced, err := orbit.Connect(ctx, c.URL, r.ReplacedToken); err == nil {
		replaced.Close()
	} else if !strings.Contains(err.Error(), "overlap has ended") {
		c.t.Error(err)
	}
}

func (r *recording) checkDeliveries(c cluster) {
	ctx := c.t.Context()
	must(c.Client.Redeliver(ctx, r.DeadDelivery))
	var types []string
	for _, delivery := range must(c.Client.Queue("billing").Subscription("ledger").Receive(ctx, orbit.Claim{Max: 10})) {
		types = append(types, delivery.Event.Data.Type)
	}
	expect(c.t, "the events not acknowledged", fmt.Sprint(slices.Sorted(slices.Values(types))), "[cancelled failed needs_review]")
}

func (r *recording) checkTasks(c cluster) {
	ctx, client := c.t.Context(), c.Client
	for _, state := range orbit.States() {
		if id, named := r.Tasks[string(state)]; named {
			task := must(client.Task(ctx, id))
			expect(c.t, "a task's state and payload", string(task.State)+string(task.Payload), string(state)+awkward)
		}
	}
	for i := range backlogLength {
		c.claim("backlog", fmt.Sprint("backlog_", i))
	}
	c.claim("billing", "ready")
	must(client.Complete(ctx, orbit.Completion{Receipt: r.Receipt, Result: []byte("1")}))
	expect(c.t, "the result that a dependant gets", string(c.claim("billing", "dependant").Dependencies[0].Result), "1")
	must(client.Resolve(ctx, r.Tasks["needs_review"], orbit.Failed("never charged")))
	expect(c.t, "the key state", string(c.claim("billing", "behind_key").KeyState), awkward)
	expect(c.t, "the holder of a unique key", must(client.Queue("billing").Submit(ctx, "delayed", nil, orbit.UniqueKey("reminder"))).ID, r.Tasks["delayed"])
	expect(c.t, "the payload of the follow-up", string(c.claim("mail", "forwarded").Task.Payload), awkward)
	expect(c.t, "the schedule's task", c.claim("reports", "report").Task.Schedule, "nightly")
	next := must(client.Queue("reports").Schedule("nightly").Resume(ctx)).NextRunAt
	expect(c.t, "its next run, at 02:30 in Shanghai", next.UTC().Format(time.TimeOnly), "18:30:00")
}

func (r *recording) checkDocument(c cluster, storeDir string) {
	ctx := c.t.Context()
	node, client := c.sealing(storeDir)
	document := client.Document(documentID)
	file := must(document.Download(ctx, seal.Newest))
	defer func() { _ = file.Close() }()
	expect(c.t, "the download's digest", fmt.Sprintf("%x", sha256.Sum256(must(io.ReadAll(file)))), r.DocumentSHA256)
	repeat := must(document.Seal(ctx, sealRequest("party-a")))
	expect(c.t, "a repeated request", fmt.Sprintln(repeat.Revision, string(repeat.Metadata)), fmt.Sprintln(1, awkward))
	expect(c.t, "the revision of a new seal with the stored key", must(document.Seal(ctx, sealRequest("party-c"))).Revision, 3)
	evidence := must(document.Evidence(ctx, ""))
	expect(c.t, "the evidence", fmt.Sprint(evidence.Valid, len(evidence.Revisions), len(evidence.Revisions[2].Signatures)), "true 4 1")
	_, err := client.Document("deleted").Info(ctx)
	expect(c.t, "a deleted document being gone", errors.Is(err, seal.ErrGone), true)
	expect(c.t, "the findings of a check", fmt.Sprint(must(node.Check(ctx, sealing.CheckOptions{})).Findings), "[]")
}
