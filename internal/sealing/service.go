// Package sealing is the document service: a stateless worker and HTTP front on Orbit's public SDK.
//
// A document is a serial key, and its key state lists the stored objects that make up the file.
// A change stores new objects under new names and then completes its task with the new state, so a
// node that has lost its lease can leave only objects that nothing refers to.
package sealing

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/blob"
	"github.com/orbit-tasks/orbit/pades"
)

// The defaults of a [Config].
const (
	DefaultQueue       = "seals"
	DefaultConcurrency = 8
)

const (
	// orbitPatience is how long a call to Orbit is repeated before its caller hears of the outage.
	orbitPatience = 10 * time.Second
	// discoverEvery is how often a node with the admin token looks for apps that other nodes began to serve.
	discoverEvery = 30 * time.Second
)

// Config says how to run a node.
type Config struct {
	// OrbitURL is the nodes of the Orbit cluster, separated by commas. OrbitTLS checks their certificates.
	OrbitURL string
	OrbitTLS *tls.Config
	// Token is the node's own. With the admin token it serves every app, and otherwise the token's.
	Token string
	Queue string
	Store blob.Store
	// Secret encrypts keys and passwords. Without it only the demo identity works.
	Secret      string
	Concurrency int

	// Level is that of a request which names none.
	Level       pades.Level
	Authorities pades.Authorities
	// Roots are whom the evidence call trusts.
	Roots *x509.CertPool
	// PKCS11Module is the library for hardware keys. Callers cannot name one: it runs in this process.
	PKCS11Module string
	// PublicURL starts download links. By default they start as the request for them did.
	PublicURL string
	// SweepEvery is how often the store is cleaned up. With 0 it never is.
	SweepEvery time.Duration

	Logger *slog.Logger
}

// Service is one node.
type Service struct {
	config    Config
	log       *slog.Logger
	transport *http.Transport
	// self is the node's own credential.
	self   orbit.Credential
	home   *space
	vault  *vault
	images imageCache
	demo   func() (*pades.Identity, error)

	serving context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
	failed  chan error

	opening singleflight.Group
	mu      sync.Mutex
	spaces  map[string]*space
}

// Connect returns a node that has reached Orbit, but has changed nothing and takes no work.
// While Orbit is away it keeps waiting, for as long as ctx allows.
func Connect(ctx context.Context, config Config) (_ *Service, err error) {
	config.Queue, config.Concurrency = cmp.Or(config.Queue, DefaultQueue), cmp.Or(config.Concurrency, DefaultConcurrency)
	s := &Service{
		config: config, log: cmp.Or(config.Logger, slog.Default()), demo: sync.OnceValues(pades.NewDemoIdentity),
		failed: make(chan error, 1), spaces: map[string]*space{}, transport: http.DefaultTransport.(*http.Transport).Clone(),
	}
	s.transport.TLSClientConfig, s.transport.MaxIdleConnsPerHost = config.OrbitTLS, 256
	if err := (pades.Options{Level: config.Level, Authorities: config.Authorities}).Check(); err != nil {
		return nil, err
	}
	if s.vault, err = newVault(config.Secret); err != nil {
		return nil, err
	}
	if err := s.identify(ctx); err != nil {
		return nil, err
	}
	s.serving, s.stop = context.WithCancel(context.Background())
	s.home, err = s.newSpace(s.self.App)
	return s, err
}

func (s *Service) newClient(token, app string) (*orbit.Client, error) {
	options := []orbit.ClientOption{orbit.Transport(s.transport), orbit.GiveUpAfter(orbitPatience), orbit.Logger(s.log)}
	if app != "" {
		options = append(options, orbit.ForApp(app))
	}
	return orbit.NewClient(s.config.OrbitURL, token, options...)
}

func (s *Service) identify(ctx context.Context) error {
	client, err := s.newClient(s.config.Token, "")
	if err != nil {
		return err
	}
	for {
		self, err := client.Whoami(ctx)
		if err == nil {
			s.self = *self
			return nil
		}
		if ctx.Err() != nil || !errors.Is(err, orbit.ErrUnavailable) {
			return err
		}
		s.log.Warn("Orbit does not answer; waiting for it", "error", err)
	}
}

// Start claims the store and starts working.
func (s *Service) Start(ctx context.Context) error {
	for _, scope := range []orbit.Scope{orbit.ScopeWork, orbit.ScopeRead, orbit.ScopeSubmit} {
		if err := holds(&s.self, scope, s.config.Queue); err != nil {
			return fmt.Errorf("a sealing node needs the scopes work, read, submit and manage: %w", err)
		}
	}
	if err := s.claimCluster(ctx); err != nil {
		return err
	}
	if err := s.home.checkSecret(ctx); err != nil {
		return err
	}
	if err := s.serve(ctx, s.home); err != nil {
		return err
	}
	if s.self.Admin {
		s.discover(ctx)
		s.every(discoverEvery, s.discover)
	}
	if s.config.SweepEvery > 0 {
		s.every(s.config.SweepEvery, s.sweep)
	}
	return nil
}

// every runs a job now and then. The pauses vary, so that nodes started together drift apart.
func (s *Service) every(period time.Duration, job func(context.Context)) {
	s.running.Go(func() {
		for {
			select {
			case <-s.serving.Done():
				return
			case <-time.After(period/2 + rand.N(period)):
				job(s.serving)
			}
		}
	})
}

// Failed delivers the reason if Orbit refuses the node's worker, as when its token is revoked.
func (s *Service) Failed() <-chan error { return s.failed }

// Close hands back the tasks under way, and ends callers' waits early.
func (s *Service) Close() {
	s.mu.Lock()
	s.stop()
	s.mu.Unlock()
	s.running.Wait()
	s.transport.CloseIdleConnections()
}

// holds says why a credential cannot use a scope on a queue.
func holds(credential *orbit.Credential, scope orbit.Scope, queue string) error {
	switch {
	case !slices.Contains(credential.Scopes, scope):
		return orbit.CodeForbidden.Errorf("credential %q lacks the scope %q; use a token that has it", credential.Name, scope)
	case len(credential.Queues) > 0 && !slices.Contains(credential.Queues, queue):
		return orbit.CodeForbidden.Errorf("credential %q does not reach queue %q; use a token that does", credential.Name, queue)
	}
	return nil
}
