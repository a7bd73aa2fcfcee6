// Package failover is what the clients of Orbit and of orbit-seal share: a ring of nodes, and the
// rules for repeating a call on one after another.
package failover

import (
	"context"
	"crypto/tls"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"
)

// Program describes a kind of node.
type Program struct {
	// Name and Examples, of addresses, are for errors.
	Name, Examples string
	// LongestPause bounds the wait between tries.
	LongestPause time.Duration
}

// Nodes is the nodes of one cluster. Set its fields before the first call.
type Nodes struct {
	Header http.Header
	HTTP   *http.Client

	addresses    []string
	longestPause time.Duration
	// current is the node in use. It moves on when that node fails.
	current atomic.Int64
}

// NewTransport returns a transport that gives up soon on a node that does not connect.
func NewTransport(config *tls.Config) *http.Transport {
	return &http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, DisableCompression: true,
		DialContext:         (&net.Dialer{Timeout: 3 * time.Second}).DialContext,
		TLSHandshakeTimeout: 5 * time.Second, MaxIdleConnsPerHost: 256, IdleConnTimeout: time.Minute,
		ReadBufferSize: 32 << 10, WriteBufferSize: 32 << 10,
	}
}

// Nodes reads addresses that are separated by commas. It calls none of them.
func (p Program) Nodes(urls, token string, transport http.RoundTripper) (*Nodes, error) {
	n := &Nodes{
		Header: http.Header{"Authorization": {"Bearer " + strings.TrimSpace(token)}}, longestPause: p.LongestPause,
		// A redirect would turn a POST into a GET, whose success means nothing.
		HTTP: &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
	}
	for node := range strings.SplitSeq(urls, ",") {
		node = strings.TrimRight(strings.TrimSpace(node), "/")
		if parsed, err := url.Parse(node); err != nil || parsed.Host == "" || parsed.User != nil || parsed.Scheme != "http" && parsed.Scheme != "https" {
			return nil, fmt.Errorf("node address %d must look like %s", len(n.addresses)+1, p.Examples)
		}
		n.addresses = append(n.addresses, node)
	}
	return n, nil
}

// Current returns the node to use, and what to call if it fails.
func (n *Nodes) Current() (base string, failed func()) {
	current := n.current.Load()
	return n.addresses[current%int64(len(n.addresses))], func() { n.current.CompareAndSwap(current, current+1) }
}

// Pause waits between tries: not at all until each node has had one, and then longer each round.
func (n *Nodes) Pause(ctx context.Context, tries int) {
	if tries < len(n.addresses) {
		return
	}
	longest := min(20*time.Millisecond<<min(tries/len(n.addresses), 10), n.longestPause)
	select {
	case <-ctx.Done():
	case <-time.After(longest/2 + rand.N(longest/2)):
	}
}

// Repeat tries one node after another until one gives an answer that stands. try returns its error
// with that error's code. With no patience, only the end of ctx makes it give up.
func (n *Nodes) Repeat(ctx context.Context, patience time.Duration, try func(base string) (Code, error)) error {
	var failure error
	unknown := false
	for tries, start := 1, time.Now(); ctx.Err() == nil; tries++ {
		base, failed := n.Current()
		code, err := try(base)
		switch {
		case unknown && (code == unauthenticated || code == forbidden):
			// A refused token says nothing of what an earlier try did.
			return fmt.Errorf("%w; and then %w", failure, err)
		case code != unavailable && code != outcomeUnknown:
			return err
		case !unknown:
			// One try with an unknown outcome leaves the whole call's unknown.
			failure, unknown = err, code == outcomeUnknown
		}
		if ctx.Err() == nil {
			failed()
		}
		if patience > 0 && tries >= len(n.addresses) && time.Since(start) >= patience {
			return failure
		}
		n.Pause(ctx, tries)
	}
	return Interrupted(ctx, failure)
}

// Interrupted is the error of a call whose context ended. It matches both causes.
func Interrupted(ctx context.Context, failure error) error {
	if failure == nil {
		return ctx.Err()
	}
	return fmt.Errorf("%w: %w", ctx.Err(), failure)
}
