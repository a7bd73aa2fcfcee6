package orbit

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// connectPatience is how long Connect keeps trying, so that a wrong address is an error and not a hang.
const connectPatience = 3 * time.Second

// Client talks to an Orbit cluster. It is safe for concurrent use.
type Client struct {
	nodes []string
	// current is the node in use. It moves on when that node fails.
	current  atomic.Int64
	header   http.Header
	http     *http.Client
	patience time.Duration
	log      *slog.Logger
	tracer   Tracer

	mu     sync.Mutex
	queues map[string]*Queue
}

// ClientOption changes a default of [Connect].
type ClientOption func(*Client)

// ForApp makes the admin token act on an app other than "default".
func ForApp(name string) ClientOption { return func(c *Client) { c.header.Set("Orbit-App", name) } }

// TLSConfig sets how the nodes' certificates are checked, as for a private authority.
func TLSConfig(config *tls.Config) ClientOption { return Transport(newTransport(config)) }

// Transport replaces how requests are sent, WebSocket handshakes included.
func Transport(transport http.RoundTripper) ClientOption {
	return func(c *Client) { c.http.Transport = transport }
}

// GiveUpAfter bounds how long a call is repeated. By default that is until its context ends.
func GiveUpAfter(patience time.Duration) ClientOption {
	return func(c *Client) { c.patience = patience }
}

// Logger sets where workers and consumers report trouble. The default is slog.Default.
func Logger(log *slog.Logger) ClientOption { return func(c *Client) { c.log = log } }

func newTransport(config *tls.Config) *http.Transport {
	return &http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, DisableCompression: true,
		DialContext:         (&net.Dialer{Timeout: 3 * time.Second}).DialContext,
		TLSHandshakeTimeout: 5 * time.Second, MaxIdleConnsPerHost: 256, IdleConnTimeout: time.Minute,
		ReadBufferSize: 32 << 10, WriteBufferSize: 32 << 10,
	}
}

// NewClient returns a client without calling any node. urls is one or more nodes of a cluster,
// separated by commas.
func NewClient(urls, token string, options ...ClientOption) (*Client, error) {
	c := &Client{
		header: http.Header{"Authorization": {"Bearer " + strings.TrimSpace(token)}},
		log:    slog.Default(), queues: map[string]*Queue{},
		// A redirect would turn a POST into a GET, whose success means nothing.
		http: &http.Client{Transport: newTransport(nil), CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
	}
	for node := range strings.SplitSeq(urls, ",") {
		node = strings.TrimRight(strings.TrimSpace(node), "/")
		if parsed, err := url.Parse(node); err != nil || parsed.Host == "" || parsed.User != nil || parsed.Scheme != "http" && parsed.Scheme != "https" {
			return nil, CodeInvalid.Errorf("node address %d must look like http://127.0.0.1:7420 or https://orbit.example.com", len(c.nodes)+1)
		}
		c.nodes = append(c.nodes, node)
	}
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
	if _, err := send[Credential](ctx, c, check); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Close frees idle connections. Stop workers and consumers first.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// node returns the node to use, and what to call if it fails.
func (c *Client) node() (base string, failed func()) {
	current := c.current.Load()
	return c.nodes[current%int64(len(c.nodes))], func() { c.current.CompareAndSwap(current, current+1) }
}
