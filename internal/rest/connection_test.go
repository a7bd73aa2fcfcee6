package rest

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"
)

// serving starts a listener with a short stall limit. It returns a connection to it, and the handler's error.
func serving(t *testing.T, handle func(http.ResponseWriter, *http.Request) error) (net.Conn, <-chan error) {
	t.Parallel()
	listener, err := Listen(t.Context(), ListenConfig{Address: "127.0.0.1:0", StallLimit: 500 * time.Millisecond, Logger: slog.Default()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(listener.Close)
	ended := make(chan error, 1)
	listener.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { ended <- handle(w, r) }))
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(listener.URL(), "http://"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn, ended
}

// expectTimeout calls meanwhile now and then, until the handler ends.
func expectTimeout(t *testing.T, ended <-chan error, meanwhile func()) {
	for patience := time.After(2 * time.Minute); ; meanwhile() {
		select {
		case err := <-ended:
			if !errors.Is(err, os.ErrDeadlineExceeded) {
				t.Fatalf("the handler ended with %v", err)
			}
			return
		case <-patience:
			t.Fatal("the handler is still held up")
		case <-time.After(50 * time.Millisecond):
		}
	}
}

func TestBodyThatStallsOrTricklesIsGivenUp(t *testing.T) {
	for name, more := range map[string]string{"stalls": "", "trickles": " "} {
		t.Run(name, func(t *testing.T) {
			conn, ended := serving(t, func(_ http.ResponseWriter, r *http.Request) error {
				_, err := io.ReadAll(r.Body)
				return err
			})
			fmt.Fprint(conn, "POST / HTTP/1.1\r\nHost: orbit\r\nContent-Length: 100000\r\n\r\n{")
			expectTimeout(t, ended, func() { fmt.Fprint(conn, more) })
		})
	}
}

func TestReplyThatIsNotReadIsGivenUp(t *testing.T) {
	conn, ended := serving(t, func(w http.ResponseWriter, _ *http.Request) (err error) {
		for part := make([]byte, 4<<10); err == nil; {
			_, err = w.Write(part)
		}
		return err
	})
	fmt.Fprint(conn, "GET / HTTP/1.1\r\nHost: orbit\r\n\r\n")
	expectTimeout(t, ended, func() {})
}
