// Package server runs an Orbit node inside a program.
package server

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/orbit-tasks/orbit/internal/api"
	"github.com/orbit-tasks/orbit/internal/auth"
	"github.com/orbit-tasks/orbit/internal/console"
	"github.com/orbit-tasks/orbit/internal/engine"
	"github.com/orbit-tasks/orbit/internal/logs"
	"github.com/orbit-tasks/orbit/internal/metrics"
	"github.com/orbit-tasks/orbit/internal/rest"
	"github.com/orbit-tasks/orbit/internal/service"
	"github.com/orbit-tasks/orbit/internal/store"
	"github.com/orbit-tasks/orbit/internal/webhook"
)

// The defaults of a [Config].
const (
	DefaultDataDir        = "orbit-data"
	DefaultListen         = "127.0.0.1:7420"
	DefaultAuditRetention = 365 * 24 * time.Hour
	DefaultMaxConnections = rest.DefaultMaxConnections
	DefaultRequestMemory  = rest.DefaultBudget
)

// Config says how to run a node. The zero value is a node on SQLite, for this machine alone.
type Config struct {
	// DB is a mysql:// or postgres:// URL. If it is empty, the node uses SQLite in DataDir.
	DB string
	// DataDir holds the SQLite file and a generated admin token.
	DataDir string
	// AdminToken becomes the admin token on the database's first start. If it is empty, a random
	// one is saved in DataDir.
	AdminToken string

	// Listen is a host and port. Port 0 picks a free one.
	Listen string
	// TLSCert and TLSKey are PEM files. With them the node serves HTTPS and WSS.
	TLSCert, TLSKey string
	// AllowPlainHTTP permits an address other than loopback without TLS, as behind a proxy.
	AllowPlainHTTP bool

	// MaxConnections bounds the open connections, WebSockets included.
	MaxConnections int
	// RequestMemory bounds the bytes of the large requests and replies in flight.
	RequestMemory int64

	// WebhookAllow lists the loopback, private or link-local addresses and ranges that webhooks may call.
	WebhookAllow []string

	// AuditRetention is how long the audit log keeps an entry.
	AuditRetention time.Duration

	// Logger defaults to slog.Default.
	Logger *slog.Logger
}

// Server is a running node.
type Server struct {
	listener   *rest.Listener
	service    *service.Service
	api        *api.API
	adminToken string
	cluster    string
	drain      context.CancelFunc
	// background runs for as long as the service is serving.
	background sync.WaitGroup
}

// Start migrates the database and serves until [Server.Close]. While the database is away it keeps
// waiting, for as long as ctx allows.
func Start(ctx context.Context, config Config) (_ *Server, err error) {
	config.DataDir, config.Logger = cmp.Or(config.DataDir, DefaultDataDir), logs.Throttle(cmp.Or(config.Logger, slog.Default()))
	if err := checkAdminToken(config.AdminToken); err != nil {
		return nil, err
	}
	if config.AuditRetention < 0 || config.MaxConnections < 0 || config.RequestMemory < 0 {
		return nil, errors.New("--audit-retention, --max-connections and --request-memory cannot be negative")
	}
	guard, err := webhook.ParseGuard(config.WebhookAllow)
	if err != nil {
		return nil, err
	}
	s := &Server{}
	s.listener, err = rest.Listen(ctx, rest.ListenConfig{
		Address: cmp.Or(config.Listen, DefaultListen), TLSCert: config.TLSCert, TLSKey: config.TLSKey,
		AllowPlainHTTP: config.AllowPlainHTTP, MaxConnections: config.MaxConnections, Logger: config.Logger,
	})
	if err != nil {
		return nil, err
	}
	db, err := store.Location{URL: config.DB, Dir: config.DataDir}.Open()
	if err == nil {
		if err = s.prepare(ctx, db, &config); err != nil {
			db.Close()
		}
	}
	if err != nil {
		s.listener.Close()
		return nil, err
	}
	s.serve(db, guard, &config)
	return s, nil
}

// serve starts the node's parts on a prepared database.
func (s *Server) serve(db *store.Store, guard webhook.Guard, config *Config) {
	serving, drain := context.WithCancel(context.Background())
	running := engine.Start(db, config.Logger)
	s.drain, s.service = drain, &service.Service{
		Store: db, Engine: running, Auth: &auth.Authenticator{Store: db}, Webhooks: webhook.New(db, running, guard),
		Log: config.Logger, Node: service.Node{ID: rand.Text(), Name: s.listener.Name()}, Cluster: s.cluster, Serving: serving,
	}
	s.api = api.New(s.service)
	s.api.Budget.Limit = config.RequestMemory
	metrics.Mount(s.api.Mux, s.service, s.listener)
	pages := console.New(&s.api.ServeMux, s.service, s.api.Explain)

	s.background.Go(func() { s.service.Webhooks.Run(serving) })
	s.background.Go(func() { s.service.Upkeep(cmp.Or(config.AuditRetention, DefaultAuditRetention)) })
	s.background.Go(func() { pages.Record(serving) })
	s.listener.Serve(s.api)
}

// prepare migrates the database and makes its first app and token, and waits out an outage.
func (s *Server) prepare(ctx context.Context, db *store.Store, config *Config) (err error) {
	for told := false; ; told = true {
		if err = db.Migrate(ctx); err == nil {
			s.cluster, err = db.Cluster(ctx)
		}
		if err == nil {
			s.adminToken, err = bootstrap(ctx, db, config)
		}
		_, local := errors.AsType[*os.PathError](err)
		if err == nil || local || errors.Is(err, store.ErrUnusable) || db.Embedded() && !errors.Is(err, store.ErrContended) {
			return err
		}
		if !told {
			config.Logger.Warn("the database does not answer; waiting for it", "error", err)
		}
		select {
		case <-ctx.Done():
			return errors.Join(ctx.Err(), err)
		case <-time.After(500 * time.Millisecond):
		}
	}
}

// URL is the address at which this machine reaches the node.
func (s *Server) URL() string { return s.listener.URL() }

// Handler returns the node's routes, for a program that also serves them on a listener of its own.
func (s *Server) Handler() http.Handler { return s.api }

// AdminToken returns the admin token if this node was given it or has it saved, and otherwise "".
func (s *Server) AdminToken() string { return s.adminToken }

// Close drains the node: calls under way are answered, waits end early, and workers move to other nodes.
func (s *Server) Close() {
	s.drain()
	s.listener.Close()
	s.api.Wait()
	s.background.Wait()
	s.service.Engine.Close()
	s.service.Store.Close()
}
