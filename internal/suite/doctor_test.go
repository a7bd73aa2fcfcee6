package suite_test

import (
	"fmt"
	"testing"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/testdb"
	"github.com/orbit-tasks/orbit/orbittest"
)

func checksOf(diagnosis *orbit.Diagnosis, status string) (names []string) {
	for _, check := range diagnosis.Checks {
		if check.Status == status {
			names = append(names, check.Name)
		}
	}
	return names
}

func TestDoctorPassesADurableDatabase(t *testing.T) {
	onEveryDatabase(t, func(t *testing.T, node *orbittest.Node) {
		diagnosis := must(node.Client.Diagnose(t.Context()))(t)
		expect(t, "the failed checks", fmt.Sprint(checksOf(diagnosis, orbit.CheckFail)), "[]")
		for _, check := range diagnosis.Checks {
			// A busy machine may be slow.
			if timed := check.Name == "round_trip" || check.Name == "commit"; check.Found == "" || !timed && check.Status != orbit.CheckOK {
				t.Errorf("%+v", check)
			}
		}
		expect(t, "the last check", diagnosis.Checks[len(diagnosis.Checks)-1].Name, "commit")
	})
}

func TestDoctorFailsSettingsThatLoseCommits(t *testing.T) {
	t.Parallel()
	for kind, c := range map[testdb.Kind]struct {
		args []string
		want string
	}{
		testdb.MariaDB:  {[]string{"--innodb-flush-log-at-trx-commit=2", "--log-bin=binlog", "--sync-binlog=0"}, "[innodb_flush_log_at_trx_commit sync_binlog]"},
		testdb.Postgres: {[]string{"-c", "fsync=off"}, "[fsync]"},
	} {
		t.Run(string(kind), func(t *testing.T) {
			_, db := testdb.NewServer(t, kind, c.args...)
			expect(t, "the failed checks", fmt.Sprint(checksOf(must(storeOf(t, db).Diagnose(t.Context()))(t), orbit.CheckFail)), c.want)
		})
	}
}
