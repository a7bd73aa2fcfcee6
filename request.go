package orbit

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"time"

	"github.com/orbit-tasks/orbit/internal/jsonx"
)

// replyLimit is how long a node may stay silent, beyond a call's own wait, before the next one is tried.
const replyLimit = 12 * time.Second

// request is one call. Every call is safe to repeat.
type request struct {
	method, path string
	// query and body are values to encode. A body of bytes is JSON already.
	query, body any
	// wait is how long the node may hold the call.
	wait Duration
	// patience replaces the client's.
	patience time.Duration
}

func get(path string, query any) request {
	return request{method: http.MethodGet, path: path, query: query}
}

func post(path string, body any) request {
	return request{method: http.MethodPost, path: path, body: body}
}

func put(path string, body any) request {
	return request{method: http.MethodPut, path: path, body: body}
}

func (r *request) encode() (target string, body []byte, err error) {
	if target = r.path; r.query != nil {
		query, err := jsonx.EncodeQuery(r.query)
		if err != nil {
			return "", nil, CodeInvalid.Errorf("%v", err)
		}
		target += "?" + query
	}
	body, encoded := r.body.([]byte)
	if !encoded && r.body != nil {
		body, err = encodeItem(r.body)
	}
	return target, body, err
}

// encodeItem encodes a value that is sure to fit a request, so that it cannot fail others that travel with it.
func encodeItem(value any) ([]byte, error) {
	data, err := jsonx.Encode(value)
	switch {
	case err != nil:
		return nil, CodeInvalid.Errorf("%v", err)
	case len(data) > maxItemBytes:
		return nil, CodeTooLarge.Errorf("the request is %d bytes; the limit is %d", len(data), maxItemBytes)
	case jsonx.Deeper(data, 2*MaxDepth):
		return nil, CodeInvalid.Errorf("a value is nested too deeply; the depth limit is %d", MaxDepth)
	}
	return data, nil
}

// maxItemBytes leaves room in a request for what surrounds its items.
const maxItemBytes = MaxRequestBytes - 4<<10

// send makes a call, and repeats it on one node after another while its outcome is open.
func send[T any](ctx context.Context, c *Client, r request) (*T, error) {
	target, body, err := r.encode()
	if err != nil {
		return nil, err
	}
	patience := cmp.Or(r.patience, c.patience)
	var failure *Error
	for tries, start := 1, time.Now(); ; tries++ {
		if ctx.Err() != nil {
			return nil, interrupted(ctx, failure)
		}
		base, failed := c.node()
		reply := new(T)
		refusal := c.try(ctx, &r, base+target, body, reply)
		if refusal == nil {
			return reply, nil
		}
		if failure != nil && failure.Code == CodeOutcomeUnknown && refusesToken(refusal) {
			return nil, fmt.Errorf("%w; and then %w", failure, refusal)
		}
		if !refusal.Code.Temporary() {
			return nil, refusal
		}
		// One try with an unknown outcome leaves the whole call's unknown.
		if failure == nil || failure.Code != CodeOutcomeUnknown {
			failure = refusal
		}
		if ctx.Err() == nil {
			failed()
		}
		if patience > 0 && tries >= len(c.nodes) && time.Since(start) >= patience {
			return nil, failure
		}
		c.pause(ctx, tries)
	}
}

// interrupted is the error of a call whose context ended. It matches both causes.
func interrupted(ctx context.Context, failure *Error) error {
	if failure == nil {
		return ctx.Err()
	}
	return fmt.Errorf("%w: %w", ctx.Err(), failure)
}

// pause waits between tries: not at all until each node has had one, and then up to half a second.
func (c *Client) pause(ctx context.Context, tries int) {
	if tries < len(c.nodes) {
		return
	}
	longest := min(20*time.Millisecond<<min(tries/len(c.nodes), 10), time.Second/2)
	select {
	case <-ctx.Done():
	case <-time.After(longest/2 + rand.N(longest/2)):
	}
}

func (c *Client) try(ctx context.Context, r *request, address string, body []byte, reply any) *Error {
	// A large body gets a second more for each 256 KiB.
	ctx, cancel := context.WithTimeout(ctx, replyLimit+time.Duration(r.wait)+time.Duration(len(body)>>18)*time.Second)
	defer cancel()
	outgoing, err := http.NewRequestWithContext(ctx, r.method, address, bytes.NewReader(body))
	if err != nil {
		return CodeInvalid.Errorf("%v", err)
	}
	outgoing.Header = c.header.Clone()
	if body != nil {
		outgoing.Header.Set("Content-Type", "application/json")
		outgoing.Header.Set("Prefer", "return=minimal")
	}
	response, err := c.http.Do(outgoing)
	if err != nil {
		return r.unanswered(err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode/100 != 2 {
		return r.refusal(response)
	}
	data := jsonx.NewBuffer()
	defer data.Free()
	if _, err := data.ReadFrom(response.Body); err != nil {
		return r.unanswered(err)
	}
	if response.StatusCode != http.StatusNoContent {
		if err := jsonx.Decode(data.Bytes(), reply); err != nil {
			return CodeInvalid.Errorf("%s did not answer as Orbit does; check the address (%v)", outgoing.URL.Host, err)
		}
	}
	return nil
}

// unanswered classifies a failure of the network.
func (r *request) unanswered(err error) *Error {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted || errors.Is(err, http.ErrSchemeMismatch) {
		return CodeInvalid.Errorf("%v; check the node's address and certificate", err)
	}
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" || r.method == http.MethodGet {
		return CodeUnavailable.Errorf("%v; check that Orbit is running there", err)
	}
	return CodeOutcomeUnknown.Errorf("%v; the change may or may not be stored, so repeat the same call", err)
}

// refusal reads an error reply, which may also come from a proxy on the way.
func (r *request) refusal(response *http.Response) *Error {
	data, _ := io.ReadAll(io.LimitReader(response.Body, 1<<20))
	refusal := &Error{}
	if jsonx.Decode(data, refusal) == nil && refusal.Code != "" {
		return refusal
	}
	if status := response.StatusCode; status/100 == 2 || status/100 == 5 || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout {
		return r.unanswered(fmt.Errorf("the reply was %q", response.Status))
	}
	return CodeInvalid.Errorf("the reply %q did not come from Orbit; check the address: %.200q", response.Status, data)
}
