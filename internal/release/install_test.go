package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/orbit-tasks/orbit/internal/faults"
	"github.com/orbit-tasks/orbit/internal/testdb"
	"github.com/orbit-tasks/orbit/pades"
	"github.com/orbit-tasks/orbit/pades/sample"
)

const (
	root    = "../.."
	version = "v0.0.1-test"
)

func TestMain(m *testing.M) { testdb.Main(m) }

// shell runs commands in a directory, with settings added to the test's environment.
type shell struct {
	t   *testing.T
	dir string
	env []string
}

func (s shell) run(program string, args ...string) string {
	s.t.Helper()
	var complaints strings.Builder
	command := exec.CommandContext(s.t.Context(), program, args...)
	command.Dir, command.Stderr = s.dir, &complaints
	command.Env = append(slices.DeleteFunc(command.Environ(), func(setting string) bool { return strings.HasPrefix(setting, "ORBIT_") }), s.env...)
	output, err := command.Output()
	if err != nil {
		s.t.Fatalf("%s %q: %v\n%s%s", program, args, err, output, &complaints)
	}
	return strings.TrimSpace(string(output))
}

func need(t *testing.T, programs ...string) {
	t.Helper()
	if runtime.GOOS != "linux" {
		testdb.Skip(t, "installing is tested on Linux")
	}
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			testdb.Skip(t, program+" is not on PATH")
		}
	}
}

// checkInstalled has the programs in a directory do their main jobs, away from the checkout.
func checkInstalled(t *testing.T, bin string) *faults.Node {
	t.Helper()
	orbit, orbitSeal := filepath.Join(bin, "orbit"), filepath.Join(bin, "orbit-seal")
	user := shell{t: t, dir: t.TempDir()}
	for _, program := range []string{orbit, orbitSeal} {
		if said := user.run(program, "--version"); said != filepath.Base(program)+" version "+version {
			t.Errorf("--version says %q", said)
		}
	}

	node := faults.Serve(t, orbit, []string{"--data", t.TempDir()}, nil)
	node.AwaitReady()
	user.env = []string{"ORBIT_URL=" + node.URL, "ORBIT_TOKEN=" + faults.AdminToken}
	faults.Start(t, orbit, []string{"work", "demo", "--", "tr", "a-z", "A-Z"}, user.env)
	if result := user.run(orbit, "submit", "demo", "shout", `"hello"`, "--wait-timeout", "2m"); result != `"HELLO"` {
		t.Errorf("the task's result is %s", result)
	}

	if err := os.WriteFile(filepath.Join(user.dir, "contract.pdf"), sample.Contract(1), 0o600); err != nil {
		t.Fatal(err)
	}
	user.run(orbitSeal, "sign", "contract.pdf", "sealed.pdf", "--x", "100", "--y", "200")
	var report pades.Report
	if err := json.Unmarshal([]byte(user.run(orbitSeal, "verify", "sealed.pdf", "--json")), &report); err != nil || !report.Valid {
		t.Errorf("the sealed file is not valid: %+v, %v", report, err)
	}
	return node
}

func TestInstallFromAnArchive(t *testing.T) {
	need(t, "tar", "sha256sum")
	dist := t.TempDir()
	shell{t: t, dir: root}.run("go", "run", "./internal/release", version, "--targets", "linux/"+runtime.GOARCH, "--out", dist)

	name, user := "orbit_"+version+"_linux_"+runtime.GOARCH, shell{t: t, dir: dist}
	if said := user.run("sha256sum", "--check", "SHA256SUMS"); said != name+".tar.gz: OK" {
		t.Errorf("sha256sum says %q", said)
	}
	user.run("tar", "-xzf", name+".tar.gz")
	notices, err := os.ReadFile(filepath.Join(dist, name, "THIRD-PARTY-LICENSES.txt"))
	if err != nil || !strings.Contains(string(notices), "Mozilla Public License") {
		t.Errorf("the MySQL driver's licence is not in the archive: %v", err)
	}
	checkInstalled(t, filepath.Join(dist, name))
}

// gitUser returns a shell in which the module's path leads to a local git repository of this tree.
// It has a module cache of its own, filled from the usual one, and else only the configured proxy.
func gitUser(t *testing.T) shell {
	t.Helper()
	repository, tree := t.TempDir(), shell{t: t, dir: root}
	tree.env = []string{"GIT_DIR=" + repository, "GIT_WORK_TREE=.", "GIT_CONFIG_GLOBAL=" + os.DevNull}
	tree.run("git", "init", "--quiet")
	tree.run("git", "add", "--all")
	tree.run("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--quiet", "--message", "test")
	tree.run("git", "tag", version)

	user := shell{t: t, dir: t.TempDir()}
	proxies := strings.FieldsFunc(user.run("go", "env", "GOPROXY"), func(r rune) bool { return r == ',' || r == '|' })
	proxies = slices.DeleteFunc(proxies, func(proxy string) bool { return proxy == "direct" })
	downloaded := "file://" + filepath.Join(user.run("go", "env", "GOMODCACHE"), "cache", "download")
	user.env = []string{
		"GOPRIVATE=github.com/orbit-tasks", "GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url.file://" + repository + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
		"GOPROXY=" + strings.Join(append([]string{downloaded}, proxies...), ","), "GOSUMDB=off",
		"GOMODCACHE=" + t.TempDir(), "GOFLAGS=-modcacherw -trimpath", "GOWORK=off", "CGO_ENABLED=0",
	}
	return user
}

func TestInstallFromGit(t *testing.T) {
	need(t, "git")
	user, bin := gitUser(t), t.TempDir()
	user.env = append(user.env, "GOBIN="+bin)
	user.run("go", "install", programs[0]+"@"+version, programs[1]+"@"+version)
	node := checkInstalled(t, bin)

	// Another module gets the SDK in the same way.
	if err := os.CopyFS(user.dir, os.DirFS("testdata/shop")); err != nil {
		t.Fatal(err)
	}
	user.run("go", "mod", "init", "example.com/shop")
	user.run("go", "get", module+"@"+version, module+"/inbox@"+version, module+"/outbox@"+version)
	if said := user.run("go", "run", ".", node.URL, faults.AdminToken); said != `"FROM THE SHOP"` {
		t.Errorf("the program printed %s", said)
	}
	compiled := strings.Fields(user.run("go", "list", "-deps", "."))
	if !slices.Contains(compiled, module) {
		t.Errorf("the SDK is not among %q", compiled)
	}
	for _, path := range compiled {
		for _, unwanted := range []string{"go-sql-driver", "jackc", "modernc.org", "huma", module + "/server", module + "/internal/store"} {
			if strings.Contains(path, unwanted) {
				t.Errorf("a user of the SDK compiles %s", path)
			}
		}
	}
}
