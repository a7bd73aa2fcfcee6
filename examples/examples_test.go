// Package examples_test runs each example that has an output.txt, and compares what it prints.
package examples_test

import (
	"context"
	"go/build"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/orbit-tasks/orbit/internal/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }

// needs names the programs that examples run.
var needs = map[string]string{"python-worker": "python3"}

func TestExamples(t *testing.T) {
	outputs, err := filepath.Glob("*/output.txt")
	if err != nil || len(outputs) == 0 {
		t.Fatalf("found no examples: %v", err)
	}
	programs := t.TempDir()
	compile := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-s -w", "-o", programs)
	for _, output := range outputs {
		compile.Args = append(compile.Args, "./"+filepath.Dir(output))
	}
	if said, err := compile.CombinedOutput(); err != nil {
		t.Fatalf("building: %v\n%s", err, said)
	}
	for _, output := range outputs {
		name := filepath.Dir(output)
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			checkImports(t, name)
			if program := needs[name]; program != "" {
				if _, err := exec.LookPath(program); err != nil {
					testdb.Skip(t, program+" is not on PATH")
				}
			}
			want, err := os.ReadFile(output)
			if err != nil {
				t.Fatal(err)
			}
			ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
			defer cancel()
			var complaints strings.Builder
			example := exec.CommandContext(ctx, filepath.Join(programs, name))
			example.Dir, example.Stderr, example.WaitDelay = "..", &complaints, time.Minute
			if got, err := example.Output(); err != nil || string(got) != string(want) {
				t.Errorf("it printed\n%s%s(%v)\nand should have printed\n%s", got, &complaints, err, want)
			}
		})
	}
}

// checkImports makes sure that an example still builds when it is copied to another module.
func checkImports(t *testing.T, directory string) {
	source, err := build.ImportDir(directory, 0)
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range append(source.Imports, source.TestImports...) {
		if strings.Contains(path, "/internal/") {
			t.Errorf("it imports %s, which users cannot", path)
		}
	}
}
