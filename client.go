package orbit

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/orbit-tasks/orbit/internal/failover"
)

// connectPatience is how long Connect keeps trying, so that a wrong address is an error and not a hang.
const connectPatience = 3 * time.Second

var program = failover.Program{Name: "Orbit", Examples: "http://127.0.0.1:7420 or https://orbit.example.com", LongestPause: time.Second / 2}

// Client talks to an Orbit cluster. It is safe for concurrent use.
type Client struct {
	nodes    *failover.Nodes
	patience time.Duration
	log      *slog.Logger
	tracer   Tracer

	mu     sync.Mutex
	queues map[string]*Queue
}

// ClientOption changes a default of [Connect].
type ClientOption func(*Client)

// ForApp makes the admin token act on an app other than "default".
func ForApp(name string) ClientOption {
	return func(c *Client) { c.nodes.Header.Set("Orbit-App", name) }
}

// TLSConfig sets how the nodes' certificates are checked, as for a private authority.
func TLSConfig(config *tls.Config) ClientOption { return Transport(failover.NewTransport(config)) }

// Transport replaces how requests are sent, WebSocket handshakes included.
func Transport(transport http.RoundTripper) ClientOption {
	return func(c *Client) { c.nodes.HTTP.Transport = transport }
}

// GiveUpAfter bounds how long a call is repeated. By default that is until its context ends.
func GiveUpAfter(patience time.Duration) ClientOption {
	return func(c *Client) { c.patience = patience }
}

// Logger sets where workers and consumers report trouble. The default is slog.Default.
func Logger(log *slog.Logger) ClientOption { return func(c *Client) { c.log = log } }

// NewClient returns a client without calling any node. urls is one or more nodes of a cluster,
// separated by commas.
func NewClient(urls, token string, options ...ClientOption) (*Client, error) {
	nodes, err := program.Nodes(urls, token, failover.NewTransport(nil))
	if err != nil {
		return nil, CodeInvalid.Errorf("%v", err)
	}
	c := &Client{nodes: nodes, log: slog.Default(), queues: map[string]*Queue{}}
	for _, option := range options {
		option(c)
	}
	return c, nil
}

// Connect is [NewClient], and then checks that a node answers and accepts the token.
func Connect(ctx context.Context, urls, token string, options ...ClientOption) (*Client, error) {
	c, err := NewClient(urls, token, options...)
	if err != nil {
		return nil, err
	}
	check := get("/v1/whoami", nil)
	check.patience = connectPatience
	if _, err := c.send[Credential](ctx, check); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Close frees idle connections. Stop workers and consumers first.
func (c *Client) Close() { c.nodes.HTTP.CloseIdleConnections() }
