// Package faults lets tests break things from outside: it builds and signals real processes, and
// puts proxies between them. Its users call testdb.Main from their TestMain.
package faults

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/orbit-tasks/orbit/internal/testdb"
)

// Module is the import path of Orbit.
const Module = "github.com/orbit-tasks/orbit"

// Edit changes a copy of one source file for one build. Old must occur in it exactly once.
type Edit struct{ Package, File, Old, New string }

var builds sync.Map

// Build compiles a main package, once for each test process, and returns the program's path.
func Build(t testing.TB, importPath string, edits ...Edit) string {
	t.Helper()
	once, _ := builds.LoadOrStore(fmt.Sprint(importPath, edits), sync.OnceValues(func() (string, error) { return build(importPath, edits) }))
	program, err := once.(func() (string, error))()
	if err != nil {
		t.Fatalf("building %s: %v", importPath, err)
	}
	return program
}

func build(importPath string, edits []Edit) (string, error) {
	dir, err := os.MkdirTemp("", "orbit-build-")
	if err != nil {
		return "", err
	}
	testdb.AtExit(func() { _ = os.RemoveAll(dir) })
	overlay, err := writeOverlay(dir, edits)
	if err != nil {
		return "", err
	}
	program := filepath.Join(dir, path.Base(importPath))
	_, err = goTool("build", "-race=false", "-buildvcs=false", "-ldflags=-s -w", "-overlay", overlay, "-o", program, importPath)
	return program, err
}

func writeOverlay(dir string, edits []Edit) (string, error) {
	replace := map[string]string{}
	for i, edit := range edits {
		packageDir, err := goTool("list", "-f", "{{.Dir}}", edit.Package)
		if err != nil {
			return "", err
		}
		original := filepath.Join(packageDir, edit.File)
		current := original
		if earlier := replace[original]; earlier != "" {
			current = earlier
		}
		source, err := os.ReadFile(current)
		if err != nil {
			return "", err
		}
		if count := strings.Count(string(source), edit.Old); count != 1 {
			return "", fmt.Errorf("%s has %q %d times, not once; update the edit", original, edit.Old, count)
		}
		replace[original] = filepath.Join(dir, fmt.Sprint(i, ".go"))
		if err := os.WriteFile(replace[original], []byte(strings.Replace(string(source), edit.Old, edit.New, 1)), 0o600); err != nil {
			return "", err
		}
	}
	data, err := json.Marshal(struct{ Replace map[string]string }{replace})
	if err != nil {
		return "", err
	}
	overlay := filepath.Join(dir, "overlay.json")
	return overlay, os.WriteFile(overlay, data, 0o600)
}

func goTool(args ...string) (string, error) {
	var complaint strings.Builder
	command := exec.CommandContext(context.Background(), "go", args...)
	command.Stderr = &complaint
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", command, err, &complaint)
	}
	return strings.TrimSpace(string(output)), nil
}
