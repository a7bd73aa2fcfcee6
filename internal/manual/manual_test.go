//go:build unix

// Package manual_test holds the README and the docs to what they say.
package manual_test

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/orbit-tasks/orbit/internal/faults"
	"github.com/orbit-tasks/orbit/internal/testdb"
)

const root = "../.."

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func shellBlocks(t *testing.T, name string) (blocks []string) {
	for _, match := range regexp.MustCompile("(?s)```sh\n(.*?)\n```").FindAllStringSubmatch(read(t, filepath.Join(root, name)), -1) {
		blocks = append(blocks, match[1])
	}
	return blocks
}

// terminal runs commands in a copy of the project, with a port of the test's own. What they leave running ends with the test.
type terminal struct {
	dir string
	env []string
}

func (term terminal) start(t *testing.T, commands string) (shell *exec.Cmd, output func() string) {
	log, err := os.CreateTemp(t.TempDir(), "")
	if err != nil {
		t.Fatal(err)
	}
	shell = exec.Command("sh", "-ec", commands)
	shell.Dir, shell.Env, shell.Stdout, shell.Stderr, shell.SysProcAttr = term.dir, term.env, log, log, &syscall.SysProcAttr{Setpgid: true}
	if err := shell.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _, _ = syscall.Kill(-shell.Process.Pid, syscall.SIGKILL), shell.Wait(), log.Close() })
	return shell, func() string { return read(t, log.Name()) }
}

func (term terminal) run(t *testing.T, commands string) string {
	shell, output := term.start(t, commands)
	if err := shell.Wait(); err != nil {
		t.Fatalf("%s: %v\n%s", commands, err, output())
	}
	return output()
}

func TestTheCommandsOfTheREADME(t *testing.T) {
	blocks := shellBlocks(t, "README.md")
	if len(blocks) != 4 {
		t.Fatalf("the README has %d blocks of commands, and this test knows 4", len(blocks))
	}
	serve, firstTask, test, demo := blocks[0], blocks[1], blocks[2], blocks[3]
	if !strings.Contains(read(t, root+"/.ci/run"), strings.Replace(test, "go test", "go test -race", 1)) {
		t.Errorf(".ci/run does not run %q", test)
	}
	if chinese := shellBlocks(t, "README.zh-CN.md"); !slices.Equal(slices.Sorted(slices.Values(chinese)), slices.Sorted(slices.Values(blocks))) {
		t.Errorf("the Chinese README has other commands: %q", chinese)
	}

	port, err := testdb.FreePort()
	term := terminal{t.TempDir(), append(os.Environ(), fmt.Sprint("ORBIT_LISTEN=127.0.0.1:", port), fmt.Sprint("ORBIT_URL=http://127.0.0.1:", port))}
	if err == nil {
		err = os.CopyFS(term.dir, os.DirFS(root))
	}
	if err != nil {
		t.Fatal(err)
	}
	// Built first, so that the wait below is for the node and not for the compiler.
	term.env = append(term.env, "GOFLAGS=-trimpath -buildvcs=false")
	term.run(t, "go build ./cmd/orbit")
	_, log := term.start(t, serve)
	faults.Eventually(t, "the node to serve", func() bool { return strings.Contains(log(), "serving") })
	if output := term.run(t, firstTask); !strings.Contains(output, "HELLO\n") {
		t.Errorf("the first task printed %q", output)
	}
	term.run(t, demo)
	if !strings.HasPrefix(read(t, filepath.Join(term.dir, "orbit-seal-demo.pdf")), "%PDF-") {
		t.Error("the demo left no PDF")
	}
}

// prose returns a page without its blocks of code.
func prose(t *testing.T, path string) string {
	return regexp.MustCompile("(?s)```.*?```").ReplaceAllString(read(t, path), "")
}

// anchors returns the names by which links reach the headings of a page.
func anchors(t *testing.T, path string) (names []string) {
	punctuation := regexp.MustCompile(`[^\pL\pN _-]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(prose(t, path), -1) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return names
}

func TestLinksLeadToFilesAndHeadings(t *testing.T) {
	link := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".md" {
			return err
		}
		for _, match := range link.FindAllStringSubmatch(prose(t, path), -1) {
			target, anchor := filepath.Join(filepath.Dir(path), cmp.Or(match[1], filepath.Base(path))), match[2]
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s, which is not there", path, target)
			} else if anchor != "" && !slices.Contains(anchors(t, target), anchor) {
				t.Errorf("%s links to #%s, which is no heading of %s", path, anchor, target)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
