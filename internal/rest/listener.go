package rest

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strconv"
	"sync"
	"time"
)

// drainLimit is how long calls under way may take once a listener closes.
const drainLimit = 15 * time.Second

// ListenConfig says where and how to listen.
type ListenConfig struct {
	Address, TLSCert, TLSKey string
	AllowPlainHTTP           bool
	// MaxConnections and StallLimit have defaults.
	MaxConnections int
	StallLimit     time.Duration
	Logger         *slog.Logger
}

// Listener serves HTTP or HTTPS on one address.
type Listener struct {
	socket  net.Listener
	gate    *gate
	server  *http.Server
	url     string
	serving sync.WaitGroup
}

// Listen opens the address. It refuses to let tokens cross a network in clear unless that is asked for.
func Listen(ctx context.Context, config ListenConfig) (*Listener, error) {
	address, err := net.ResolveTCPAddr("tcp", config.Address)
	if err != nil {
		return nil, fmt.Errorf("--listen must look like 127.0.0.1:7420: %w", err)
	}
	var secure *tls.Config
	switch {
	case (config.TLSCert == "") != (config.TLSKey == ""):
		return nil, errors.New("--tls-cert and --tls-key go together; give both")
	case config.TLSCert != "":
		certificate, err := tls.LoadX509KeyPair(config.TLSCert, config.TLSKey)
		if err != nil {
			return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		secure = &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
	case !address.IP.IsLoopback() && !config.AllowPlainHTTP:
		return nil, fmt.Errorf("%s is not a loopback address, so tokens would cross the network in clear; give --tls-cert and --tls-key, or --allow-plain-http behind a proxy that does TLS", config.Address)
	}
	socket, err := new(net.ListenConfig).Listen(ctx, "tcp", address.String())
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	host, _, _ := net.SplitHostPort(config.Address)
	if address.IP == nil || address.IP.IsUnspecified() {
		host = "127.0.0.1"
	}
	host = net.JoinHostPort(host, strconv.Itoa(socket.Addr().(*net.TCPAddr).Port))
	g := &gate{Listener: socket, limit: int64(cmp.Or(config.MaxConnections, DefaultMaxConnections)), stallLimit: cmp.Or(config.StallLimit, DefaultStallLimit)}
	l := &Listener{socket: g, gate: g, url: "http://" + host, server: &http.Server{
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10, ConnContext: withConnection,
		ErrorLog: slog.NewLogLogger(config.Logger.Handler(), slog.LevelDebug),
	}}
	if secure != nil {
		l.socket, l.url = tls.NewListener(g, secure), "https://"+host
	}
	return l, nil
}

// URL is the address at which this machine reaches the listener.
func (l *Listener) URL() string { return l.url }

// Name is the machine's name and the port, which tell a person which node this is.
func (l *Listener) Name() string {
	host, _ := os.Hostname()
	return net.JoinHostPort(host, strconv.Itoa(l.socket.Addr().(*net.TCPAddr).Port))
}

// Connections returns how many are open, and how many have been refused for the limit.
func (l *Listener) Connections() (open, refused int64) {
	return l.gate.open.Load(), l.gate.refused.Load()
}

// Serve starts answering.
func (l *Listener) Serve(handler http.Handler) {
	l.server.Handler = l.gate.guard(handler)
	l.serving.Go(func() { _ = l.server.Serve(l.socket) })
}

// Close stops accepting, and waits for the calls under way.
func (l *Listener) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), drainLimit)
	defer cancel()
	if l.server.Shutdown(ctx) != nil {
		_ = l.server.Close()
	}
	_ = l.socket.Close()
	l.serving.Wait()
}
