package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/auth"
	"github.com/orbit-tasks/orbit/internal/cli"
	"github.com/orbit-tasks/orbit/internal/store"
	"github.com/orbit-tasks/orbit/server"
)

func dbCommand() *cobra.Command {
	group := &cobra.Command{Use: "db", Short: "Back up and restore the database, or replace a lost admin token"}
	return databaseGroup(group, backupCommand(), restoreCommand(), verifyCommand(), resetAdminTokenCommand())
}

const dbUsage = "mysql://user:pass@host:port/db or postgres://...; SQLite in --data by default"

// locationFlags adds the flags that name a database.
func locationFlags(flags *pflag.FlagSet, url, dir *string) {
	flags.StringVar(url, "db", "", dbUsage)
	flags.StringVar(dir, "data", server.DefaultDataDir, "the directory for SQLite and the admin token")
	cli.Settings(flags, "ORBIT_", "db", "data")
}

// changesDatabase adds the flags of a command that writes to the database itself. It refuses --url
// alone, whose user means that node's database and not the default SQLite file.
func changesDatabase(command *cobra.Command, location *store.Location) {
	flags := command.Flags()
	locationFlags(flags, &location.URL, &location.Dir)
	command.PreRunE = func(*cobra.Command, []string) error {
		if flags.Changed("url") && !flags.Changed("db") && !flags.Changed("data") {
			return orbit.CodeInvalid.Errorf("this works on the database itself, not through the node at --url; give --db or --data")
		}
		return nil
	}
}

// openExisting opens a database without making an SQLite file where there is none.
func openExisting(location store.Location) (*store.Store, error) {
	if _, err := os.Stat(location.File()); location.URL == "" && err != nil {
		return nil, fmt.Errorf("%w; give the node's --db or --data", err)
	}
	return location.Open()
}

// source is the flags of a command that works either on the database itself or through a node.
type source struct {
	cli.Connection
	db    string
	flags *pflag.FlagSet
}

const sourceHelp = `It opens the database given by --db. Without that it asks the node at --url, with the admin token.
With neither, it opens the SQLite file in --data.`

func (s *source) addFlags(flags *pflag.FlagSet) {
	s.flags, flags.SortFlags = flags, false
	flags.StringVar(&s.db, "db", "", dbUsage)
	cli.Settings(flags, "ORBIT_", "db")
	s.Flags(flags)
}

// use calls one of the two functions.
func (s *source) use(ctx context.Context, direct func(*store.Store) error, remote func(*orbit.Client) error) error {
	if s.db == "" && s.flags.Changed("url") {
		client, err := s.Connect(ctx)
		if err != nil {
			return err
		}
		defer client.Close()
		return remote(client)
	}
	db, err := openExisting(store.Location{URL: s.db, Dir: s.DataDir})
	if err != nil {
		return err
	}
	defer db.Close()
	return direct(db)
}

func resetAdminTokenCommand() *cobra.Command {
	var location store.Location
	command := &cobra.Command{
		Use: "reset-admin-token", Short: "Replace a lost admin token", Args: cobra.NoArgs,
		Long: `Replace the admin token, with access to the database alone, and print the new one.

Every node refuses the old one within 5 s. Nodes need no restart, and other credentials stay as they are.`,
	}
	changesDatabase(command, &location)
	reason, json := command.Flags().String("reason", "", "why, for the audit log"), jsonFlag(command.Flags())
	command.RunE = func(command *cobra.Command, _ []string) error {
		db, err := openExisting(location)
		if err != nil {
			return err
		}
		defer db.Close()
		ctx := command.Context()
		if err := db.CheckInUse(ctx); err != nil {
			return err
		}
		saved, _ := auth.SavedToken(location.Dir)
		wasOurs, err := db.Token(ctx, auth.Hash(saved))
		if err != nil {
			return err
		}
		credential, err := auth.ReplaceAdminToken(ctx, db, *reason)
		if err != nil {
			return err
		}
		// The directory may hold the token of another cluster than the one at --db.
		if err := printToken(credential, *json); err != nil || location.URL != "" && wasOurs == nil {
			return err
		}
		return saveAdminToken(location.Dir, credential.Token)
	}
	return command
}
