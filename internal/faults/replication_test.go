package faults_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/orbit-tasks/orbit/internal/faults"
	"github.com/orbit-tasks/orbit/internal/testdb"
)

// pair is a primary and its replica, set up and promoted as docs/failover.md says.
type pair struct {
	t                *testing.T
	primary, replica *testdb.Server
	// db names both hosts. Nodes reach the primary through front, and the replica does through stream.
	db            testdb.DB
	front, stream *faults.Proxy
}

func newPair(t *testing.T, kind testdb.Kind, synchronous bool) *pair {
	p := &pair{t: t}
	if kind == testdb.Postgres {
		p.startPostgres(synchronous)
	} else {
		p.startMySQL(synchronous)
	}
	p.front = faults.NewProxy(t, p.db.URL)
	host := must(url.Parse(p.front.URL))(t).Host
	p.db.URL = strings.Replace(p.front.URL, host, fmt.Sprint(host, ",127.0.0.1:", p.replica.Port), 1)
	return p
}

func (p *pair) streamPort() string {
	p.stream = faults.NewProxy(p.t, p.db.URL)
	return must(url.Parse(p.stream.URL))(p.t).Port()
}

// await waits until a query on a server gives true.
func (p *pair) await(server *testdb.Server, query string) {
	db := testdb.DB{Kind: server.Kind, URL: server.URL(map[testdb.Kind]string{testdb.MySQL: "mysql", testdb.Postgres: "postgres"}[server.Kind])}.Open(p.t)
	faults.Eventually(p.t, query, func() (holds bool) {
		check(p.t, db.QueryRowContext(p.t.Context(), query).Scan(&holds))
		return holds
	})
}

func (p *pair) startMySQL(synchronous bool) {
	t := p.t
	start := func(id string) *testdb.Server {
		server := must(testdb.Start(testdb.MySQL, "--server-id="+id, "--plugin-load-add=semisync_source.so", "--plugin-load-add=semisync_replica.so",
			"--gtid-mode=ON", "--enforce-gtid-consistency=ON", "--sync-binlog=1", "--innodb-flush-log-at-trx-commit=1",
			"--super-read-only=ON", "--rpl-semi-sync-replica-enabled=ON"))(t)
		t.Cleanup(server.Close)
		return server
	}
	p.primary, p.replica = start("1"), start("2")
	check(t, p.primary.Exec("SET GLOBAL read_only = OFF"))
	p.db = testdb.DB{Kind: testdb.MySQL, URL: must(p.primary.NewDatabase())(t), Dir: t.TempDir()}
	check(t, p.replica.Exec(
		"CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = "+p.streamPort()+", SOURCE_USER = 'root', SOURCE_AUTO_POSITION = 1",
		"START REPLICA",
	))
	if synchronous {
		check(t, p.primary.Exec("SET GLOBAL rpl_semi_sync_source_wait_point = AFTER_SYNC, GLOBAL rpl_semi_sync_source_timeout = 4294967295, GLOBAL rpl_semi_sync_source_enabled = ON"))
		p.await(p.primary, "SELECT variable_value = 1 FROM performance_schema.global_status WHERE variable_name = 'Rpl_semi_sync_source_clients'")
	}
}

func (p *pair) startPostgres(synchronous bool) {
	t := p.t
	p.primary, p.db = testdb.NewServer(t, testdb.Postgres)
	p.replica = must(testdb.Prepare(testdb.Postgres))(t)
	t.Cleanup(p.replica.Close)
	source := "host=127.0.0.1 user=root sslmode=disable gssencmode=disable application_name=standby port=" + p.streamPort()
	if output, err := p.replica.Command("pg_basebackup", "--dbname", source, "--pgdata", p.replica.DataDir(), "--write-recovery-conf", "--checkpoint=fast", "--no-sync").CombinedOutput(); err != nil {
		t.Fatalf("pg_basebackup: %v\n%s", err, output)
	}
	check(t, p.replica.Resume())
	if synchronous {
		check(t, p.primary.Exec("ALTER SYSTEM SET synchronous_standby_names = 'standby'", "SELECT pg_reload_conf()"))
		p.await(p.primary, "SELECT COUNT(*) = 1 FROM pg_stat_replication WHERE sync_state = 'sync'")
	}
}

// promote makes the replica writable once it has applied all that it received.
func (p *pair) promote() {
	if p.replica.Kind == testdb.Postgres {
		p.await(p.replica, "SELECT pg_promote(wait_seconds => 120)")
		return
	}
	check(p.t, p.replica.Exec(
		"STOP REPLICA IO_THREAD",
		"SELECT WAIT_FOR_EXECUTED_GTID_SET((SELECT received_transaction_set FROM performance_schema.replication_connection_status))",
		"STOP REPLICA", "RESET REPLICA ALL", "SET GLOBAL read_only = OFF",
	))
}
