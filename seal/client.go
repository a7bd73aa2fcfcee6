package seal

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/jsonx"
)

const (
	// pollWait is how long a node holds a call whose task is under way.
	pollWait = orbit.Duration(15 * time.Second)
	// replyLimit is how long a node may stay silent before the next one is tried.
	replyLimit = 2 * time.Minute
)

// Client talks to the nodes of one sealing service. It is safe for concurrent use.
type Client struct {
	nodes    []string
	current  atomic.Int64
	header   http.Header
	http     *http.Client
	patience time.Duration
	underWay func(Pending)
}

// Option changes a default of [NewClient].
type Option func(*Client)

// ForApp makes the admin token act on an app other than "default".
func ForApp(name string) Option { return func(c *Client) { c.header.Set("Orbit-App", name) } }

// TLSConfig sets how the nodes' certificates are checked, as for a private authority.
func TLSConfig(config *tls.Config) Option {
	return func(c *Client) { c.http.Transport = newTransport(config) }
}

// GiveUpAfter bounds how long a failing call is repeated. By default that is until its context ends.
func GiveUpAfter(patience time.Duration) Option { return func(c *Client) { c.patience = patience } }

// WhileUnderWay sets a function that hears, every few seconds, of a task that a call still waits for.
func WhileUnderWay(tell func(Pending)) Option { return func(c *Client) { c.underWay = tell } }

func newTransport(config *tls.Config) *http.Transport {
	return &http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, DisableCompression: true,
		DialContext: (&net.Dialer{Timeout: 3 * time.Second}).DialContext, TLSHandshakeTimeout: 5 * time.Second,
		ResponseHeaderTimeout: replyLimit, MaxIdleConnsPerHost: 64, IdleConnTimeout: time.Minute,
	}
}

// NewClient returns a client without calling any node. urls is one or more nodes, separated by
// commas, and token is an Orbit token.
func NewClient(urls, token string, options ...Option) (*Client, error) {
	c := &Client{
		header: http.Header{"Authorization": {"Bearer " + strings.TrimSpace(token)}}, underWay: func(Pending) {},
		// A redirect would turn a POST into a GET, whose success means nothing.
		http: &http.Client{Transport: newTransport(nil), CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
	}
	for node := range strings.SplitSeq(urls, ",") {
		node = strings.TrimRight(strings.TrimSpace(node), "/")
		if parsed, err := url.Parse(node); err != nil || parsed.Host == "" || parsed.User != nil || parsed.Scheme != "http" && parsed.Scheme != "https" {
			return nil, orbit.CodeInvalid.Errorf("node address %d must look like http://127.0.0.1:7430 or https://seal.example.com", len(c.nodes)+1)
		}
		c.nodes = append(c.nodes, node)
	}
	for _, option := range options {
		option(c)
	}
	return c, nil
}

// Close frees idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// segment escapes a name for a path. Dots are escaped too, or ".." would be taken for a step up.
func segment(name string) string { return strings.ReplaceAll(url.PathEscape(name), ".", "%2E") }

// request is one call. It has a JSON body, a file or neither.
type request struct {
	method, path string
	query, body  any
	file         *io.SectionReader
	header       http.Header
}

// send makes a call and decodes its reply, once its task has ended.
func send[T any](ctx context.Context, c *Client, r request) (*T, error) {
	for {
		var reply T
		var pending *Pending
		err := c.repeat(ctx, r, func(response *http.Response) error {
			data, err := io.ReadAll(response.Body)
			if err := errors.Join(err, response.Body.Close()); err != nil {
				return unanswered(r.method, err)
			}
			switch response.StatusCode {
			case http.StatusNoContent:
			case http.StatusAccepted:
				err = jsonx.Decode(data, &pending)
			default:
				err = jsonx.Decode(data, &reply)
			}
			if err != nil {
				return orbit.CodeInvalid.Errorf("%s did not answer as orbit-seal does; check the address (%v)", response.Request.URL.Host, err)
			}
			return nil
		})
		switch {
		case err != nil:
			return nil, err
		case pending == nil:
			return &reply, nil
		case pending.State == orbit.StateNeedsReview:
			return nil, orbit.CodeOutcomeUnknown.Errorf("task %s needs review (%s); retry it in Orbit, and repeat this call", pending.TaskID, pending.Error)
		}
		c.underWay(*pending)
	}
}

// repeat tries one node after another until one gives an answer that stands. use closes the body.
func (c *Client) repeat(ctx context.Context, r request, use func(*http.Response) error) error {
	var failure *orbit.Error
	for tries, start := 1, time.Now(); ; tries++ {
		current := c.current.Load()
		err := c.try(ctx, c.nodes[current%int64(len(c.nodes))], r, use)
		refusal, _ := errors.AsType[*orbit.Error](err)
		if refusal == nil || !refusal.Code.Temporary() {
			return err
		}
		// One try with an unknown outcome leaves the whole call's unknown.
		if failure == nil || failure.Code != orbit.CodeOutcomeUnknown {
			failure = refusal
		}
		c.current.CompareAndSwap(current, current+1)
		if c.patience > 0 && tries >= len(c.nodes) && time.Since(start) >= c.patience {
			return failure
		}
		longest := min(25*time.Millisecond<<min(tries/len(c.nodes), 10), 2*time.Second)
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", ctx.Err(), failure)
		case <-time.After(longest/2 + rand.N(longest/2)):
		}
	}
}

func (r *request) build(ctx context.Context, node string) (*http.Request, error) {
	address, content, contentType := node+r.path, r.file, "application/pdf"
	if r.query != nil {
		query, err := jsonx.EncodeQuery(r.query)
		if err != nil {
			return nil, err
		}
		address += "?" + query
	}
	if r.body != nil {
		data, err := jsonx.Encode(r.body)
		if err != nil {
			return nil, err
		}
		content, contentType = io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), "application/json"
	}
	outgoing, err := http.NewRequestWithContext(ctx, r.method, address, nil)
	if err == nil && content != nil && content.Size() > 0 {
		outgoing.Body, outgoing.ContentLength = io.NopCloser(io.NewSectionReader(content, 0, content.Size())), content.Size()
		outgoing.Header.Set("Content-Type", contentType)
	}
	return outgoing, err
}

func (c *Client) try(ctx context.Context, node string, r request, use func(*http.Response) error) error {
	outgoing, err := r.build(ctx, node)
	if err != nil {
		return orbit.CodeInvalid.Errorf("%v", err)
	}
	maps.Copy(outgoing.Header, c.header)
	maps.Copy(outgoing.Header, r.header)
	response, err := c.http.Do(outgoing)
	if err != nil {
		return unanswered(r.method, err)
	}
	if response.StatusCode/100 == 2 {
		return use(response)
	}
	defer func() { _ = response.Body.Close() }()
	data, _ := io.ReadAll(io.LimitReader(response.Body, 1<<20))
	refusal := &orbit.Error{}
	switch {
	case jsonx.Decode(data, refusal) == nil && refusal.Code != "":
		return refusal
	case response.StatusCode/100 == 5 || response.StatusCode == http.StatusTooManyRequests:
		return unanswered(r.method, fmt.Errorf("the reply was %q", response.Status))
	}
	return orbit.CodeInvalid.Errorf("the reply %q did not come from orbit-seal; check the address: %.200q", response.Status, data)
}

// unanswered classifies a failure of the network.
func unanswered(method string, err error) error {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted || errors.Is(err, http.ErrSchemeMismatch) {
		return orbit.CodeInvalid.Errorf("%v; check the node's address and certificate", err)
	}
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" || method == http.MethodGet {
		return orbit.CodeUnavailable.Errorf("%v; check that orbit-seal is running there", err)
	}
	return orbit.CodeOutcomeUnknown.Errorf("%v; the change may or may not be stored, so repeat the same call", err)
}
