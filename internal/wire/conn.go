package wire

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/coder/websocket"

	"github.com/orbit-tasks/orbit/internal/jsonx"
)

// writeLimit ends a link whose other side has stopped reading.
const writeLimit = time.Minute

// Conn is a WebSocket that closes itself when the other side falls silent.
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

// Receive decodes the next message.
func (c *Conn) Receive[M any](message *M) error {
	data, format, err := c.ReceiveThrough(func(message io.Reader) io.Reader { return message })
	if err != nil {
		return err
	}
	defer data.Free()
	if err := format.Decode(data.Bytes(), message); err != nil {
		return fmt.Errorf("a malformed message: %w", err)
	}
	return nil
}

// ReceiveThrough returns the next message, to be freed once it is decoded. The reader in between may hold it up or refuse it as it arrives.
func (c *Conn) ReceiveThrough(filter func(io.Reader) io.Reader) (*jsonx.Buffer, Format, error) {
	c.silence.Reset(DeadAfter)
	defer c.silence.Stop()
	kind, reader, err := c.Reader(context.Background())
	if err != nil {
		return nil, "", err
	}
	message, format := jsonx.NewBuffer(), JSON
	if kind == websocket.MessageBinary {
		format = MessagePack
	}
	_, err = message.ReadFrom(filter(arriving{reader, c.silence}))
	return message, format, err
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
func (c *Conn) Send[M any](format Format, message *M) error {
	data, kind := jsonx.NewBuffer(), websocket.MessageText
	defer data.Free()
	if format == MessagePack {
		kind = websocket.MessageBinary
	}
	if err := format.Encode(data, message); err != nil {
		return err
	}
	c.stuck.Reset(writeLimit)
	defer c.stuck.Stop()
	return c.Write(context.Background(), kind, data.Bytes())
}
