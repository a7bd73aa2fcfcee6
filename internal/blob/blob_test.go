package blob

import (
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/orbit-tasks/orbit/internal/blob/blobtest"
	"github.com/orbit-tasks/orbit/internal/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }

func text(s string) *io.SectionReader {
	return io.NewSectionReader(strings.NewReader(s), 0, int64(len(s)))
}

func read(t *testing.T, store Store, name string) string {
	t.Helper()
	file, err := store.Open(t.Context(), name)
	if err != nil {
		t.Fatal(err)
	}
	data, err := io.ReadAll(file)
	if err := errors.Join(err, file.Close()); err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func wantNames(t *testing.T, store Store, folder string, want ...string) {
	t.Helper()
	var names []string
	for name, err := range store.List(t.Context(), folder) {
		if err != nil {
			t.Fatal(err)
		}
		names = append(names, name)
	}
	if !slices.Equal(names, want) {
		t.Fatalf("%s holds %q, want %q", folder, names, want)
	}
}

func TestDirectory(t *testing.T) { t.Parallel(); testStore(t, t.TempDir()+"/not/yet") }

func TestS3(t *testing.T) {
	location := blobtest.Bucket(t)
	testStore(t, location)

	t.Setenv("AWS_SECRET_ACCESS_KEY", "mistyped")
	store, _ := Open(location)
	if _, err := store.Open(t.Context(), "a/1"); err == nil || errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a wrong key must not look like a missing object: %v", err)
	}
}

func testStore(t *testing.T, location string) {
	ctx := t.Context()
	store, err := Open(location)
	if err != nil {
		t.Fatal(err)
	}
	wantNames(t, store, "a")
	objects := map[string]string{"a/1": "one", "a/b/2": strings.Repeat("large", 2<<20), "ab/3": "three"}
	for name, content := range objects {
		for range 2 {
			if err := store.Put(ctx, name, text(content)); err != nil {
				t.Fatal(err)
			}
		}
		if read(t, store, name) != content {
			t.Fatalf("%s came back changed", name)
		}
	}
	wantNames(t, store, "a", "a/1", "a/b/2")
	if err := errors.Join(store.Move(ctx, "a/1", "a/c/1"), store.Delete(ctx, "a/b/2"), store.Delete(ctx, "a/b/2")); err != nil {
		t.Fatal(err)
	}
	wantNames(t, store, "a", "a/c/1")
	if got := read(t, store, "a/c/1"); got != "one" {
		t.Errorf("moved object holds %q", got)
	}
	if _, err := store.Open(ctx, "a/1"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("opening a missing object: %v", err)
	}
	if err := store.Move(ctx, "a/none", "a/other"); err == nil {
		t.Error("moved a missing object")
	}
	if err := store.Put(ctx, "a/../b", text("x")); err == nil {
		t.Error("took a name with dots")
	}
}

func TestS3SendsPlainUploads(t *testing.T) {
	t.Setenv("AWS_ACCESS_KEY_ID", "id")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "secret")
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if string(body) != "content" || r.ContentLength != 7 || r.Header.Get("Content-Md5") == "" || r.URL.Path != "/bucket/p/a" {
			t.Errorf("%s %s with %v: %q", r.Method, r.URL, r.Header, body)
		}
		for name := range r.Header {
			if strings.HasPrefix(name, "If-") || strings.Contains(name, "Checksum") || strings.Contains(name, "Trailer") {
				t.Errorf("some stores refuse the header %s", name)
			}
		}
	}))
	defer server.Close()
	store, err := Open("s3://bucket/p/?endpoint=" + server.URL)
	if err == nil {
		err = store.Put(t.Context(), "a", text("content"))
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestBadLocations(t *testing.T) {
	for _, name := range []string{"AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_ACCESS_KEY_ID"} {
		t.Setenv(name, "")
	}
	for location, want := range map[string]string{
		"oss://bucket":                          "must be a directory",
		"s3://id:hidden@bucket":                 "AWS_ACCESS_KEY_ID",
		"s3://bucket":                           "needs an endpoint",
		"s3://bucket?endpont=x":                 `"endpont"`,
		"s3://bucket?endpoint=http://127.0.0.1": "AWS_ACCESS_KEY_ID",
		"s3://bucket?endpoint=http://127.0.0.1&addressing=dns": "addressing must be",
	} {
		if _, err := Open(location); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hidden") {
			t.Errorf("%s: %v, want %s", location, err, want)
		}
	}
}
