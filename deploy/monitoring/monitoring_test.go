// Package monitoring_test holds the alert rules, the dashboard and their manual to what the nodes report.
package monitoring_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/blob"
	"github.com/orbit-tasks/orbit/internal/sealing"
	"github.com/orbit-tasks/orbit/internal/testdb"
	"github.com/orbit-tasks/orbit/orbittest"
)

const manual = "../../docs/monitoring.md"

func TestMain(m *testing.M) { testdb.Main(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func read(path string) string { return string(must(os.ReadFile(path))) }

// found returns the first group of each match.
func found(pattern, text string) (groups []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		groups = append(groups, match[1])
	}
	return groups
}

func promtool(t *testing.T, input string, args ...string) {
	t.Helper()
	if _, err := exec.LookPath("promtool"); err != nil {
		testdb.Skip(t, "promtool is not on PATH")
	}
	command := exec.CommandContext(t.Context(), "promtool", args...)
	command.Stdin = strings.NewReader(input)
	if output, err := command.CombinedOutput(); err != nil {
		t.Errorf("promtool %s: %v\n%s", args, err, output)
	}
}

// scrapes returns the metrics of a node and of a sealing node that have one of everything.
func scrapes(t *testing.T) (texts []string) {
	ctx, node := t.Context(), orbittest.Start(t)
	must(node.Client.PutApp(ctx, orbit.DefaultApp, orbit.AppUpdate{Quota: orbit.QuotaUpdate{MaxUnfinished: new(int64(100))}}))
	must(node.Client.Queue("q").Subscription("s").Configure(ctx, orbit.SubscriptionUpdate{}))
	sealer := must(sealing.Connect(ctx, sealing.Config{OrbitURL: node.URL, Token: node.Token, Store: must(blob.Open(t.TempDir()))}))
	defer sealer.Close()
	if err := sealer.Start(ctx); err != nil {
		t.Fatal(err)
	}
	front := httptest.NewServer(sealer.Handler(nil))
	defer front.Close()
	for _, url := range []string{node.URL, front.URL} {
		request := must(http.NewRequestWithContext(ctx, http.MethodGet, url+"/metrics", nil))
		request.Header.Set("Authorization", "Bearer "+node.Token)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		texts = append(texts, string(must(io.ReadAll(response.Body))))
		_ = response.Body.Close()
	}
	return texts
}

func TestAlertRules(t *testing.T) {
	for _, alert := range found(`- alert: (\w+)`, read("alerts.yml")) {
		if !strings.Contains(read("alerts_test.yml"), "- alertname: "+alert+"\n") || !strings.Contains(read(manual), "`"+alert+"`") {
			t.Errorf("%s lacks a case in which it fires, or a line in the manual", alert)
		}
	}
	promtool(t, "", "test", "rules", "alerts_test.yml")
	promtool(t, "", "check", "config", "--syntax-only", "prometheus.yml")
}

func TestDashboardQueriesParse(t *testing.T) {
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	if err := json.Unmarshal([]byte(read("dashboard.json")), &dashboard); err != nil || len(dashboard.Panels) == 0 {
		t.Fatalf("the dashboard has no panels: %v", err)
	}
	rules := "groups:\n- name: dashboard\n  rules:\n"
	for i, panel := range dashboard.Panels {
		for j, target := range panel.Targets {
			rules += fmt.Sprintf("  - {record: panel_%d_%d, expr: %q}\n", i, j, strings.ReplaceAll(target.Expr, "$__rate_interval", "1m"))
		}
	}
	path := filepath.Join(t.TempDir(), "rules.yml")
	if err := os.WriteFile(path, []byte(rules), 0o600); err != nil {
		t.Fatal(err)
	}
	promtool(t, "", "check", "rules", path)
}

func TestMetricsAreThoseThatTheFilesName(t *testing.T) {
	texts := scrapes(t)
	served := strings.Join(texts, "")
	for _, file := range []string{"alerts.yml", "dashboard.json", manual} {
		for _, selector := range found(`\b(orbit_\w+(\{[^}]*\})?)`, read(file)) {
			name, matchers, _ := strings.Cut(selector, "{")
			series := found(`(?m)^(`+name+`[{ ].*)`, served)
			if len(series) == 0 {
				t.Errorf("%s names %s, which no node reports", file, name)
				continue
			}
			for _, label := range found(`(\w+)(=|!=)`, matchers) {
				if !strings.Contains(series[0], label+`="`) {
					t.Errorf("%s selects by %s, which %s does not have", file, label, series[0])
				}
			}
		}
	}
	for _, name := range found(`# TYPE (orbit_\w+)`, served) {
		if !strings.Contains(read(manual), "`"+name+"`") {
			t.Errorf("the manual leaves out %s", name)
		}
	}
	for _, text := range texts {
		promtool(t, text, "check", "metrics")
	}
}
