// Package userdb runs SQL on a database that a user opened, with a driver and settings that Orbit
// does not know. It imports no driver.
package userdb

import (
	"context"
	"database/sql"
	"fmt"
	"io/fs"
	"strings"
)

// Dialect is a kind of SQL. It is also the name of that kind's schema file.
type Dialect string

// The dialects. MySQL stands for MariaDB too.
const (
	MySQL    Dialect = "mysql"
	Postgres Dialect = "postgres"
	SQLite   Dialect = "sqlite"
)

// DB is a user's database, and the dialect that it speaks.
type DB struct {
	Dialect Dialect
	pool    *sql.DB
}

// Detect asks the database what it is. The driver's type would not tell: tracing libraries wrap it.
func Detect(ctx context.Context, pool *sql.DB) (*DB, error) {
	var version string
	err := pool.QueryRowContext(ctx, "SELECT version()").Scan(&version)
	switch {
	case err == nil && strings.HasPrefix(version, "PostgreSQL"):
		return &DB{Postgres, pool}, nil
	case err == nil && version != "" && version[0] >= '0' && version[0] <= '9':
		return &DB{MySQL, pool}, nil
	case err == nil:
		return nil, fmt.Errorf("the database is %.80q; it must be MySQL, MariaDB, PostgreSQL or SQLite", version)
	case strings.Contains(err.Error(), "no such function"), sqliteBusy(err):
		return &DB{SQLite, pool}, nil
	}
	return nil, fmt.Errorf("asking the database for its version: %w", err)
}

// Schema returns the dialect's file from the folder "schema".
func (d Dialect) Schema(files fs.FS) (string, error) {
	script, err := fs.ReadFile(files, "schema/"+string(d)+".sql")
	if err != nil {
		return "", fmt.Errorf("the dialect %.40q is not one of %s, %s and %s", d, MySQL, Postgres, SQLite)
	}
	return string(script), nil
}

// CreateTables runs a database's schema file, in which a blank line follows each statement.
// Several programs may do so at once.
func CreateTables(ctx context.Context, pool *sql.DB, files fs.FS) error {
	db, err := Detect(ctx, pool)
	if err != nil {
		return err
	}
	script, err := db.Dialect.Schema(files)
	if err != nil {
		return err
	}
	if db.Dialect == Postgres {
		// IF NOT EXISTS does not see a table that another transaction is creating.
		script = "SELECT pg_advisory_xact_lock(hashtext('orbit_tables'));\n\n" + script
	}
	return db.Transact(ctx, func(tx *sql.Tx) error {
		for statement := range strings.SplitSeq(strings.ReplaceAll(script, "\r", ""), ";\n\n") {
			if _, err := tx.ExecContext(ctx, statement); err != nil {
				return err
			}
		}
		return nil
	})
}
