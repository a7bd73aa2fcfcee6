package sealing

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/blob"
	"github.com/orbit-tasks/orbit/internal/testdb"
	"github.com/orbit-tasks/orbit/internal/testpki"
	"github.com/orbit-tasks/orbit/pades"
	"github.com/orbit-tasks/orbit/pades/sample"
	"github.com/orbit-tasks/orbit/seal"
	"github.com/orbit-tasks/orbit/server"
)

const (
	adminToken = "sealing-test-admin-token"
	testSecret = "a secret for the tests"
)

var contract = sample.Contract(3)

func TestMain(m *testing.M) { testdb.Main(m) }

// hookedStore lets a test delay or fail writes.
type hookedStore struct {
	blob.Store
	beforePut atomic.Pointer[func(name string) error]
}

func (h *hookedStore) onPut(hook func(name string) error) { h.beforePut.Store(&hook) }

func (h *hookedStore) Put(ctx context.Context, name string, content *io.SectionReader) error {
	if hook := h.beforePut.Load(); hook != nil {
		if err := (*hook)(name); err != nil {
			return err
		}
	}
	return h.Store.Put(ctx, name, content)
}

// world is an Orbit node on SQLite, a store and a sealing node.
type world struct {
	testing.TB
	dataDir, storeDir string
	store             *hookedStore
	config            Config
	log               lockedBuffer

	orbit *orbit.Client
	queue *orbit.Queue
	node  *Service
	url   string
	admin *seal.Client
	stops []func()
}

type lockedBuffer struct {
	sync.Mutex
	bytes.Buffer
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.Buffer.Write(data)
}

func newWorld(t *testing.T, edits ...func(*Config)) *world {
	t.Parallel()
	return newSerialWorld(t, edits...)
}

func newSerialWorld(t testing.TB, edits ...func(*Config)) *world {
	w := &world{TB: t, dataDir: t.TempDir(), storeDir: filepath.Join(t.TempDir(), "store")}
	w.store = &hookedStore{Store: must(blob.Open(w.storeDir))}
	w.config = Config{Token: adminToken, Store: w.store, Secret: testSecret, Logger: slog.New(slog.NewTextHandler(io.MultiWriter(&w.log, t.Output()), nil))}
	for _, edit := range edits {
		edit(&w.config)
	}
	t.Cleanup(w.stop)
	w.startOrbit()
	w.startNode()
	return w
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (w *world) ok(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// refused checks an error's code, and that its detail has some words.
func (w *world) refused(err, want error, words string) {
	w.Helper()
	if err == nil || want != nil && !errors.Is(err, want) || !strings.Contains(err.Error(), words) {
		w.Fatalf("got %v, want %v with %q", err, want, words)
	}
}

func errOf[T any](_ T, err error) error { return err }

func (w *world) startOrbit() {
	running := must(server.Start(w.Context(), server.Config{DataDir: w.dataDir, Listen: "127.0.0.1:0", AdminToken: adminToken, Logger: w.config.Logger}))
	w.config.OrbitURL, w.orbit = running.URL(), must(orbit.NewClient(running.URL(), adminToken))
	w.queue, w.stops = w.orbit.Queue(DefaultQueue), append(w.stops, running.Close, w.orbit.Close)
}

func (w *world) tryNode(config Config) (*Service, string, error) {
	node, err := Connect(w.Context(), config)
	if err != nil {
		return nil, "", err
	}
	front := httptest.NewServer(node.Handler(nil))
	w.stops = append(w.stops, front.Close, node.Close)
	return node, front.URL, node.Start(w.Context())
}

func (w *world) startNode() {
	w.Helper()
	var err error
	w.node, w.url, err = w.tryNode(w.config)
	w.ok(err)
	w.admin = w.client(adminToken)
}

func (w *world) stop() {
	for len(w.stops) > 0 {
		w.stops[len(w.stops)-1]()
		w.stops = w.stops[:len(w.stops)-1]
	}
}

// backUp copies the database. The function that it returns puts the copy back, and starts Orbit alone.
func (w *world) backUp() (restore func()) {
	w.stop()
	backup := w.TempDir()
	w.ok(os.CopyFS(backup, os.DirFS(w.dataDir)))
	w.startOrbit()
	w.startNode()
	return func() {
		w.stop()
		w.dataDir = backup
		w.startOrbit()
	}
}

func (w *world) check(options CheckOptions) *Report {
	node := must(Connect(w.Context(), w.config))
	defer node.Close()
	return must(node.Check(w.Context(), options))
}

func (w *world) client(token string, options ...seal.Option) *seal.Client {
	client := must(seal.NewClient(w.url, token, append(options, seal.GiveUpAfter(time.Nanosecond))...))
	w.Cleanup(client.Close)
	return client
}

func (w *world) token(name string, scopes ...orbit.Scope) string {
	return must(w.orbit.CreateCredential(w.Context(), orbit.DefaultApp, orbit.CredentialRequest{Name: name, Scopes: scopes, Queues: []string{DefaultQueue}})).Token
}

func put(ctx context.Context, document *seal.Document, pdf []byte) (*seal.Info, error) {
	return document.Upload(ctx, "合同.pdf", bytes.NewReader(pdf), int64(len(pdf)))
}

// upload stores the contract, and adds an invisible seal for each request id.
func (w *world) upload(id string, requests ...string) *seal.Document {
	document := w.admin.Document(id)
	must(put(w.Context(), document, contract))
	for _, name := range requests {
		must(document.Seal(w.Context(), request(name)))
	}
	return document
}

func request(id string) seal.Request { return seal.Request{RequestID: id} }

func requestBy(identity, id string) seal.Request {
	return seal.Request{RequestID: id, Identity: identity}
}

func keyOf(credential testpki.Credential, users ...string) seal.IdentityUpdate {
	return seal.IdentityUpdate{Key: string(credential.KeyPEM()), Certificate: string(credential.ChainPEM()), Credentials: users}
}

func (w *world) download(document *seal.Document, revision int) []byte {
	file := must(document.Download(w.Context(), revision))
	defer func() { _ = file.Close() }()
	return must(io.ReadAll(file))
}

// wantSeals checks that the download has this many signatures, all valid.
func (w *world) wantSeals(document *seal.Document, count int) []byte {
	w.Helper()
	pdf := w.download(document, seal.Newest)
	report := must(pades.Verify(w.Context(), bytes.NewReader(pdf), int64(len(pdf)), pades.VerifyOptions{}))
	if len(report.Signatures) != count || count > 0 && !report.Valid {
		w.Fatalf("want %d valid signatures: %+v", count, report)
	}
	return pdf
}

type reply struct {
	status int
	header http.Header
	body   string
}

// http sends a plain request. The headers are names and values in turn.
func (w *world) http(token, method, target, body string, headers ...string) reply {
	if strings.HasPrefix(target, "/") {
		target = w.url + target
	}
	request := must(http.NewRequestWithContext(w.Context(), method, target, strings.NewReader(body)))
	request.Header.Set("Authorization", "Bearer "+token)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	w.ok(err)
	defer func() { _ = response.Body.Close() }()
	return reply{response.StatusCode, response.Header, string(must(io.ReadAll(response.Body)))}
}

func (w *world) want(got reply, status int, words string) {
	w.Helper()
	if got.status != status || !strings.Contains(got.body, words) {
		w.Fatalf("got %d %.400s\nwant %d with %q", got.status, got.body, status, words)
	}
}

// files lists the paths of a document's objects whose names match a pattern.
func (w *world) files(id, pattern string) []string {
	return must(filepath.Glob(filepath.Join(w.storeDir, w.node.home.objectName(id, pattern))))
}

func allBytes(dirs ...string) (all []byte) {
	for _, dir := range dirs {
		_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
			data, _ := os.ReadFile(path)
			all = append(all, data...)
			return nil
		})
	}
	return all
}

// direct submits a task to the queue, past the front, and returns it once it has ended.
func (w *world) direct(token, taskType, key string, payload any) *orbit.Task {
	client := must(orbit.NewClient(w.config.OrbitURL, token))
	defer client.Close()
	task := must(client.Queue(DefaultQueue).Submit(w.Context(), taskType, payload, orbit.SerialKey(key), orbit.MaxAttempts(1)))
	return must(w.orbit.Wait(w.Context(), task.ID))
}

func (w *world) tasks(filter orbit.TaskFilter) []orbit.Task {
	return must(w.orbit.ListTasks(w.Context(), filter, orbit.Page{})).Tasks
}
