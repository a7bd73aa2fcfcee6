// Package cms makes and checks the signatures and timestamps inside PDFs: RFC 5652 and RFC 3161.
package cms

import (
	"encoding/asn1"
	"errors"
	"slices"

	"golang.org/x/crypto/cryptobyte"
	tags "golang.org/x/crypto/cryptobyte/asn1"
)

// ErrMalformed is returned for bytes that are not the structure expected.
var ErrMalformed = errors.New("it is not a readable signature")

const (
	tagInteger     = 0x02
	tagOctetString = 0x04
	tagTime        = 0x18
	tagSequence    = 0x30
	tagSet         = 0x31
	tagContext0    = 0xA0
	tagContext1    = 0xA1
	constructed    = 0x20

	maxDepth = 64
	// MaxSize bounds a signature or timestamp, far above one with a long chain and its CRLs.
	MaxSize = 4 << 20
)

// node is a BER value. Signers write indefinite lengths, which encoding/asn1 refuses. The zero
// node stands for a missing one.
type node struct {
	tag       byte
	raw, body []byte
}

// readNode reads the first value in data.
func readNode(data []byte, depth int) (node, bool) {
	if len(data) < 2 || data[0] == 0 || depth > maxDepth {
		return node{}, false
	}
	start, length := 2, int(data[1])
	if length == 0x80 {
		end := start
		for end+2 > len(data) || data[end] != 0 {
			child, ok := readNode(data[end:], depth+1)
			if !ok {
				return node{}, false
			}
			end += len(child.raw)
		}
		return node{data[0], data[:end+2], data[start:end]}, true
	}
	if length > 0x80 {
		if start += length - 0x80; start > min(6, len(data)) {
			return node{}, false
		}
		length = 0
		for _, c := range data[2:start] {
			length = length<<8 | int(c)
		}
	}
	if length < 0 || length > len(data)-start {
		return node{}, false
	}
	return node{data[0], data[:start+length], data[start : start+length]}, true
}

func (n node) children() (children []node) {
	for rest := n.body; n.tag&constructed != 0; {
		child, ok := readNode(rest, 0)
		if !ok {
			break
		}
		children, rest = append(children, child), rest[len(child.raw):]
	}
	return children
}

// at descends by position.
func (n node) at(path ...int) node {
	for _, i := range path {
		children := n.children()
		if i >= len(children) {
			return node{}
		}
		n = children[i]
	}
	return n
}

// tagged returns the first child with a tag.
func (n node) tagged(tag byte) node {
	for _, child := range n.children() {
		if child.tag == tag {
			return child
		}
	}
	return node{}
}

// octets returns a string, which may be written in parts.
func (n node) octets() []byte {
	if n.tag&constructed == 0 {
		return n.body
	}
	var joined []byte
	for _, part := range n.children() {
		joined = append(joined, part.body...)
	}
	return joined
}

// decode returns a simple value, or its zero if the node is something else.
func (n node) decode[T any]() (value T) {
	_, _ = asn1.Unmarshal(n.raw, &value)
	return value
}

func (n node) oid() string { return n.decode[asn1.ObjectIdentifier]().String() }

// wrap encodes a DER value.
func wrap(tag byte, parts ...[]byte) []byte {
	var builder cryptobyte.Builder
	builder.AddASN1(tags.Tag(tag), func(body *cryptobyte.Builder) { body.AddBytes(slices.Concat(parts...)) })
	return builder.BytesOrPanic() // Only a tag above 30 fails.
}

func sequence(parts ...[]byte) []byte { return wrap(tagSequence, parts...) }
