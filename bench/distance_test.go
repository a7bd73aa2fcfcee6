package main

import (
	"context"
	"io"
	"net"
	"net/url"
	"syscall"
	"testing"
	"time"
)

// slowReader holds each read for a while. Go's own timers are too coarse for that on an idle machine.
type slowReader struct {
	io.Reader
	delay time.Duration
}

func (s slowReader) Read(p []byte) (int, error) {
	n, err := s.Reader.Read(p)
	left := syscall.NsecToTimespec(s.delay.Nanoseconds())
	for asleep := s.delay > 0; asleep; {
		asleep = syscall.Nanosleep(&left, &left) != nil
	}
	return n, err
}

// atDistance returns the URL of a relay to a database that adds delay to each round trip.
func atDistance(b *testing.B, databaseURL string, delay time.Duration) string {
	target, listener := must(url.Parse(databaseURL))(b), must(net.Listen("tcp", "127.0.0.1:0"))(b)
	b.Cleanup(func() { _ = listener.Close() })
	relay := func(client net.Conn) {
		defer func() { _ = client.Close() }()
		server, err := net.Dial("tcp", target.Host)
		if err != nil {
			return
		}
		go func() {
			_, _ = io.CopyBuffer(struct{ io.Writer }{server}, slowReader{client, delay}, make([]byte, 1<<20))
			_ = server.Close()
		}()
		_, _ = io.Copy(client, server)
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go relay(client)
		}
	}()
	distant := *target
	distant.Host = listener.Addr().String()
	return distant.String()
}

func BenchmarkWithAMillisecondToTheDatabase(b *testing.B) {
	lab := testLab(b)
	for name, delay := range map[string]time.Duration{"near": 0, "far": time.Millisecond} {
		relayed := func(ctx context.Context, o *orbitSystem) error {
			o.db.URL, o.queues = atDistance(b, o.db.URL, delay), nil
			return o.addNode(ctx)
		}
		b.ReportMetric(must(timeLoad(b.Context(), started(b, lab, postgres, relayed), single, scaled(30_000)))(b).rate, "tasks/s/"+name)
		b.ReportMetric(percentile(must(timeLoad(b.Context(), started(b, lab, postgres, relayed), steady, 300))(b).latencies, 0.5), "p50-ms/"+name)
	}
}
