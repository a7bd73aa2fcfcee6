package main

import (
	"context"
	"database/sql"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib" // Registers "pgx".
	"github.com/spf13/cobra"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/cli"
	"github.com/orbit-tasks/orbit/internal/store"
	"github.com/orbit-tasks/orbit/outbox"
)

const sourceForms = "mysql://user:pass@host:port/db, postgres://user:pass@host:port/db or sqlite:PATH"

// withSource gives a command its body, with --source and --json. Only with create may an SQLite file be new.
func withSource(command *cobra.Command, create bool, run func(ctx context.Context, db *sql.DB, asJSON bool, args []string) error) *cobra.Command {
	flags := command.Flags()
	source := flags.String("source", "", "your database: "+sourceForms)
	asJSON := jsonFlag(flags)
	cli.Settings(flags, "ORBIT_", "source")
	command.RunE = func(command *cobra.Command, args []string) error {
		db, err := openSource(*source, create)
		if err != nil {
			return orbit.CodeInvalid.Errorf("--source: %v", err)
		}
		defer func() { _ = db.Close() }()
		return run(command.Context(), db, *asJSON, args)
	}
	return command
}

// withOutbox is withSource for a command that needs the table to be there.
func withOutbox(command *cobra.Command, run func(ctx context.Context, box *outbox.Outbox, asJSON bool, args []string) error) *cobra.Command {
	return withSource(command, false, func(ctx context.Context, db *sql.DB, asJSON bool, args []string) error {
		box, err := outbox.New(ctx, db)
		if err != nil {
			return err
		}
		return run(ctx, box, asJSON, args)
	})
}

func openSource(source string, create bool) (*sql.DB, error) {
	switch scheme, path, _ := strings.Cut(source, ":"); scheme {
	case "sqlite":
		return openSourceFile(strings.TrimPrefix(path, "//"), create)
	case "mysql", "mariadb", "postgres", "postgresql":
	default:
		return nil, fmt.Errorf("give your own database as %s", sourceForms)
	}
	parsed, err := url.Parse(source)
	switch {
	case err != nil:
		// The parser's message would quote the password.
		return nil, fmt.Errorf("it must look like %s, with special characters in the password percent-encoded", sourceForms)
	case strings.HasPrefix(parsed.Scheme, "postgres"):
		return sql.Open("pgx", source)
	case strings.Contains(parsed.Host, ","):
		return nil, fmt.Errorf("%q is several hosts; give one address that follows the primary", parsed.Host)
	}
	config, err := store.MySQLConfig(parsed)
	if err != nil {
		return nil, err
	}
	config.RejectReadOnly = true
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}

func openSourceFile(path string, create bool) (*sql.DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(path); err != nil && !create {
		return nil, err
	}
	// The journal mode is the file's owner's to choose.
	location := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: "_pragma=busy_timeout(5000)"}
	return sql.Open("sqlite", location.String())
}
