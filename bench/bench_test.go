package main

import (
	"os/exec"
	"slices"
	"testing"

	"github.com/orbit-tasks/orbit/internal/testdb"
)

func testLab(t testing.TB) *lab {
	t.Helper()
	testdb.Require(t, postgres)
	testdb.Require(t, mysql)
	if _, err := exec.LookPath("redis-server"); err != nil {
		testdb.Skip(t, "the benchmarks need redis-server on PATH")
	}
	lab, err := newLab(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(lab.close)
	return lab
}

// A run fails unless each of its tasks ran once and is stored as succeeded.
func TestEveryComparisonRunsAtSmallScale(t *testing.T) {
	lab := testLab(t)
	for _, c := range slices.Concat(withPeers, withItself) {
		if rows, err := c.run(t.Context(), lab, 1, 0.002); err != nil || rows[0].Ratio <= 0 {
			t.Errorf("%s on %s: %+v, %v", c.workload, c.db, rows, err)
		}
	}
}
