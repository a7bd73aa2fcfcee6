package faults

import (
	"bufio"
	"io"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Proxy stands on loopback between clients and one MySQL, PostgreSQL or plain HTTP server.
// It closes when its test ends.
type Proxy struct {
	// URL is the server's URL with the proxy's address in it.
	URL string

	t        testing.TB
	target   string
	protocol func() protocol
	running  sync.WaitGroup

	// changed guards the rest, and the flags of every link.
	changed  *sync.Cond
	links    map[*link]struct{}
	traps    []*Trap
	delay    time.Duration
	silent   bool
	refusing bool
}

// link is one client's connection.
type link struct {
	client, server *net.TCPConn
	// dropping is set once replies are no longer passed on.
	dropping atomic.Bool
	// A stalled link passes nothing on, not even that one side has closed.
	stalled, cut bool
}

// NewProxy starts a proxy for a mysql://, postgres:// or http:// URL. It cannot read TLS.
func NewProxy(t testing.TB, serverURL string) *Proxy {
	t.Helper()
	parsed, err := url.Parse(serverURL)
	if err != nil || protocols[parsed.Scheme] == nil {
		t.Fatalf("there is no proxy for %q", serverURL)
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	p := &Proxy{t: t, target: parsed.Host, protocol: protocols[parsed.Scheme], changed: sync.NewCond(new(sync.Mutex)), links: map[*link]struct{}{}}
	parsed.Host = listener.Addr().String()
	p.URL = parsed.String()
	p.running.Go(func() {
		for {
			client, err := listener.AcceptTCP()
			if err != nil {
				return
			}
			p.running.Go(func() { p.serve(client) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		p.Refuse()
		p.running.Wait()
	})
	return p
}

func (p *Proxy) update(change func()) {
	p.changed.L.Lock()
	defer p.changed.L.Unlock()
	change()
	p.changed.Broadcast()
}

// Silence stops all traffic, on old connections and new, and closes nothing.
func (p *Proxy) Silence() { p.update(func() { p.silent = true }) }

// Refuse closes every connection, and each new one at once.
func (p *Proxy) Refuse() {
	p.update(func() { p.refusing = true })
	p.Cut()
}

// Delay holds each request and each piece of a reply for a while.
func (p *Proxy) Delay(delay time.Duration) { p.update(func() { p.delay = delay }) }

// Restore ends every silence, refusal, stall and delay. What was held back is then delivered.
func (p *Proxy) Restore() {
	p.update(func() {
		p.silent, p.refusing, p.delay = false, false, 0
		for l := range p.links {
			l.stalled = false
		}
	})
}

// Cut closes the connections that are open now. What was held back is lost.
func (p *Proxy) Cut() {
	p.update(func() {
		for l := range p.links {
			l.close()
		}
	})
}

func (l *link) close() {
	l.cut = true
	_, _ = l.client.Close(), l.server.Close()
}

// pass waits until a link may carry something, and reports whether it is still open.
func (p *Proxy) pass(l *link) bool {
	p.changed.L.Lock()
	for !l.cut && (p.silent || l.stalled) {
		p.changed.Wait()
	}
	open, delay := !l.cut, p.delay
	p.changed.L.Unlock()
	time.Sleep(delay)
	return open
}

func (p *Proxy) serve(client *net.TCPConn) {
	server, err := net.Dial("tcp", p.target)
	if err != nil {
		_ = client.Close()
		return
	}
	l := &link{client: client, server: server.(*net.TCPConn)}
	// A fixed, small buffer lets the server feel it soon when nobody reads.
	_ = l.server.SetReadBuffer(256 << 10)
	p.update(func() {
		if p.links[l] = struct{}{}; p.refusing {
			l.close()
		}
	})
	spoken := p.protocol()
	p.running.Go(func() { p.carryRequests(l, spoken) })
	p.carryReplies(l, spoken)
	p.pass(l)
	p.update(func() { l.close(); delete(p.links, l) })
}

func (p *Proxy) carryReplies(l *link, spoken protocol) {
	for buffer := make([]byte, 32<<10); ; {
		n, err := l.server.Read(buffer)
		if err != nil || !p.pass(l) {
			return
		}
		if !l.dropping.Load() {
			_, err = l.client.Write(buffer[:n])
		} else if spoken.answers(buffer[:n]) {
			err = io.EOF
		}
		if err != nil {
			return
		}
	}
}

func (p *Proxy) carryRequests(l *link, spoken protocol) {
	var transaction string
	for from := bufio.NewReader(l.client); ; {
		request, err := spoken.next(from)
		if !p.pass(l) {
			return
		}
		if err != nil {
			_ = l.server.CloseWrite()
			return
		}
		transaction = request.within(transaction)
		if !p.forward(l, spoken, request) {
			return
		}
	}
}

// forward sends a request on, as far as a trap lets it, and reports whether more may follow.
func (p *Proxy) forward(l *link, spoken protocol, request *Request) bool {
	trap, rest := p.catch(request), request.raw
	send := func(count int) bool {
		_, err := l.server.Write(rest[:count])
		rest = rest[count:]
		return err == nil
	}
	if trap == nil {
		return send(len(rest))
	}
	switch trap.effect {
	case DropRequest:
		p.update(l.close)
	case DropReply:
		l.dropping.Store(true)
		send(len(rest))
		spoken.finish(l.server)
	case StallMidRequest:
		send(len(rest) / 2)
		fallthrough
	case StallRequest:
		p.update(func() { l.stalled = true })
	case StallReply:
		p.update(func() { l.stalled = true })
		send(len(rest))
	}
	close(trap.fired)
	return trap.effect != DropReply && p.pass(l) && send(len(rest))
}
