package outbox_test

import (
	"regexp"
	"testing"

	"github.com/orbit-tasks/orbit/internal/faults"
	"github.com/orbit-tasks/orbit/internal/testdb"
	"github.com/orbit-tasks/orbit/internal/userdb/usertest"
	"github.com/orbit-tasks/orbit/orbittest"
)

func startCommand(t *testing.T, node *orbittest.Node, source string, args ...string) *faults.Process {
	t.Helper()
	env := []string{"ORBIT_URL=" + node.URL, "ORBIT_TOKEN=" + node.Token, "ORBIT_SOURCE=" + source}
	return faults.Start(t, faults.Build(t, faults.Module+"/cmd/orbit"), append([]string{"outbox"}, args...), env)
}

func TestARelayKilledBetweenSubmittingAndMarkingMakesOneTask(t *testing.T) {
	testdb.Each(t, func(t *testing.T, database testdb.DB) {
		b := setUp(t, usertest.Usual(t, database))
		b.Do(`INSERT INTO orbit_outbox (queue, type, serial_key) VALUES ('mail', 'receipt', 'k')`)
		proxy := faults.NewProxy(t, database.URL)
		trap := proxy.Arm(faults.StallRequest, faults.Mentioning("DELETE"))
		first := startCommand(t, b.node, "", "relay", "--source", proxy.URL)
		trap.Await()
		first.Kill()
		proxy.Cut()
		b.expectTypes("k", "receipt")
		b.Expect("orbit_outbox", 1)

		second := startCommand(t, b.node, database.URL, "relay")
		b.awaitRows(0)
		if status := second.Terminate(); status != 0 {
			t.Errorf("exit status %d", status)
		}
		b.expectTypes("k", "receipt")
	}, testdb.MySQL, testdb.MariaDB, testdb.Postgres)
}

func TestAFrozenRelayHoldsNothingUpAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	database := testdb.New(t, testdb.MySQL)
	b := setUp(t, usertest.Usual(t, database))
	b.commit(line("k", "1", "2")...)
	proxy := faults.NewProxy(t, b.node.URL)
	trap := proxy.Arm(faults.StallRequest, faults.Mentioning("/tasks/batch"))
	startCommand(t, b.node, database.URL, "relay", "--url", proxy.URL)
	trap.Await()
	b.commit(line("k", "3")...)
	b.flush(3)
	proxy.Restore()
	b.commit(line("k", "4")...)
	b.awaitRows(0)
	b.expectTypes("k", "1", "2", "3", "4")
}

func TestCommands(t *testing.T) {
	testdb.Each(t, func(t *testing.T, database testdb.DB) {
		node, source := orbittest.Start(t), database.URL
		if database.Kind == testdb.SQLite {
			source = "sqlite:" + usertest.Path(database)
		}
		expect := func(status int, pattern string, args ...string) {
			t.Helper()
			if process := startCommand(t, node, source, args...); process.Wait() != status || !regexp.MustCompile(pattern).MatchString(process.Output()) {
				t.Fatalf("%q: want status %d and %s, got %d and\n%s", args, status, pattern, process.Wait(), process.Output())
			}
		}
		expect(2, `must look like[^#]*$`, "parked", "--source", "mysql://me:se#cret@127.0.0.1/shop")
		expect(2, "sqlite:PATH", "relay", "--source", "shop.db")
		expect(2, "no such file", "relay", "--source", "sqlite:"+database.Dir+"/typo.db")
		expect(0, "CREATE TABLE", "schema", "postgres")
		expect(0, "ready", "init")
		expect(0, `^\{"parked":\[\]\}`, "parked", "--json")

		db := usertest.Usual(t, database)
		db.Do(`INSERT INTO orbit_outbox (queue, type, serial_key, payload) VALUES ('mail', 'a', 'k', '{'), ('mail', 'b', 'k', '1'), ('mail', 'c', NULL, '2'), ('mail', 'd', NULL, '{')`)
		expect(0, "ready", "init")
		expect(5, "Rows relayed: 1", "relay", "--once")
		expect(0, `\n1 +mail +a +k +invalid: payload.*\n4 `, "parked")
		expect(4, "no parked row 2", "discard", "1", "2")
		expect(2, "either --all", "retry")
		expect(0, `\{"discarded":1\}`, "discard", "4", "--json")
		db.Do("UPDATE orbit_outbox SET payload = '{}' WHERE id = 1")
		expect(0, "Rows retried: 1", "retry", "--all")
		expect(0, "Rows relayed: 2", "relay", "--once")
		db.Expect("orbit_outbox", 0)
	})
}
