package suite_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/auth"
	"github.com/orbit-tasks/orbit/internal/faults"
	"github.com/orbit-tasks/orbit/orbittest"
	"github.com/orbit-tasks/orbit/server"
)

// withCertificate adds the loopback certificate of httptest to a config, and returns who trusts it.
func withCertificate(t *testing.T, config *server.Config) *tls.Config {
	donor := httptest.NewTLSServer(nil)
	defer donor.Close()
	write := func(kind string, data []byte) string {
		path := filepath.Join(t.TempDir(), "file.pem")
		expect(t, "the error", os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: data}), 0o600), nil)
		return path
	}
	config.TLSCert = write("CERTIFICATE", donor.Certificate().Raw)
	config.TLSKey = write("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey))(t))
	return &tls.Config{RootCAs: donor.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs}
}

func TestCertificateServesHTTPSAndWSS(t *testing.T) {
	t.Parallel()
	ctx, config := t.Context(), server.Config{DataDir: t.TempDir(), Listen: "127.0.0.1:0"}
	trust := withCertificate(t, &config)
	node := must(server.Start(ctx, config))(t)
	t.Cleanup(node.Close)
	expect(t, "the scheme", strings.HasPrefix(node.URL(), "https://"), true)

	client := must(orbit.Connect(ctx, node.URL(), node.AdminToken(), orbit.TLSConfig(trust)))(t)
	t.Cleanup(client.Close)
	orbittest.Run(t, workerOf(client, addOne))
	task := must(client.Queue("q").Submit(ctx, "t", nil, orbit.SerialKey("k")))(t)
	expect(t, "the result", string(must(client.Wait(ctx, task.ID))(t).Result), "1")

	for _, url := range []string{node.URL(), strings.Replace(node.URL(), "https", "http", 1)} {
		_, err := orbit.Connect(ctx, url, node.AdminToken())
		expectError(t, err, orbit.ErrInvalid)
		expectError(t, workerOf(must(orbit.NewClient(url, node.AdminToken()))(t), addOne).Run(ctx), orbit.ErrInvalid)
	}
}

func TestUnsafeOrIncompleteSettingsAreRefused(t *testing.T) {
	t.Parallel()
	expect(t, "the default address", server.DefaultListen, "127.0.0.1:7420")
	for _, c := range []struct {
		config server.Config
		advice string
	}{
		{server.Config{Listen: "0.0.0.0:0"}, "--allow-plain-http"},
		{server.Config{Listen: ":0"}, "--allow-plain-http"},
		{server.Config{Listen: "[::]:0"}, "--allow-plain-http"},
		{server.Config{Listen: "127.0.0.1:0", TLSCert: "cert.pem"}, "--tls-key"},
		{server.Config{Listen: "127.0.0.1:0", AdminToken: "short"}, "16"},
		{server.Config{Listen: "127.0.0.1:0", DB: "redis://user:hunter2@127.0.0.1/0"}, "mysql://"},
		{server.Config{Listen: "127.0.0.1:0", DB: "mysql://user:hunter2%@127.0.0.1/orbit"}, "percent-encode"},
	} {
		c.config.DataDir = t.TempDir()
		node, err := server.Start(t.Context(), c.config)
		if err == nil {
			node.Close()
		}
		if err == nil || !strings.Contains(err.Error(), c.advice) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%+v: the error is %v, want one with %q and no password", c.config, err, c.advice)
		}
	}
}

func TestTokensAreStoredOnlyAsHashes(t *testing.T) {
	t.Parallel()
	config := server.Config{DataDir: t.TempDir(), Listen: "127.0.0.1:0"}
	node := must(server.Start(t.Context(), config))(t)
	admin := rawAPI{t: t, url: node.URL(), token: node.AdminToken()}
	reader := admin.withCredential("default", "findable-name", `"scopes":["read"]`)
	node.Close()

	stored := string(must(os.ReadFile(filepath.Join(config.DataDir, "orbit.db")))(t))
	expect(t, "the name being stored", strings.Contains(stored, "findable-name"), true)
	expect(t, "a token being stored", strings.Contains(stored, admin.token) || strings.Contains(stored, reader.token), false)
	expect(t, "the token file's mode", must(os.Stat(auth.TokenFile(config.DataDir)))(t).Mode(), 0o600)

	node = must(server.Start(t.Context(), config))(t)
	defer node.Close()
	expect(t, "the admin token after a restart", node.AdminToken(), admin.token)
}

func TestOpenAPIDescribesTheTaskCalls(t *testing.T) {
	t.Parallel()
	document := overHTTP(t, orbittest.Start(t)).get("/openapi.json").is(200).mentions("openapi", "3.")
	for _, call := range []string{
		"/v1/queues/{queue}.put", "/v1/queues/{queue}/tasks.post", "/v1/queues/{queue}/tasks/batch.post", "/v1/queues/{queue}/key-state.get",
		"/v1/tasks.get", "/v1/tasks/{id}.get", "/v1/tasks/{id}/cancel.post", "/v1/tasks/{id}/retry.post", "/v1/tasks/{id}/resolve.post",
		"/v1/queues/{queue}/claim.post", "/v1/leases/heartbeat.post", "/v1/leases/complete.post", "/v1/leases/fail.post", "/v1/leases/release.post",
	} {
		document.mentions("paths."+call+".security.0.token.0", "")
	}
	document.has("components.schemas.TaskRequest.required", `["type"]`, "components.schemas.TaskRequest.properties.delay.type", `"string"`)
	// Users' JSON is any value, though Go holds it as bytes.
	document.has("components.schemas.TaskRequest.properties.payload", "{}")
}

func TestWebSocketWorksWithoutTheSDKAndExplainsABadMessage(t *testing.T) {
	t.Parallel()
	ctx, api := t.Context(), overHTTP(t, orbittest.Start(t))
	//nolint:bodyclose // The library closes it.
	socket, _, err := websocket.Dial(ctx, api.url+"/v1/queues/q/work?worker=w", &websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"Bearer " + faults.AdminToken}}})
	defer func() { _ = must(socket, err)(t).CloseNow() }()
	exchange := func(message string) (rawReply, error) {
		err := socket.Write(ctx, websocket.MessageText, []byte(message))
		data := []byte("{}")
		for err == nil && string(data) == "{}" {
			_, data, err = socket.Read(ctx)
		}
		return rawReply{t: t, request: message, json: string(data)}, err
	}
	id := api.submit(`{"type":"t"}`)
	receipt := must(exchange(`{"credit":1}`))(t).at("grants.0.receipt").json
	must(exchange(`{"reports":[{},{"complete":{"receipt":`+receipt+`,"result":5}}]}`))(t).has("answers.0.error.code", `"invalid"`, "answers.1", "{}")
	api.task(id).has("result", "5")

	_, refusal := exchange(`{"credits":1}`)
	expect(t, "the close status", websocket.CloseStatus(refusal), websocket.StatusPolicyViolation)
	expect(t, "the reason naming the field", strings.Contains(refusal.Error(), "credits"), true)
}
