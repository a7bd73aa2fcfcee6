package suite_test

import (
	"context"
	"database/sql"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/orbit-tasks/orbit/internal/auth"
	"github.com/orbit-tasks/orbit/internal/testdb"
	"github.com/orbit-tasks/orbit/server"
)

func selectTexts(t *testing.T, db *sql.DB, query string) (texts []string) {
	t.Helper()
	rows, err := db.QueryContext(t.Context(), query)
	expect(t, "the error", err, nil)
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		var text string
		expect(t, "the error", rows.Scan(&text), nil)
		texts = append(texts, text)
	}
	expect(t, "the error", rows.Err(), nil)
	return texts
}

func startAndStop(ctx context.Context, db testdb.DB) (adminToken string, err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	node, err := server.Start(ctx, server.Config{DB: db.URL, DataDir: db.Dir, Listen: "127.0.0.1:0"})
	if err != nil {
		return "", err
	}
	defer node.Close()
	return node.AdminToken(), nil
}

func TestNodesThatStartTogetherMigrateOnceAndShareAToken(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		tokens, errs := make([]string, 6), make([]error, 6)
		var nodes sync.WaitGroup
		for i := range tokens {
			nodes.Go(func() { tokens[i], errs[i] = startAndStop(t.Context(), db) })
		}
		nodes.Wait()
		for i := range tokens {
			expect(t, "the admin token", must(tokens[i], errs[i])(t), must(auth.SavedToken(db.Dir))(t))
		}
		expect(t, "versions that are missing", selectTexts(t, db.Open(t), "SELECT MAX(version) - COUNT(*) FROM orbit_schema")[0], "0")
	})
}

func TestInterruptedMigrationIsFinishedByTheNextStart(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		must(startAndStop(t.Context(), db))(t)
		// MySQL commits each DDL statement, so a crash leaves some of the tables and no version.
		for _, statement := range []string{"DROP TABLE orbit_events", "DELETE FROM orbit_schema", "DELETE FROM orbit_credentials"} {
			must(db.Open(t).ExecContext(t.Context(), statement))(t)
		}
		api := overHTTP(t, startNode(t, db))
		api.report("complete", api.claim(api.submit(`{"type":"t"}`))).is(200)
	})
}

func TestNewerSchemaIsRefused(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		must(startAndStop(t.Context(), db))(t)
		must(db.Open(t).ExecContext(t.Context(), "INSERT INTO orbit_schema (version, applied_at) VALUES (999, 0)"))(t)
		if _, err := startAndStop(t.Context(), db); err == nil || !strings.Contains(err.Error(), "999") || !strings.Contains(err.Error(), "upgrade") {
			t.Fatalf("the error is %v, want one that names the version and says to upgrade", err)
		}
	})
}

func TestMissingDatabaseIsAnErrorAndNotAWait(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		db.URL = strings.Replace(db.URL, "/test_", "/absent_", 1)
		if _, err := startAndStop(t.Context(), db); err == nil || !strings.Contains(err.Error(), "absent_") || strings.Contains(err.Error(), "deadline") {
			t.Fatalf("the error is %v, want one that names the database", err)
		}
	}, testdb.MySQL, testdb.MariaDB, testdb.Postgres)
}

// schemaLines describes each table, column and foreign key as "name: comment".
func schemaLines(t *testing.T, db testdb.DB) (lines []string) {
	switch db.Kind {
	case testdb.SQLite:
		part := regexp.MustCompile(`(?m)^(?:CREATE TABLE|  )\s*([a-z_]+)[^/\n]*(?:/\* (.*) \*/)?`)
		for _, table := range selectTexts(t, db.Open(t), "SELECT sql FROM sqlite_schema WHERE type = 'table'") {
			for _, match := range part.FindAllStringSubmatch(table, -1) {
				lines = append(lines, match[1]+": "+match[2])
			}
		}
		return append(lines, selectTexts(t, db.Open(t), "SELECT 'foreign key of ' || name || ': ' FROM sqlite_schema, pragma_foreign_key_list(name)")...)
	case testdb.Postgres:
		return selectTexts(t, db.Open(t), `WITH own AS (SELECT oid, relname FROM pg_class WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace)
			SELECT CONCAT(relname, ': ', obj_description(oid, 'pg_class')) FROM own
			UNION ALL SELECT CONCAT(relname, '.', attname, ': ', col_description(own.oid, attnum)) FROM own JOIN pg_attribute ON attrelid = own.oid AND attnum > 0
			UNION ALL SELECT CONCAT('foreign key ', conname, ': ') FROM pg_constraint WHERE contype = 'f'`)
	default:
		return selectTexts(t, db.Open(t), `SELECT CONCAT(table_name, ': ', table_comment) FROM information_schema.tables WHERE table_schema = DATABASE()
			UNION ALL SELECT CONCAT(table_name, '.', column_name, ': ', column_comment) FROM information_schema.columns WHERE table_schema = DATABASE()
			UNION ALL SELECT CONCAT('foreign key ', constraint_name, ': ') FROM information_schema.referential_constraints WHERE constraint_schema = DATABASE()`)
	}
}

func TestSchemaIsCommentedThroughoutAndHasNoForeignKeys(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		must(startAndStop(t.Context(), db))(t)
		lines := schemaLines(t, db)
		expect(t, "the schema having been read", len(lines) > 100, true)
		for _, line := range lines {
			if strings.HasSuffix(line, ": ") {
				t.Errorf("%sis a foreign key, or has no comment", line)
			}
		}
	})
}
