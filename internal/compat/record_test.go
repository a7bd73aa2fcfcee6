package compat

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"database/sql"
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/store"
	"github.com/orbit-tasks/orbit/internal/testdb"
	"github.com/orbit-tasks/orbit/internal/testpki"
	"github.com/orbit-tasks/orbit/pades/sample"
	"github.com/orbit-tasks/orbit/seal"
)

// current names the formats of this version.
const current = "1"

var (
	record    = flag.Bool("record", false, "write testdata/"+current+" again with this version")
	farFuture = time.Date(2199, 1, 1, 0, 0, 0, 0, time.UTC)
)

// recordInto writes one directory of testdata.
func recordInto(t *testing.T, dir string) {
	db, made := testdb.DB{Kind: testdb.SQLite, Dir: t.TempDir()}, t.TempDir()
	r := &recording{Tasks: map[string]string{}, Replies: map[string]json.RawMessage{}}
	if !t.Run("recording", func(t *testing.T) {
		c := start(t, db)
		r.settings(c)
		r.tasks(c)
		r.deliveries(c)
		r.document(c, filepath.Join(made, "store"))
		r.forward(c, db.Open(t))
		r.replies(c)
	}) {
		t.FailNow()
	}
	location, pool := store.Location{Dir: db.Dir}, db.Open(t)
	must(pool.Exec("DROP TRIGGER hold_forward"))
	stopped := must(location.Open())
	defer stopped.Close()
	check(stopped.Announce(t.Context(), "a-node-that-died", map[string][]orbit.WorkerInfo{orbit.DefaultApp: {{Name: "worker-1", Queue: "billing"}}}))
	var tables string
	check(pool.QueryRow("SELECT group_concat(name, ' ') FROM sqlite_schema WHERE type = 'table'").Scan(&tables))
	for table := range strings.FieldsSeq(tables) {
		if err := pool.QueryRow("SELECT 1 FROM " + table).Scan(new(int)); err != nil {
			t.Fatalf("%s has no row; make the recording write one: %v", table, err)
		}
	}
	var backup bytes.Buffer
	must(stopped.Backup(t.Context(), &backup, func(store.Contents) {}))
	must(pool.Exec("VACUUM INTO ?", filepath.Join(made, "orbit.db")))
	check(os.WriteFile(filepath.Join(made, "backup.orbit"), backup.Bytes(), 0o600))
	check(os.WriteFile(filepath.Join(made, "recording.json"), append(must(json.MarshalIndent(r, "", " ")), '\n'), 0o600))
	check(os.RemoveAll(dir))
	check(os.CopyFS(dir, os.DirFS(made)))
}

func (r *recording) settings(c cluster) {
	ctx := c.t.Context()
	c.call(http.MethodPut, "/v1/apps/shop", `{"quota":{"max_unfinished":1000,"submit_rate":{"count":100,"per":"1s"}}}`)
	r.ReplacedToken = must(c.Client.CreateCredential(ctx, orbit.DefaultApp, orbit.CredentialRequest{
		Name: "biller", Scopes: []orbit.Scope{orbit.ScopeSubmit}, Queues: []string{"billing"}, ExpiresAt: farFuture,
	})).Token
	r.Token = must(c.Client.RotateCredential(ctx, orbit.DefaultApp, "biller", orbit.CredentialRotation{})).Token
	for _, queue := range []string{"billing", "reports", "orders", "backlog"} {
		c.call(http.MethodPut, "/v1/queues/"+queue, `{"lease":"1h","retention":%q,"max_running":50}`, century)
	}
	c.call(http.MethodPut, "/v1/queues/billing/groups/tenant", `{"max_running":2}`)
	c.call(http.MethodPut, "/v1/queues/reports/schedules/nightly", `{"cron":"30 2 * * *","time_zone":"Asia/Shanghai","paused":true,"task":{"type":"report","payload":%s}}`, awkward)
	r.Tasks["report"] = must(c.Client.Queue("reports").Schedule("nightly").RunNow(ctx)).TaskID
}

func (r *recording) submit(c cluster, queue, taskType string, options ...orbit.TaskOption) string {
	options = append(options, orbit.IdempotencyKey("once-"+taskType))
	r.Tasks[taskType] = must(c.Client.Queue(queue).Submit(c.t.Context(), taskType, json.RawMessage(awkward), options...)).ID
	return r.Tasks[taskType]
}

// tasks leaves one in each state, and one waiting for each reason. Each is named by its type.
func (r *recording) tasks(c cluster) {
	ctx, client := c.t.Context(), c.Client
	run := func(taskType string, options ...orbit.TaskOption) string {
		r.submit(c, "billing", taskType, options...)
		return c.claim("billing", taskType).Receipt
	}
	must(client.Complete(ctx, orbit.Completion{
		Receipt: run("succeeded", orbit.SerialKey("account-7"), orbit.BusinessKey("order-7"), orbit.Label("region", "华东")),
		Result:  []byte(awkward), KeyState: []byte(awkward),
	}))
	must(client.Fail(ctx, orbit.Failure{Receipt: run("failed"), Error: "declined", Permanent: true}))
	must(client.Fail(ctx, orbit.Failure{Receipt: run("needs_review", orbit.SerialKey("account-7"), orbit.OnLost(orbit.LostReview)), Error: "no reply", Unknown: true}))
	must(client.Cancel(ctx, r.submit(c, "billing", "cancelled"), orbit.Action{Reason: "not wanted"}))
	r.Receipt = run("running", orbit.Group("tenant"))
	must(client.Heartbeat(ctx, orbit.Heartbeat{Receipt: r.Receipt, Progress: []byte("50"), Checkpoint: []byte(awkward), Steps: map[string]json.RawMessage{"charge": []byte(awkward)}}))
	r.submit(c, "billing", "behind_key", orbit.SerialKey("account-7"))
	r.submit(c, "billing", "dependant", orbit.After(r.Tasks["running"]))
	r.submit(c, "billing", "delayed", orbit.RunAt(farFuture), orbit.UniqueKey("reminder"), orbit.Deadline(farFuture.Add(time.Hour)))
	r.submit(c, "billing", "ready", orbit.Priority(5))
	for i := range backlogLength {
		r.submit(c, "backlog", fmt.Sprint("backlog_", i))
	}
}

// backlogLength is enough commits for the first tasks of a queue to have come to rest.
const backlogLength = 12

// deliveries leaves the first event acknowledged and the second dead.
func (r *recording) deliveries(c cluster) {
	ctx, ledger := c.t.Context(), c.Client.Queue("billing").Subscription("ledger")
	must(ledger.Configure(ctx, orbit.SubscriptionUpdate{}))
	check(c.Client.Ack(ctx, must(ledger.Receive(ctx, orbit.Claim{}))[0].Receipt))
	refused := must(ledger.Receive(ctx, orbit.Claim{}))[0]
	r.DeadDelivery = refused.ID
	c.call(http.MethodPost, "/v1/deliveries/nack", `{"receipts":[%q],"error":"no such order","permanent":true}`, refused.Receipt)
	c.call(http.MethodPut, "/v1/queues/billing/subscriptions/hook", `{"paused":true,"states":["failed"],"webhook":{"url":"http://127.0.0.1:1/events"}}`)
}

func (r *recording) document(c cluster, storeDir string) {
	ctx, key := c.t.Context(), must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Recorded test identity"}, NotBefore: time.Now().AddDate(-1, 0, 0), NotAfter: farFuture,
		KeyUsage: x509.KeyUsageDigitalSignature | x509.KeyUsageContentCommitment,
	}
	certificate := must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))))
	identity := testpki.Credential{Key: key, Chain: []*x509.Certificate{certificate}}
	_, client := c.sealing(storeDir)
	must(client.PutIdentity(ctx, "acme", seal.IdentityUpdate{Key: string(identity.KeyPEM()), Certificate: string(identity.ChainPEM())}))

	contract, visible := sample.Contract(1), sealRequest("party-b")
	visible.Placements = []seal.Placement{{Page: 1, X: new(150.0), Y: new(240.0)}}
	document := client.Document(documentID)
	must(document.Upload(ctx, "合同.pdf", bytes.NewReader(contract), int64(len(contract))))
	must(document.Seal(ctx, sealRequest("party-a")))
	r.DocumentSHA256 = must(document.Seal(ctx, visible)).SHA256

	deleted := client.Document("deleted")
	must(deleted.Upload(ctx, "draft.pdf", bytes.NewReader(contract), int64(len(contract))))
	check(deleted.Delete(ctx))
}

// forward leaves a follow-up on its way to another queue, which a trigger keeps from taking it.
func (r *recording) forward(c cluster, pool *sql.DB) {
	must(pool.Exec(`CREATE TRIGGER hold_forward BEFORE INSERT ON orbit_task_keys WHEN CAST(NEW.idempotency_key AS TEXT) = 'forwarded'
		BEGIN SELECT RAISE(ABORT, 'held for the recording'); END`))
	r.submit(c, "orders", "order")
	c.call(http.MethodPost, "/v1/leases/complete", `{"receipt":%q,"follow_ups":[{"type":"forwarded","idempotency_key":"forwarded","queue":"mail","payload":%s}]}`, c.claim("orders", "order").Receipt, awkward)
}

func (r *recording) replies(c cluster) {
	paths := []string{
		"/v1/whoami", "/v1/apps/shop", "/v1/apps/default/credentials", "/v1/audit?queue=billing", "/v1/deliveries/" + r.DeadDelivery,
		"/v1/tasks?queue=billing", "/v1/tasks?queue=reports", "/v1/tasks?business_key=order-7", "/v1/tasks?label=" + url.QueryEscape("region:华东"),
		"/v1/queues/reports/schedules", "/v1/queues/reports/schedules/nightly/history",
	}
	for _, part := range []string{"", "/key-states", "/events", "/subscriptions", "/groups/tenant"} {
		paths = append(paths, "/v1/queues/billing"+part)
	}
	for _, taskType := range []string{"failed", "needs_review", "cancelled"} {
		paths = append(paths, "/v1/tasks/"+r.Tasks[taskType]+"/history")
	}
	for _, path := range paths {
		r.Replies[path] = c.call(http.MethodGet, path, "")
	}
}
