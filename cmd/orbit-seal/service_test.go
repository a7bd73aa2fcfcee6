//go:build unix

package main

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/orbit-tasks/orbit/internal/faults"
	"github.com/orbit-tasks/orbit/internal/testpki"
	"github.com/orbit-tasks/orbit/pades"
	"github.com/orbit-tasks/orbit/pades/sample"
)

// shell is a user with orbit-seal serve running on its embedded node, and a directory to work in.
type shell struct {
	*testing.T
	node *faults.Node
	dir  string
}

func newShell(t *testing.T) *shell {
	t.Parallel()
	s := &shell{T: t, dir: t.TempDir()}
	s.node = faults.Serve(t, sealProgram(t), []string{"--data", s.path("data")}, []string{"ORBIT_ADMIN_TOKEN=", "ORBIT_SEAL_SECRET=a secret for the tests"})
	s.node.AwaitReady()
	return s
}

func (s *shell) path(name string) string { return filepath.Join(s.dir, name) }

func (s *shell) write(name string, data []byte) {
	if err := errors.Join(os.MkdirAll(filepath.Dir(s.path(name)), 0o700), os.WriteFile(s.path(name), data, 0o600)); err != nil {
		s.Fatal(err)
	}
}

func (s *shell) read(name string) []byte {
	s.Helper()
	data, err := os.ReadFile(s.path(name))
	if err != nil {
		s.Fatal(err)
	}
	return data
}

// run checks a command's exit status and some of its output. In its line, ~ is the directory.
func (s *shell) run(status int, line string, words ...string) string {
	s.Helper()
	command := faults.Start(s, sealProgram(s.T), strings.Fields(strings.ReplaceAll(line, "~", s.dir)), []string{"ORBIT_SEAL_URL=" + s.node.URL, "ORBIT_DATA=" + s.path("data")})
	if got := command.Wait(); got != status || slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(command.Output(), word) }) {
		s.Fatalf("%s: status %d, want %d with %q\n%s", line, got, status, words, command.Output())
	}
	return command.Output()
}

func TestDocumentsFromTheShell(t *testing.T) {
	s := newShell(t)
	s.write("合同.pdf", sample.Contract(3))
	s.write("seal.png", pades.DemoImage().Bytes())
	key, chain := testpki.New(t).Issue("Acme", nil).Files(t)

	s.run(0, "identities", "demo")
	s.run(0, "documents upload lease ~/合同.pdf", "合同.pdf")
	s.run(0, "documents seal lease --request-id a --x 50 --y 50", "demo", "Seal1")
	s.run(0, "documents seal lease --request-id a --x 50 --y 50 --json", `"duplicate":true`)
	s.run(5, "documents seal lease --request-id a --x 60 --y 50", "other content")
	s.run(0, "identities put acme --image ~/seal.png --key "+key+" --cert "+chain, "Acme", "admin")
	s.run(0, "identities disable acme", "true")
	s.run(1, "documents seal lease --identity acme", "disabled")
	s.run(0, "identities enable acme", "false")
	if s.node.Terminate() != 0 {
		t.Fatal(s.node.Output())
	}
	s.run(0, "check", "documents: 1, faults: 0")
	s.node.Restart()
	s.node.AwaitReady()
	s.run(1, "documents seal lease --identity acme --keyword nowhere", "keyword-not-found")
	s.run(0, "documents seal lease --identity acme --keyword Page3of3 --offset-y -30 --edge right --expected-revision 1", "Acme")
	s.run(0, "documents show lease", "acme", "B-B")
	s.run(0, "documents evidence lease", "Acme")
	s.run(0, "documents link lease --expires-in 1h", s.node.URL+"/v1/links/")
	s.run(0, "documents download lease ~/out.pdf")
	s.run(0, "verify ~/out.pdf", "2. ", "Acme")
	if first := s.run(0, "documents download lease - --revision 0"); first != string(s.read("合同.pdf")) {
		t.Error("revision 0 is not the upload")
	}

	increments, _ := filepath.Glob(s.path("data/documents/apps/*/*/documents/*/*/0002-*.pdf"))
	if err := os.Truncate(increments[0], 100); err != nil {
		t.Fatal(err)
	}
	s.run(1, "check", "damaged", "lease")
	s.run(1, "documents download lease ~/short.pdf", "damaged")
	if _, err := os.Stat(s.path("short.pdf")); err == nil {
		t.Error("a failed download left a file")
	}
	s.run(0, "documents delete lease")
	s.run(1, "documents show lease", "was deleted")
	s.run(4, "documents show never", "upload it first")
}

func TestImportAndExport(t *testing.T) {
	s := newShell(t)
	files := map[string][]byte{"2019/甲方 合同.pdf": sample.Contract(1), "2019/附件/B.PDF": sample.Contract(2), "top.pdf": sample.Contract(3)}
	for name, data := range files {
		s.write("old/"+name, data)
	}
	s.write("old/Thumbs.db", nil)
	s.write("old/empty.pdf", nil)
	s.run(1, "import ~/old --prefix archive/ --report ~/report", "3 copied, 0 unchanged, 1 skipped, 1 refused", "empty.pdf: ")
	if report := s.read("report"); bytes.Count(report, []byte("\n")) != 2 || !bytes.Contains(report, []byte(`{"name":"empty.pdf","outcome":"refused"`)) {
		t.Errorf("the report: %s", report)
	}
	s.run(0, "documents --prefix archive/2019/", "甲方 合同.pdf")
	s.run(0, "export ~/new --prefix archive/", "3 copied")
	for name := range files {
		if !bytes.Equal(s.read("new/"+name), files[name]) {
			t.Errorf("%s came back changed", name)
		}
	}

	s.run(0, "documents seal archive/top.pdf")
	s.write("old/empty.pdf", sample.Contract(1))
	s.write("old/2019/附件/B.PDF", sample.Contract(4))
	s.run(1, "import ~/old --prefix archive/", "1 copied, 2 unchanged, 1 skipped, 1 refused", "other bytes")
	s.write("new/empty.pdf", []byte("someone's own file"))
	s.run(1, "export ~/new --prefix archive/", "1 copied, 2 unchanged, 0 skipped, 1 refused", "not an earlier revision")
	s.run(0, "verify ~/new/top.pdf")
	s.run(3, "import ~/old --token not-a-token-of-anyone", "stopped early")

	if runtime.GOOS == "linux" {
		s.write("gbk/\xba\xcf\xcd\xac.pdf", sample.Contract(1))
		s.run(1, "import ~/gbk --report ~/report", "--name-encoding")
		s.run(0, "import ~/gbk --name-encoding gb18030", "1 copied")
		s.run(0, "documents show 合同.pdf")
	}
}

func TestExportedPathsStayInsideAndApart(t *testing.T) {
	taken, seen := exportNames{}, map[string]bool{}
	for _, id := range []string{"a", "a.pdf", "A.PDF", "../a", "/a", "a/../../b", "a//b", "a/_/b", `..\a`, "c:a", "a/", "a\x00", "a%00"} {
		path := taken.pathFor(id)
		if !filepath.IsLocal(path) || path != filepath.Clean(path) || seen[strings.ToLower(path)] || !strings.EqualFold(filepath.Ext(path), ".pdf") {
			t.Errorf("%q goes to %q", id, path)
		}
		seen[strings.ToLower(path)] = true
	}
}
