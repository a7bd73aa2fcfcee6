package wire

import (
	"net/http"

	"github.com/tinylib/msgp/msgp"

	"github.com/orbit-tasks/orbit/internal/jsonx"
)

// Format is the media type of a message or a reply. Any but MessagePack is read and written as JSON.
type Format string

// The SDK asks for MessagePack for what a node sends in bulk, and reads JSON too.
const (
	JSON        Format = "application/json"
	MessagePack Format = "application/vnd.orbit.sdk+msgpack"
)

// Accepted returns the format that a request asks for.
func Accepted(r *http.Request) Format {
	if r.Header.Get("Accept") == string(MessagePack) {
		return MessagePack
	}
	return JSON
}

// Encode appends a value to a buffer.
func (f Format) Encode(buffer *jsonx.Buffer, value any) error {
	if f != MessagePack {
		return buffer.Encode(value)
	}
	data, err := value.(msgp.Marshaler).MarshalMsg(buffer.AvailableBuffer())
	buffer.Write(data)
	return err
}

// Decode reads data into a value, and ignores fields that it does not know.
func (f Format) Decode(data []byte, value any) error {
	if packed, ok := value.(msgp.Unmarshaler); ok && f == MessagePack {
		_, err := packed.UnmarshalMsg(data)
		return err
	}
	return jsonx.Decode(data, value)
}
