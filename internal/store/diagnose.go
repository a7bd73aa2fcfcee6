package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/orbit-tasks/orbit"
)

// Latencies above these are worth a warning. A turn makes several round trips and one commit.
const slowRoundTrip, slowCommit = 5 * time.Millisecond, 50 * time.Millisecond

// examination gathers checks of a server's settings.
type examination struct {
	settings map[string]string
	checks   []orbit.Check
}

func (e *examination) note(name, found string, good bool, otherwise, advice string) {
	if good {
		otherwise, advice = orbit.CheckOK, ""
	}
	e.checks = append(e.checks, orbit.Check{Name: name, Status: otherwise, Found: found, Advice: advice})
}

// expect checks that a setting has one of the good values.
func (e *examination) expect(name, otherwise, advice string, good ...string) {
	e.note(name, e.settings[name], slices.Contains(good, strings.ToLower(e.settings[name])), otherwise, advice)
}

func (e *examination) atLeast(name string, least int, otherwise, advice string) {
	value, _ := strconv.Atoi(e.settings[name])
	e.note(name, e.settings[name], value >= least, otherwise, advice)
}

func (e *examination) version(product, version string, least ...int) {
	var major, minor int
	_, _ = fmt.Sscanf(version, "%d.%d", &major, &minor) // One that cannot be read counts as old.
	e.note("version", product+" "+version, slices.Compare([]int{major, minor}, least) >= 0, orbit.CheckWarn,
		"Orbit is made for MySQL 8.4, MariaDB 10.11 and PostgreSQL 17, or later; upgrade")
}

func (e *examination) connections() {
	perNode := 0
	for _, size := range poolSizes {
		perNode += size
	}
	e.atLeast("max_connections", 2*perNode, orbit.CheckWarn, fmt.Sprintf("each node may open %d connections; allow that many for each", perNode))
}

func (e *examination) mySQL() {
	if version := e.settings["version"]; strings.Contains(version, "MariaDB") {
		e.version("MariaDB", version, 10, 11)
	} else {
		e.version("MySQL", version, 8, 4)
	}
	e.expect("innodb_flush_log_at_trx_commit", orbit.CheckFail, "a crash can lose accepted tasks; set it to 1", "1", "3")
	e.expect("innodb_doublewrite", orbit.CheckWarn, "a power cut can tear pages, unless the storage writes them whole; turn it on", "on", "detect_and_recover", "fast")
	if e.settings["log_bin"] == "ON" {
		e.expect("sync_binlog", orbit.CheckFail, "a crash can lose accepted tasks, here or on replicas; set it to 1", "1")
	}
	for _, prefix := range []string{"rpl_semi_sync_source_", "rpl_semi_sync_master_"} {
		if e.settings[prefix+"enabled"] == "ON" {
			e.expect(prefix+"wait_point", orbit.CheckWarn, "a failover can lose tasks that were seen; set it to AFTER_SYNC", "after_sync")
			e.atLeast(prefix+"timeout", 3_600_000, orbit.CheckWarn, "after this many milliseconds, commits stop waiting for a replica and a failover can lose them; set it far higher")
		}
	}
	e.atLeast("max_allowed_packet", 16<<20, orbit.CheckFail, "large batches cannot be stored; set it to 16M or more")
	e.connections()
}

func (e *examination) postgres() {
	e.version("PostgreSQL", e.settings["server_version"], 17)
	e.expect("fsync", orbit.CheckFail, "a crash can lose accepted tasks and corrupt the database; turn it on", "on")
	e.expect("full_page_writes", orbit.CheckWarn, "a power cut can tear pages, unless the storage writes them whole; turn it on", "on")
	// This is the value in Orbit's own sessions, which never run with off.
	if e.settings["synchronous_standby_names"] != "" {
		e.expect("synchronous_commit", orbit.CheckWarn, "commits do not wait for the standby's disk, so a failover can lose them; set it to on", "on", "remote_apply")
	} else {
		e.expect("synchronous_commit", orbit.CheckFail, "a crash can lose accepted tasks; set it to on", "on", "local", "remote_write", "remote_apply")
	}
	e.expect("autovacuum", orbit.CheckWarn, "the space of finished work is never reused, and queues slow down; turn it on", "on")
	e.connections()
}

func (e *examination) sqLite() {
	e.version("SQLite", e.settings["version"])
	e.expect("journal_mode", orbit.CheckFail, "this file system cannot hold a write-ahead log; move --data to a local disk", "wal")
	e.expect("synchronous", orbit.CheckFail, "a crash can lose accepted tasks", "2", "3")
}

// Diagnose checks the database's durability settings, version and latency. It leaves no change.
func (s *Store) Diagnose(ctx context.Context) (*orbit.Diagnosis, error) {
	e := &examination{settings: map[string]string{}}
	query, examine := "SELECT name, setting FROM pg_settings", e.postgres
	switch s.dialect.(type) {
	case *mySQL:
		query, examine = "SHOW GLOBAL VARIABLES", e.mySQL
	case *sqLite:
		query, examine = "SELECT 'version', sqlite_version() UNION ALL SELECT 'journal_mode', journal_mode FROM pragma_journal_mode "+
			"UNION ALL SELECT 'synchronous', synchronous FROM pragma_synchronous", e.sqLite
	}
	if _, err := s.glance(ctx, func(tx *Tx) (struct{}, error) {
		var name, value []byte
		return struct{}{}, tx.query(plain(query), []any{&name, &value}, func() error { e.settings[string(name)] = string(value); return nil })
	}); err != nil {
		return nil, err
	}
	examine()
	trip, err := median(func() error { _, err := s.Now(ctx); return err })
	if err != nil {
		return nil, err
	}
	e.note("round_trip", trip.String(), trip < slowRoundTrip, orbit.CheckWarn, "each commit takes several; run the nodes closer to the database, or lighten its load")
	switch unfit := s.CheckInUse(ctx); {
	case errors.Is(unfit, ErrEmpty):
		e.note("schema", "none", false, orbit.CheckWarn, "no node has run here yet, so commits were not timed")
	case unfit != nil:
		e.note("schema", "unusable", false, orbit.CheckFail, unfit.Error())
	default:
		e.note("schema", "version "+strconv.Itoa(len(migrations)), true, "", "")
		commit, err := median(func() error { return s.commitProbe(ctx) })
		if err != nil {
			return nil, err
		}
		e.note("commit", commit.String(), commit < slowCommit, orbit.CheckWarn, "every submit waits this long; look at the database's disk and replication")
	}
	return &orbit.Diagnosis{Checks: e.checks}, nil
}

// commitProbe adds a row and deletes it, which must reach the log like any change.
func (s *Store) commitProbe(ctx context.Context) error {
	return s.transact(ctx, func(tx *Tx) error {
		facts.insert(tx, replaceOnConflict, &fact{Name: "probe"})
		facts.remove(tx, &fact{Name: "probe"})
		return nil
	})
}

func median(step func() error) (time.Duration, error) {
	times := make([]time.Duration, 9)
	for i := range times {
		began := time.Now()
		if err := step(); err != nil {
			return 0, err
		}
		times[i] = time.Since(began)
	}
	slices.Sort(times)
	return times[len(times)/2].Round(time.Microsecond), nil
}
