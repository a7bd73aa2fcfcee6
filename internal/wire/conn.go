package wire

import (
	"context"
	"io"
	"time"

	"github.com/coder/websocket"

	"github.com/orbit-tasks/orbit/internal/jsonx"
)

// writeLimit ends a link whose other side has stopped reading.
const writeLimit = time.Minute

// Conn is a WebSocket of JSON messages that closes itself when the other side falls silent.
// One goroutine may read while another writes.
type Conn struct {
	*websocket.Conn
	silence, stuck *time.Timer
}

// NewConn wraps a socket whose messages may have up to limit bytes.
func NewConn(socket *websocket.Conn, limit int64) *Conn {
	socket.SetReadLimit(limit)
	watchdog := func() *time.Timer {
		timer := time.AfterFunc(time.Hour, func() { _ = socket.CloseNow() })
		timer.Stop()
		return timer
	}
	return &Conn{socket, watchdog(), watchdog()}
}

// Receive returns the next message, to be freed once it is decoded.
func (c *Conn) Receive() (*jsonx.Buffer, error) {
	return c.ReceiveThrough(func(message io.Reader) io.Reader { return message })
}

// ReceiveThrough is Receive with a reader in between, which may hold the message up or refuse it as it arrives.
func (c *Conn) ReceiveThrough(filter func(io.Reader) io.Reader) (*jsonx.Buffer, error) {
	c.silence.Reset(DeadAfter)
	defer c.silence.Stop()
	_, reader, err := c.Reader(context.Background())
	if err != nil {
		return nil, err
	}
	message := jsonx.NewBuffer()
	_, err = message.ReadFrom(filter(arriving{reader, c.silence}))
	return message, err
}

// arriving counts each part of a long message as a sign of life.
type arriving struct {
	io.Reader
	silence *time.Timer
}

func (a arriving) Read(p []byte) (int, error) {
	a.silence.Reset(DeadAfter)
	return a.Reader.Read(p)
}

// Send writes one message.
func Send[M any](c *Conn, message *M) error {
	data := jsonx.NewBuffer()
	defer data.Free()
	if err := data.Encode(message); err != nil {
		return err
	}
	c.stuck.Reset(writeLimit)
	defer c.stuck.Stop()
	return c.Write(context.Background(), websocket.MessageText, data.Bytes())
}
