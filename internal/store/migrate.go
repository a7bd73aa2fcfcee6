package store

import (
	"context"
	"fmt"
	"strings"
)

type schemaVersion struct{ Version, AppliedAt int64 }

var versions = declare(shape{name: "orbit_schema", keyLength: 1, comment: "The migrations that have been applied."},
	number("version", "The migration's number, from 1.", func(r *schemaVersion) *int64 { return &r.Version }),
	number("applied_at", "When it was applied, in microseconds since 1970.", func(r *schemaVersion) *int64 { return &r.AppliedAt }),
)

// migrations[n] leads from version n to n+1. MySQL commits each DDL statement by itself, so every
// statement must be safe to run again after a crash.
var migrations = []func(dialect) []statement{createTables}

func createTables(d dialect) (statements []statement) {
	for _, s := range shapes {
		statements = append(statements, d.createTable(s)...)
	}
	return statements
}

// Migrate brings the schema up to date. Any number of nodes may call it at once.
func (s *Store) Migrate(ctx context.Context) error {
	tx, err := s.begin(ctx, forMaintenance, "")
	if err != nil {
		return err
	}
	// Closing the connection frees the schema lock on every path.
	tx.broken = true
	defer tx.release()
	if err := tx.migrate(); err != nil {
		if s.dialect.misconfigured(err) {
			return fmt.Errorf("%w: %w", ErrUnusable, err)
		}
		return err
	}
	return nil
}

func (tx *Tx) migrate() error {
	syntax := tx.dialect.syntax()
	tx.session.send(plain(syntax.beginWrite))
	if locked, err := tx.number(plain(syntax.lockSchema)); err != nil {
		return err
	} else if locked != 1 {
		return ErrContended
	}
	current, err := tx.schemaVersion()
	if err != nil {
		return err
	}
	if current > int64(len(migrations)) {
		return fmt.Errorf("%w: its schema is version %d, newer than the %d that this program knows; upgrade orbit", ErrUnusable, current, len(migrations))
	}
	for ; current < int64(len(migrations)); current++ {
		// One at a time: a driver may prepare a whole batch before it runs the first statement.
		for _, st := range migrations[current](tx.dialect) {
			tx.session.send(st)
			if err := tx.check(tx.session.flush(tx.ctx)); err != nil {
				return fmt.Errorf("migration %d: %w", current+1, err)
			}
		}
		now, err := tx.Now()
		if err != nil {
			return err
		}
		versions.insert(tx, failOnConflict, &schemaVersion{current + 1, now})
	}
	tx.session.send(plain("COMMIT"))
	return tx.check(tx.session.flush(tx.ctx))
}

func (tx *Tx) schemaVersion() (int64, error) {
	exists, err := tx.number(plain(fmt.Sprintf(tx.dialect.syntax().countTables, versions.name)))
	if err != nil || exists == 0 {
		return 0, err
	}
	return tx.number(plain("SELECT COALESCE(MAX(version), 0) FROM " + versions.name))
}

// createStatement is the CREATE TABLE that the dialects share. They add each column's comment and the end.
func (s *shape) createStatement(types map[kind]string, comment func(string) string) string {
	var sql strings.Builder
	fmt.Fprintf(&sql, "CREATE TABLE IF NOT EXISTS %s (\n", s.name)
	for _, f := range s.fields {
		fmt.Fprintf(&sql, "  %s %s NOT NULL%s,\n", f.name, types[f.kind], comment(f.comment))
	}
	return sql.String() + "  PRIMARY KEY (" + strings.Join(s.primary.columns, ", ") + ")"
}

func (s *shape) createIndex(i *index) string {
	return fmt.Sprintf("CREATE INDEX IF NOT EXISTS %s ON %s (%s)", s.indexName(i), s.name, strings.Join(i.columns, ", "))
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
