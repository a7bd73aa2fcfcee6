package orbit_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestSDKImportsNoDatabaseOrServer(t *testing.T) {
	const self = "github.com/orbit-tasks/orbit"
	output, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", `{{if or .Module (eq .ImportPath "database/sql")}}{{.ImportPath}}{{end}}`, self).Output()
	if err != nil {
		t.Fatal(err)
	}
	imports := strings.Fields(string(output))
	if !slices.Contains(imports, self) {
		t.Fatalf("go list gave %q", output)
	}
	allowed := []string{self + "/internal/failover", self + "/internal/jsonx", self + "/internal/wire", "github.com/coder/websocket", "github.com/tinylib/msgp", "github.com/philhofer/fwd"}
	for _, path := range imports {
		if path != self && !slices.ContainsFunc(allowed, func(prefix string) bool { return strings.HasPrefix(path, prefix) }) {
			t.Errorf("the SDK imports %s", path)
		}
	}
}
