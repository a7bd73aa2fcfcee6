package sealing

import (
	"bytes"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/jsonx"
	"github.com/orbit-tasks/orbit/internal/testdb"
	"github.com/orbit-tasks/orbit/internal/testpki"
	"github.com/orbit-tasks/orbit/pades"
	"github.com/orbit-tasks/orbit/seal"
)

func TestEachCallNeedsExactlyItsScope(t *testing.T) {
	w := newWorld(t)
	tokens := map[string]string{"elsewhere": must(w.orbit.CreateCredential(t.Context(), orbit.DefaultApp,
		orbit.CredentialRequest{Name: "elsewhere", Scopes: orbit.Scopes(), Queues: []string{"billing"}})).Token}
	for _, scope := range orbit.Scopes() {
		tokens[string(scope)] = w.token(string(scope), scope)
	}
	w.upload("sealed", "private-request")
	key := string(must(jsonx.Encode(keyOf(testpki.New(t).Issue("Acme", nil)))))
	for _, route := range []struct{ scopes, method, path, body string }{
		{"submit", "PUT", "/v1/documents/d", string(contract)},
		{"submit", "POST", "/v1/documents/d/seals", `{"request_id":"a"}`},
		{"read", "GET", "/v1/documents", ""},
		{"read", "GET", "/v1/documents/d", ""},
		{"read", "GET", "/v1/documents/d/content", ""},
		{"read", "GET", "/v1/documents/d/evidence", ""},
		{"read", "POST", "/v1/documents/d/links", ""},
		{"read", "GET", "/metrics", ""},
		{"manage", "PUT", "/v1/identities/acme", key},
		{"read manage", "GET", "/v1/identities", ""},
		{"read manage", "GET", "/v1/identities/acme", ""},
		{"manage", "DELETE", "/v1/identities/acme", ""},
		{"manage", "DELETE", "/v1/documents/d", ""},
	} {
		w.want(w.http("", route.method, route.path, "{"), 401, "unauthenticated")
		w.want(w.http("not-a-token-of-anyone", route.method, route.path, "{"), 401, "unauthenticated")
		for name, token := range tokens {
			got := w.http(token, route.method, route.path, route.body)
			if allowed := slices.Contains(strings.Fields(route.scopes), name); allowed && got.status/100 != 2 || !allowed && got.status != 403 {
				t.Errorf("%s %s by %s: %d %.200s", route.method, route.path, name, got.status, got.body)
			}
		}
	}
	if got := w.http(tokens["submit"], "PUT", "/v1/documents/sealed", string(contract)); got.status != 200 || strings.Contains(got.body, "private-request") {
		t.Errorf("a caller that cannot read got %d %s", got.status, got.body)
	}
	if must(w.queue.Info(t.Context())).ManualSuccess {
		t.Error("seals can be resolved as succeeded by hand")
	}
}

func TestAppsAreApart(t *testing.T) {
	w := newWorld(t)
	ctx := t.Context()
	ours := w.upload("d", "a")
	must(w.admin.PutIdentity(ctx, "acme", keyOf(testpki.New(t).Issue("Acme", nil), "backend")))
	must(w.orbit.PutApp(ctx, "Other", orbit.AppUpdate{}))
	token := must(w.orbit.CreateCredential(ctx, "Other", orbit.CredentialRequest{Name: "backend", Scopes: orbit.Scopes()})).Token
	theirs := w.client(token).Document("d")
	w.refused(errOf(theirs.Info(ctx)), orbit.ErrNotFound, "")
	must(put(ctx, theirs, append(slices.Clone(contract), '\n')))
	w.refused(errOf(theirs.Seal(ctx, requestBy("acme", "a"))), seal.ErrRefused, "no identity")
	must(theirs.Seal(ctx, request("a")))
	w.wantSeals(w.client(adminToken, seal.ForApp("Other")).Document("d"), 1)
	w.refused(errOf(w.client(token, seal.ForApp(orbit.DefaultApp)).Document("d").Info(ctx)), orbit.ErrForbidden, "")
	if report := w.check(CheckOptions{}); report.Documents != 2 || len(report.Findings) > 0 {
		t.Errorf("%+v", report)
	}
	w.ok(theirs.Delete(ctx))
	w.wantSeals(ours, 1)

	narrow := w.config
	narrow.Token = w.token("node", orbit.ScopeWork, orbit.ScopeRead, orbit.ScopeSubmit, orbit.ScopeManage)
	_, url, err := w.tryNode(narrow)
	w.ok(err)
	w.want(w.http(token, "GET", url+"/v1/documents/d", ""), 403, "serves only app")
	w.want(w.http(adminToken, "DELETE", url+"/v1/documents/d", ""), 204, "")
	narrow.Token = w.token("reader", orbit.ScopeRead)
	_, _, err = w.tryNode(narrow)
	w.refused(err, orbit.ErrForbidden, "a sealing node needs")
}

func TestIdentities(t *testing.T) {
	w := newWorld(t)
	ctx, pki := t.Context(), testpki.New(t)
	acme := pki.Issue("Acme 公司", nil)
	document := w.upload("d", "by demo")
	allowed := w.client(w.token("allowed", orbit.ScopeSubmit)).Document("d")

	w.refused(errOf(w.admin.PutIdentity(ctx, "acme", seal.IdentityUpdate{Disabled: new(true)})), orbit.ErrInvalid, "needs key")
	w.refused(errOf(w.admin.PutIdentity(ctx, "demo", keyOf(acme))), orbit.ErrInvalid, "built in")
	expired := pki.Issue("Old", nil, func(c *x509.Certificate) { c.NotAfter = c.NotBefore.Add(time.Second) })
	w.refused(errOf(w.admin.PutIdentity(ctx, "acme", keyOf(expired))), seal.ErrRefused, "expired")
	update := keyOf(acme)
	update.Image = []byte("not a picture")
	w.refused(errOf(w.admin.PutIdentity(ctx, "acme", update)), seal.ErrRefused, "invalid-image")
	update.Image = pades.DemoImage().Bytes()
	if added := must(w.admin.PutIdentity(ctx, "acme", update)); !slices.Equal(added.Credentials, []string{"admin"}) || added.Subject != "Acme 公司" {
		t.Errorf("%+v", added)
	}
	w.refused(errOf(document.Seal(ctx, request("demo again"))), seal.ErrRefused, "went away")
	w.refused(errOf(allowed.Seal(ctx, requestBy("acme", "a"))), orbit.ErrForbidden, "may not use")
	must(w.admin.PutIdentity(ctx, "acme", seal.IdentityUpdate{Credentials: []string{"allowed"}, Disabled: new(true)}))
	w.refused(errOf(allowed.Seal(ctx, requestBy("acme", "a"))), seal.ErrRefused, "disabled")
	before := must(w.admin.PutIdentity(ctx, "acme", seal.IdentityUpdate{Disabled: new(false)}))
	visible := requestBy("acme", "a")
	visible.Placements = []seal.Placement{{Page: 1}}
	if made := must(allowed.Seal(ctx, visible)); made.Credential != "allowed" || made.CertificateSHA256 != before.CertificateSHA256 {
		t.Errorf("%+v", made)
	}

	w.refused(errOf(w.admin.PutIdentity(ctx, "acme", seal.IdentityUpdate{Certificate: string(pki.Issue("Another key", nil).ChainPEM())})), seal.ErrRefused, "")
	renewed := must(w.admin.PutIdentity(ctx, "acme", seal.IdentityUpdate{Certificate: string(pki.Issue("Acme 公司", acme.Key).ChainPEM())}))
	if made := must(allowed.Seal(ctx, requestBy("acme", "b"))); made.CertificateSHA256 == before.CertificateSHA256 || renewed.ImageSHA256 != before.ImageSHA256 {
		t.Errorf("after renewal: %+v by %+v", made, renewed)
	}
	w.want(w.http(adminToken, "GET", "/metrics", ""), 200,
		fmt.Sprintf(`orbit_seal_certificate_expiry_timestamp_seconds{app="default",identity="acme"} %g`, float64(renewed.NotAfter.Unix())))

	other := w.config
	other.Secret = "another secret altogether"
	_, _, err := w.tryNode(other)
	w.refused(err, errOtherSecret, "")

	w.ok(w.admin.DeleteIdentity(ctx, "acme"))
	if left := must(w.admin.Identities(ctx)).Identities; len(left) > 0 {
		t.Errorf("left: %+v", left)
	}
	w.wantSeals(document, 3)
}

func TestNoSecretNoKeys(t *testing.T) {
	w := newWorld(t, func(c *Config) { c.Secret = "" })
	document := w.upload("d", "by demo")
	w.refused(errOf(w.admin.PutIdentity(t.Context(), "acme", keyOf(testpki.New(t).Issue("Acme", nil)))), seal.ErrRefused, "ORBIT_SEAL_SECRET")
	w.refused(errOf(document.Seal(t.Context(), seal.Request{RequestID: "a", Password: "p"})), seal.ErrRefused, "ORBIT_SEAL_SECRET")
}

func TestTasksSubmittedDirectlyGainNothing(t *testing.T) {
	w := newWorld(t)
	ctx := t.Context()
	document := w.upload("d")
	allowed, other := w.token("allowed", orbit.ScopeSubmit), w.token("other", orbit.ScopeSubmit, orbit.ScopeRead)
	must(w.admin.PutIdentity(ctx, "acme", keyOf(testpki.New(t).Issue("Acme", nil), "allowed")))
	upload := w.tasks(orbit.TaskFilter{Type: seal.TaskUpload})[0].Payload
	for _, task := range []struct {
		kind, key string
		payload   any
		want      string
	}{
		{seal.TaskSeal, "d", requestBy("acme", "a"), "forbidden"},
		{seal.TaskSeal, "d", map[string]string{"request_id": "a", "identity": "acme", "credential": "allowed"}, "invalid"},
		{seal.TaskSeal, "", requestBy("acme", "a"), "invalid"},
		{seal.TaskSeal, identityPrefix + "acme", requestBy("acme", "a"), "invalid"},
		{seal.TaskDelete, "d", deletion{By: "admin"}, "forbidden"},
		{taskRecover, "d", nil, "forbidden"},
		{taskIdentity, identityPrefix + "acme", identityChange{Credentials: []string{"other"}, By: "admin"}, "forbidden"},
		{taskIdentity, identityPrefix + "acme", w.tasks(orbit.TaskFilter{Type: taskIdentity})[0].Payload, "forbidden"},
		{taskStore, "e", storeClaim{Marker: "x"}, "forbidden"},
		{seal.TaskUpload, "e", upload, "is missing"},
		{seal.TaskUpload, "e", staged{Object: "../" + newUploadName()}, "invalid"},
		{"reindex", "d", nil, "no task of type"},
	} {
		if ended := w.direct(other, task.kind, task.key, task.payload); ended.State != orbit.StateFailed || !strings.Contains(ended.Error, task.want) {
			t.Errorf("%s on %q: %s, %s", task.kind, task.key, ended.State, ended.Error)
		}
	}
	w.wantSeals(document, 0)
	w.ok(w.direct(allowed, seal.TaskSeal, "d", requestBy("acme", "a")).DecodeResult(new(seal.Revision)))
	w.wantSeals(document, 1)
	w.ok(w.direct(w.token("manager", orbit.ScopeSubmit, orbit.ScopeManage), seal.TaskDelete, "d", nil).DecodeResult(new(seal.Revision)))
}

func TestKeysAndPasswordsAreNeverInClear(t *testing.T) {
	if _, err := exec.LookPath("qpdf"); err != nil {
		testdb.Skip(t, "qpdf is not on PATH")
	}
	w := newWorld(t)
	const password = "open sesame 芝麻"
	ctx, plain := t.Context(), filepath.Join(t.TempDir(), "plain.pdf")
	w.ok(os.WriteFile(plain, contract, 0o600))
	encrypted := must(exec.CommandContext(ctx, "qpdf", "--encrypt", password, "owner", "256", "--", plain, "-").Output())
	document := w.admin.Document("d")
	must(put(ctx, document, encrypted))
	other, acme := w.token("other", orbit.ScopeSubmit), testpki.New(t).Issue("Acme", nil)
	must(w.admin.PutIdentity(ctx, "acme", keyOf(acme, "admin", "other")))

	wanted := requestBy("acme", "a")
	w.refused(errOf(document.Seal(ctx, wanted)), seal.ErrRefused, "password-required")
	wanted.Password = "mistyped"
	w.refused(errOf(document.Seal(ctx, wanted)), seal.ErrRefused, "wrong-password")
	wanted.Password = password
	must(w.queue.Configure(ctx, orbit.QueueUpdate{Paused: new(true)}))
	body := string(must(jsonx.Encode(wanted)))
	first := w.http(adminToken, "POST", "/v1/documents/d/seals?wait=0s", body)
	w.want(w.http(adminToken, "POST", "/v1/documents/d/seals?wait=0s", body), 202, first.body)
	must(w.queue.Configure(ctx, orbit.QueueUpdate{Paused: new(false)}))
	made := must(document.Seal(ctx, wanted))
	if evidence := must(document.Evidence(ctx, password)); !evidence.Valid || len(evidence.Revisions) != 2 {
		t.Errorf("%+v", evidence)
	}

	copied := bytes.Replace(must(w.orbit.Task(ctx, made.TaskID)).Payload, []byte(`"request_id":"a"`), []byte(`"request_id":"b"`), 1)
	if ended := w.direct(other, seal.TaskSeal, "d", json.RawMessage(copied)); !strings.Contains(ended.Error, "made for another use") {
		t.Errorf("another credential used the encrypted password: %s, %s", ended.State, ended.Error)
	}

	shown := w.http(adminToken, "GET", "/v1/identities/acme", "").body
	// The database holds these compressed, which could hide a secret from the search.
	tasks := must(jsonx.Encode(must(w.orbit.ListTasks(ctx, orbit.TaskFilter{}, orbit.Page{}))))
	w.stop()
	everything := slices.Concat(allBytes(w.dataDir, w.storeDir), tasks, w.log.Bytes(), []byte(shown))
	if !bytes.Contains(tasks, []byte("encrypted_password")) {
		t.Fatal("the search does not see the tasks")
	}
	for _, secret := range []string{password, base64.RawStdEncoding.EncodeToString([]byte(password))[:16], "PRIVATE KEY", strings.Split(string(acme.KeyPEM()), "\n")[2], testSecret} {
		if bytes.Contains(everything, []byte(secret)) {
			t.Errorf("%q is there in clear", secret)
		}
	}
}
