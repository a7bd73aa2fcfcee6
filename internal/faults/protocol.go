package faults

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"strings"

	"github.com/tinylib/msgp/msgp"

	"github.com/orbit-tasks/orbit/internal/wire"
)

// protocol knows just enough of one connection's language to tell its requests apart.
type protocol interface {
	next(from *bufio.Reader) (*Request, error)
	// finish and answers find the end of a request whose reply is dropped. Either the server
	// closes after finish, or a piece of its reply answers.
	finish(server *net.TCPConn)
	answers(piece []byte) bool
}

var protocols = map[string]func() protocol{
	"mysql":    func() protocol { return &mysqlProtocol{} },
	"postgres": func() protocol { return &postgresProtocol{prepared: map[string]string{}} },
	"http":     func() protocol { return &httpProtocol{} },
}

// readMore appends count bytes to data.
func readMore(from io.Reader, data []byte, count int) ([]byte, error) {
	data = append(data, make([]byte, count)...)
	_, err := io.ReadFull(from, data[len(data)-count:])
	return data, err
}

// sqlProtocol relies on a database running what it was sent before it notices the end of its input.
type sqlProtocol struct{}

func (sqlProtocol) finish(server *net.TCPConn) { _ = server.CloseWrite() }

func (sqlProtocol) answers([]byte) bool { return false }

type mysqlProtocol struct {
	sqlProtocol
	// prepared is the last statement prepared, which database/sql runs next.
	prepared string
}

func (m *mysqlProtocol) next(from *bufio.Reader) (*Request, error) {
	const query, prepare, execute = 0x03, 0x16, 0x17
	raw, err := readMore(from, nil, 4)
	if err == nil {
		raw, err = readMore(from, raw, int(binary.LittleEndian.Uint32(raw)&0xffffff))
	}
	request := &Request{raw: raw}
	if err != nil || raw[3] != 0 || len(raw) == 4 {
		return request, err
	}
	switch body := string(raw[5:]); raw[4] {
	case query:
		request.SQL, request.Text = body, body
	case prepare:
		m.prepared = body
	case execute:
		request.SQL, request.Text = m.prepared, m.prepared+body
	}
	return request, nil
}

type postgresProtocol struct {
	sqlProtocol
	started  bool
	prepared map[string]string
}

// next gathers messages up to one that the client awaits an answer to.
func (p *postgresProtocol) next(from *bufio.Reader) (*Request, error) {
	if !p.started {
		const sslRequest = 80877103
		raw, err := readMore(from, nil, 8)
		if err == nil {
			raw, err = readMore(from, raw, int(binary.BigEndian.Uint32(raw))-8)
		}
		p.started = binary.BigEndian.Uint32(raw[4:]) != sslRequest
		return &Request{raw: raw}, err
	}
	var raw []byte
	var statements []string
	for {
		start := len(raw)
		var err error
		if raw, err = readMore(from, raw, 5); err == nil {
			raw, err = readMore(from, raw, int(binary.BigEndian.Uint32(raw[start+1:]))-4)
		}
		if err != nil {
			return nil, err
		}
		kind, texts := raw[start], bytes.SplitN(raw[start+5:], []byte{0}, 3)
		switch kind {
		case 'P':
			p.prepared[string(texts[0])] = string(texts[1])
		case 'B':
			statements = append(statements, p.prepared[string(texts[1])])
		case 'Q':
			statements = append(statements, string(texts[0]))
		}
		if strings.IndexByte("PBDEC", kind) < 0 {
			request := &Request{raw: raw, SQL: strings.Join(statements, ";")}
			if request.SQL != "" {
				request.Text = request.SQL + string(raw)
			}
			return request, nil
		}
	}
}

type httpProtocol struct {
	upgraded bool
	// dropped is the replies that were withheld so far.
	dropped []byte
}

func (h *httpProtocol) next(from *bufio.Reader) (*Request, error) {
	if h.upgraded {
		return nextMessage(from)
	}
	request, err := http.ReadRequest(from)
	if err != nil {
		return nil, err
	}
	h.upgraded = request.Header.Get("Upgrade") != ""
	raw, err := httputil.DumpRequest(request, true)
	return &Request{raw: raw, Text: string(raw)}, err
}

// nextMessage reads WebSocket frames up to a final one.
func nextMessage(from *bufio.Reader) (*Request, error) {
	var raw, text []byte
	for final := false; !final; {
		head, err := readMore(from, nil, 2)
		length := int(head[1] & 0x7f)
		if extra := map[int]int{126: 2, 127: 8}[length]; extra > 0 && err == nil {
			head, err = readMore(from, head, extra)
			length = 0
			for _, digit := range head[2:] {
				length = length<<8 | int(digit)
			}
		}
		if err != nil {
			return nil, err
		}
		// Only a client's frames have a mask.
		var mask [4]byte
		masked, err := readMore(from, nil, len(mask)*int(head[1]>>7)+length)
		if err != nil {
			return nil, err
		}
		for i, b := range masked[copy(mask[:], masked[:len(masked)-length]):] {
			text = append(text, b^mask[i%len(mask)])
		}
		raw, final = append(append(raw, head...), masked...), head[0]&0x80 != 0
	}
	return &Request{raw: raw, Text: string(text)}, nil
}

func (*httpProtocol) finish(*net.TCPConn) {}

func (h *httpProtocol) answers(piece []byte) bool {
	h.dropped = append(h.dropped, piece...)
	for from := bufio.NewReader(bytes.NewReader(h.dropped)); !bytes.HasPrefix(piece, []byte("HTTP/")); {
		message, err := nextMessage(from)
		if err != nil {
			return false
		}
		var down wire.Down[msgp.Raw, msgp.Raw]
		if wire.MessagePack.Decode([]byte(message.Text), &down) == nil && len(down.Answers) > 0 {
			break
		}
	}
	return true
}
