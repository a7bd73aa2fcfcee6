package rest

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/orbit-tasks/orbit"
)

const (
	// DefaultMaxConnections is the limit of a ListenConfig that has none.
	DefaultMaxConnections = 10_000
	// DefaultStallLimit is how long a peer may keep a body or a reply from moving.
	DefaultStallLimit = 30 * time.Second
	// byteTime is the time that each byte earns, which makes 32 KiB/s the slowest that a transfer can go on.
	byteTime = time.Second / (32 << 10)
)

// gate counts connections. Those above the limit are there only to be told so.
type gate struct {
	net.Listener
	limit      int64
	stallLimit time.Duration
	// open counts the connections within the limit, and surplus the others.
	open, surplus, refused atomic.Int64
}

// maxSurplus bounds the connections that wait to be told. More are closed unanswered.
const maxSurplus = 1000

func (g *gate) Accept() (net.Conn, error) {
	for {
		accepted, err := g.Listener.Accept()
		if err != nil {
			return nil, err
		}
		c := &connection{Conn: accepted, gate: g, counter: &g.open}
		if g.open.Load() >= g.limit {
			g.refused.Add(1)
			if c.counter = &g.surplus; g.surplus.Load() >= maxSurplus {
				_ = accepted.Close()
				continue
			}
		}
		c.counter.Add(1)
		return c, nil
	}
}

// connection gives up on a peer that has stopped reading.
type connection struct {
	net.Conn
	gate    *gate
	counter *atomic.Int64
	closed  sync.Once
}

func (c *connection) Write(p []byte) (int, error) {
	_ = c.SetWriteDeadline(time.Now().Add(c.gate.stallLimit + time.Duration(len(p))*byteTime))
	return c.Conn.Write(p)
}

// CloseWrite lets net/http get a refusal through to a client that is still sending.
func (c *connection) CloseWrite() error { return c.Conn.(*net.TCPConn).CloseWrite() }

func (c *connection) Close() error {
	c.closed.Do(func() { c.counter.Add(-1) })
	return c.Conn.Close()
}

type connectionKey struct{}

func withConnection(ctx context.Context, conn net.Conn) context.Context {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	return context.WithValue(ctx, connectionKey{}, conn)
}

// guard refuses the requests of surplus connections, and bounds the time that a body may take.
func (g *gate) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c := r.Context().Value(connectionKey{}).(*connection)
		if r.ContentLength != 0 {
			// This also bounds net/http's reading of a body that the handler leaves. It lifts the deadline at the body's end.
			_ = c.SetReadDeadline(time.Now().Add(g.stallLimit))
			r = r.WithContext(r.Context())
			r.Body = &pacedBody{ReadCloser: r.Body, conn: c, allowance: g.stallLimit}
		}
		if c.counter == &g.surplus {
			w.Header().Set("Connection", "close")
			// A node that is full is alive, and must not be restarted for it.
			if r.URL.Path != "/healthz" {
				_, _ = io.CopyN(io.Discard, r.Body, orbit.MaxRequestBytes)
				refuse(w, orbit.CodeUnavailable.Errorf("the node has its limit of %d connections, and nothing was stored; try again, or raise --max-connections", g.limit))
				return
			}
		}
		next.ServeHTTP(w, r)
	})
}

// pacedBody fails when its sender stalls or trickles. Time that the handler spends elsewhere does not count.
type pacedBody struct {
	io.ReadCloser
	conn      *connection
	allowance time.Duration
	err       error
}

func (b *pacedBody) Read(p []byte) (count int, _ error) {
	if b.err == nil {
		began := time.Now()
		_ = b.conn.SetReadDeadline(began.Add(b.allowance))
		count, b.err = b.ReadCloser.Read(p)
		b.allowance = min(b.allowance-time.Since(began)+time.Duration(count)*byteTime, b.conn.gate.stallLimit)
	}
	return count, b.err
}
