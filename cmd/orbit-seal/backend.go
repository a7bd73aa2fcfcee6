package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"

	"github.com/orbit-tasks/orbit/internal/auth"
	"github.com/orbit-tasks/orbit/internal/blob"
	"github.com/orbit-tasks/orbit/internal/cli"
	"github.com/orbit-tasks/orbit/internal/sealing"
	"github.com/orbit-tasks/orbit/server"
)

// backend is the flags that name an Orbit cluster and a store.
type backend struct {
	config        sealing.Config
	embedded      server.Config
	store, caCert string
	// node is the embedded Orbit, while it runs.
	node *server.Server
}

func (b *backend) addFlags(flags *pflag.FlagSet) {
	flags.SortFlags = false
	flags.StringVar(&b.config.OrbitURL, "url", "", "the Orbit nodes, separated by commas; with none, a node is embedded")
	flags.StringVar(&b.config.Token, "token", "", "this node's Orbit token; by default the admin token")
	flags.StringVar(&b.caCert, "ca-cert", "", "a PEM file of authorities to trust for HTTPS to Orbit")
	flags.StringVar(&b.embedded.DataDir, "data", server.DefaultDataDir, "the directory for the embedded node, the admin token and the default store")
	flags.StringVar(&b.embedded.DB, "db", "", "the embedded node's mysql:// or postgres:// URL; SQLite in --data by default")
	flags.StringVar(&b.store, "store", "", "a directory, or s3://BUCKET/PREFIX?endpoint=URL; documents in --data by default")
	flags.StringVar(&b.config.Queue, "queue", sealing.DefaultQueue, "the queue, which nothing else may use")
	cli.Settings(flags, "ORBIT_", "url", "token", "ca-cert", "data", "db")
	cli.Settings(flags, "ORBIT_SEAL_", "store", "queue")
}

// connect reaches or embeds Orbit. The function that it returns stops all that it started.
func (b *backend) connect(ctx context.Context) (_ *sealing.Service, stop func(), err error) {
	if b.config.Store, err = blob.Open(cmp.Or(b.store, filepath.Join(b.embedded.DataDir, "documents"))); err != nil {
		return nil, nil, err
	}
	if b.config.OrbitTLS, err = cli.Trusting(b.caCert); err != nil {
		return nil, nil, err
	}
	b.embedded.AdminToken, stop = os.Getenv("ORBIT_ADMIN_TOKEN"), func() {}
	if b.config.OrbitURL == "" {
		b.embedded.Listen = cmp.Or(b.embedded.Listen, "127.0.0.1:0")
		if b.node, err = server.Start(ctx, b.embedded); err != nil {
			return nil, nil, err
		}
		// ORBIT_TOKEN may be a caller's, exported for the other commands.
		b.config.OrbitURL, b.config.Token, stop = b.node.URL(), cmp.Or(b.node.AdminToken(), b.config.Token), b.node.Close
	}
	var service *sealing.Service
	if b.config.Token, err = tokenOr(b.config.Token, b.embedded.DataDir); err == nil {
		service, err = sealing.Connect(ctx, b.config)
	}
	if err != nil {
		stop()
		return nil, nil, err
	}
	stopOrbit := stop
	return service, func() { service.Close(); stopOrbit() }, nil
}

// tokenOr returns the given token, or else the admin token.
func tokenOr(given, dataDir string) (string, error) {
	saved, _ := auth.SavedToken(dataDir)
	if token := cmp.Or(given, os.Getenv("ORBIT_ADMIN_TOKEN"), saved); token != "" {
		return token, nil
	}
	return "", errors.New("no token: give --token or ORBIT_TOKEN, or the --data that holds the admin token")
}
