package orbit

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net/http"
	"time"

	"github.com/orbit-tasks/orbit/internal/failover"
	"github.com/orbit-tasks/orbit/internal/jsonx"
	"github.com/orbit-tasks/orbit/internal/wire"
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
	// brief asks for a reply that is cheap to send and read: MessagePack, without what the request itself holds.
	brief bool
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

func (c *Client) remove(ctx context.Context, path string) error {
	_, err := c.send[struct{}](ctx, request{method: http.MethodDelete, path: path})
	return err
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
func (c *Client) send[T any](ctx context.Context, r request) (*T, error) {
	target, body, err := r.encode()
	if err != nil {
		return nil, err
	}
	var reply *T
	err = c.nodes.Repeat(ctx, cmp.Or(r.patience, c.patience), func(base string) (failover.Code, error) {
		decoded := new(T)
		if refusal := c.try(ctx, &r, base+target, body, decoded); refusal != nil {
			return failover.Code(refusal.Code), refusal
		}
		reply = decoded
		return "", nil
	})
	return reply, err
}

func (c *Client) try(ctx context.Context, r *request, address string, body []byte, reply any) *Error {
	// A large body gets a second more for each 256 KiB.
	ctx, cancel := context.WithTimeout(ctx, replyLimit+time.Duration(r.wait)+time.Duration(len(body)>>18)*time.Second)
	defer cancel()
	outgoing, err := http.NewRequestWithContext(ctx, r.method, address, bytes.NewReader(body))
	if err != nil {
		return CodeInvalid.Errorf("%v", err)
	}
	outgoing.Header = c.nodes.Header.Clone()
	if body != nil {
		outgoing.Header.Set("Content-Type", "application/json")
	}
	if r.brief {
		outgoing.Header.Set("Prefer", "return=minimal")
		outgoing.Header.Set("Accept", string(wire.MessagePack))
	}
	response, err := c.nodes.HTTP.Do(outgoing)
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
		if err := wire.Format(response.Header.Get("Content-Type")).Decode(data.Bytes(), reply); err != nil {
			return CodeInvalid.Errorf("%s did not answer as Orbit does; check the address (%v)", outgoing.URL.Host, err)
		}
	}
	return nil
}

// unanswered classifies a failure of the network.
func (r *request) unanswered(err error) *Error {
	code, detail := program.Unanswered(r.method, err)
	return &Error{Code: Code(code), Detail: detail}
}

// refusal reads an error reply, which may also come from a proxy on the way.
func (r *request) refusal(response *http.Response) *Error {
	data, _ := io.ReadAll(io.LimitReader(response.Body, 1<<20))
	refusal := &Error{}
	if jsonx.Decode(data, refusal) == nil && refusal.Code != "" {
		return refusal
	}
	code, detail := program.Foreign(r.method, response, data)
	return &Error{Code: Code(code), Detail: detail}
}
