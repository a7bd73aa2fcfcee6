package main

import (
	"context"
	"database/sql"
	_ "embed" // For the schema.
	"errors"
	"fmt"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/orbit-tasks/orbit/inbox"
)

//go:embed schema.sql
var schema string

// initialise makes the database and the tables that are missing. It changes none that exists.
func initialise(ctx context.Context, dsn string) error {
	db, err := sql.Open("mysql", dsn)
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }()
	const unknownDatabase = 1049
	if err = db.PingContext(ctx); errors.Is(err, &mysql.MySQLError{Number: unknownDatabase}) {
		err = createDatabase(ctx, dsn)
	}
	if err != nil {
		return err
	}
	if _, err := db.ExecContext(ctx, schema); err != nil {
		return err
	}
	if _, err := readResult(ctx, db, ""); !errors.Is(err, sql.ErrNoRows) {
		return fmt.Errorf("another table task_results is in the way, and was left alone; use a database of this program's own: %w", err)
	}
	if err := inbox.CreateTables(ctx, db); err != nil {
		return err
	}
	fmt.Println("The tables are ready.")
	return nil
}

func createDatabase(ctx context.Context, dsn string) error {
	config, err := mysql.ParseDSN(dsn)
	if err != nil {
		return err
	}
	name := strings.ReplaceAll(config.DBName, "`", "``")
	config.DBName = ""
	server, err := sql.Open("mysql", config.FormatDSN())
	if err != nil {
		return err
	}
	_, err = server.ExecContext(ctx, "CREATE DATABASE IF NOT EXISTS `"+name+"`")
	return errors.Join(err, server.Close())
}
