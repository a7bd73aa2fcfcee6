package seal

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/failover"
	"github.com/orbit-tasks/orbit/internal/jsonx"
)

const (
	// pollWait is how long a node holds a call whose task is under way.
	pollWait = orbit.Duration(15 * time.Second)
	// replyLimit is how long a node may stay silent before the next one is tried.
	replyLimit = 2 * time.Minute
)

var program = failover.Program{Name: "orbit-seal", Examples: "http://127.0.0.1:7430 or https://seal.example.com", LongestPause: 2 * time.Second}

// Client talks to the nodes of one sealing service. It is safe for concurrent use.
type Client struct {
	nodes    *failover.Nodes
	patience time.Duration
	underWay func(Pending)
}

// Option changes a default of [NewClient].
type Option func(*Client)

// ForApp makes the admin token act on an app other than "default".
func ForApp(name string) Option { return func(c *Client) { c.nodes.Header.Set("Orbit-App", name) } }

// TLSConfig sets how the nodes' certificates are checked, as for a private authority.
func TLSConfig(config *tls.Config) Option {
	return func(c *Client) { c.nodes.HTTP.Transport = newTransport(config) }
}

// GiveUpAfter bounds how long a failing call is repeated. By default that is until its context ends.
func GiveUpAfter(patience time.Duration) Option { return func(c *Client) { c.patience = patience } }

// WhileUnderWay sets a function that hears, every few seconds, of a task that a call still waits for.
func WhileUnderWay(tell func(Pending)) Option { return func(c *Client) { c.underWay = tell } }

func newTransport(config *tls.Config) *http.Transport {
	transport := failover.NewTransport(config)
	transport.ResponseHeaderTimeout = replyLimit
	return transport
}

// NewClient returns a client without calling any node. urls is one or more nodes, separated by
// commas, and token is an Orbit token.
func NewClient(urls, token string, options ...Option) (*Client, error) {
	nodes, err := program.Nodes(urls, token, newTransport(nil))
	if err != nil {
		return nil, orbit.CodeInvalid.Errorf("%v", err)
	}
	c := &Client{nodes: nodes, underWay: func(Pending) {}}
	for _, option := range options {
		option(c)
	}
	return c, nil
}

// Close frees idle connections.
func (c *Client) Close() { c.nodes.HTTP.CloseIdleConnections() }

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
func (c *Client) send[T any](ctx context.Context, r request) (*T, error) {
	for {
		var reply T
		var pending *Pending
		err := c.repeat(ctx, r, func(response *http.Response) *orbit.Error {
			data, err := io.ReadAll(response.Body)
			if err := errors.Join(err, response.Body.Close()); err != nil {
				return failure(program.Unanswered(r.method, err))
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
func (c *Client) repeat(ctx context.Context, r request, use func(*http.Response) *orbit.Error) error {
	return c.nodes.Repeat(ctx, c.patience, func(node string) (failover.Code, error) {
		if refusal := c.try(ctx, node, r, use); refusal != nil {
			return failover.Code(refusal.Code), refusal
		}
		return "", nil
	})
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

func (c *Client) try(ctx context.Context, node string, r request, use func(*http.Response) *orbit.Error) *orbit.Error {
	outgoing, err := r.build(ctx, node)
	if err != nil {
		return orbit.CodeInvalid.Errorf("%v", err)
	}
	maps.Copy(outgoing.Header, c.nodes.Header)
	maps.Copy(outgoing.Header, r.header)
	response, err := c.nodes.HTTP.Do(outgoing)
	if err != nil {
		return failure(program.Unanswered(r.method, err))
	}
	if response.StatusCode/100 == 2 {
		return use(response)
	}
	defer func() { _ = response.Body.Close() }()
	data, _ := io.ReadAll(io.LimitReader(response.Body, 1<<20))
	if refusal := new(orbit.Error); jsonx.Decode(data, refusal) == nil && refusal.Code != "" {
		return refusal
	}
	return failure(program.Foreign(r.method, response, data))
}

func failure(code failover.Code, detail string) *orbit.Error {
	return &orbit.Error{Code: orbit.Code(code), Detail: detail}
}
