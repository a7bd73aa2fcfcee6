package pdf

import (
	"strconv"
	"strings"
)

// parser reads PDF syntax from a buffer, which it extends from its source if it has one.
type parser struct {
	source *source
	start  int64 // The offset of buffer[0].
	buffer []byte
	at     int
}

const endOfInput = -1

func (s *source) parser(offset int64) *parser {
	return &parser{source: s, start: offset, buffer: s.from(offset)}
}

func (p *parser) offset() int64 { return p.start + int64(p.at) }

// discard forgets what has been read, so that a long table takes no memory.
func (p *parser) discard() { p.start, p.buffer, p.at = p.offset(), p.buffer[p.at:], 0 }

func (p *parser) peek() int {
	if p.at < len(p.buffer) || p.extend() {
		return int(p.buffer[p.at])
	}
	return endOfInput
}

func (p *parser) extend() bool {
	if p.source == nil || len(p.buffer) > maxObjectBytes {
		return false
	}
	// A block has no spare capacity, so this never writes into the cache.
	p.buffer = append(p.buffer, p.source.from(p.start+int64(len(p.buffer)))...)
	return p.at < len(p.buffer)
}

func (p *parser) next() int {
	c := p.peek()
	if c != endOfInput {
		p.at++
	}
	return c
}

func (p *parser) accept(c int) bool {
	if p.peek() != c {
		return false
	}
	p.at++
	return true
}

func isSpace(c byte) bool {
	return c == ' ' || c == '\n' || c == '\r' || c == '\t' || c == '\f' || c == 0
}

func isDigit(c int) bool { return c >= '0' && c <= '9' }

func isRegular(c byte) bool {
	switch c {
	case '(', ')', '<', '>', '[', ']', '{', '}', '/', '%':
		return false
	}
	return !isSpace(c)
}

func (p *parser) skipSpace() {
	for comment := false; ; p.at++ {
		switch c := p.peek(); {
		case c == endOfInput:
			return
		case c == '\n' || c == '\r':
			comment = false
		case c == '%':
			comment = true
		case !comment && !isSpace(byte(c)):
			return
		}
	}
}

func (p *parser) word() []byte {
	start := p.at
	for c := p.peek(); c != endOfInput && isRegular(byte(c)); c = p.peek() {
		p.at++
	}
	return p.buffer[start:p.at]
}

// keyword consumes the given letters if they come next.
func (p *parser) keyword(letters string) bool {
	p.skipSpace()
	start := p.at
	for i := range len(letters) {
		if !p.accept(int(letters[i])) {
			p.at = start
			return false
		}
	}
	return true
}

// natural reads a number without a sign.
func (p *parser) natural() (value int64, ok bool) {
	p.skipSpace()
	for c := p.peek(); isDigit(c); c = p.peek() {
		if value > 1<<56 {
			return 0, false
		}
		value, ok = value*10+int64(c-'0'), true
		p.at++
	}
	return value, ok
}

// pair reads two numbers and a keyword, as in "12 0 obj", or else nothing.
func (p *parser) pair(keyword string) (Ref, bool) {
	start := p.at
	if num, ok := p.natural(); ok && num <= 1<<31-1 {
		if gen, ok := p.natural(); ok && gen <= 65535 && p.keyword(keyword) {
			return Ref{int(num), int(gen)}, true
		}
	}
	p.at = start
	return Ref{}, false
}

func (p *parser) fail(what string) error {
	if p.source != nil && len(p.buffer) > maxObjectBytes {
		return overLimit("bytes in one object", maxObjectBytes)
	}
	return damaged(what, p.offset())
}

func (p *parser) object(depth int) (Object, error) {
	if depth > maxNesting {
		return nil, overLimit("levels of nesting", maxNesting)
	}
	p.skipSpace()
	switch {
	case p.accept('/'):
		return p.name(), nil
	case p.accept('('):
		return p.literalString()
	case p.accept('['):
		return p.array(depth)
	case p.accept('<'):
		if p.accept('<') {
			return p.dict(depth)
		}
		return p.hexString()
	}
	if ref, ok := p.pair("R"); ok {
		return ref, nil
	}
	word := string(p.word())
	switch word {
	case "null":
		return nil, nil
	case "true", "false":
		return Bool(word == "true"), nil
	}
	if word == "" || strings.Trim(word, "+-.0123456789eE") != "" {
		return nil, p.fail("unreadable value")
	}
	if value, err := strconv.ParseInt(word, 10, 64); err == nil {
		return Int(value), nil
	}
	return Real(word), nil
}

func (p *parser) name() Name {
	word := p.word()
	name := make([]byte, 0, 32)
	for i := 0; i < len(word); i++ {
		c := word[i]
		if c == '#' && i+2 < len(word) && hexDigit(int(word[i+1])) >= 0 && hexDigit(int(word[i+2])) >= 0 {
			c = byte(hexDigit(int(word[i+1]))<<4 | hexDigit(int(word[i+2])))
			i += 2
		}
		name = append(name, c)
	}
	return Name(name)
}

func hexDigit(c int) int {
	switch {
	case isDigit(c):
		return c - '0'
	case c|0x20 >= 'a' && c|0x20 <= 'f':
		return c | 0x20 - 'a' + 10
	}
	return -1
}

func (p *parser) array(depth int) (Object, error) {
	array := Array{}
	for !p.keyword("]") {
		item, err := p.object(depth + 1)
		if err != nil {
			return nil, err
		}
		array = append(array, item)
	}
	return array, nil
}

func (p *parser) dict(depth int) (Object, error) {
	dict := Dict{}
	for !p.keyword(">>") {
		if !p.accept('/') {
			return nil, p.fail("unreadable dictionary")
		}
		key := p.name()
		if p.keyword(">>") { // Viewers ignore a last key with no value.
			break
		}
		value, err := p.object(depth + 1)
		if err != nil {
			return nil, err
		}
		if value != nil {
			dict[key] = value
		}
	}
	return dict, nil
}

func (p *parser) hexString() (Object, error) {
	var text []byte
	for high := true; ; {
		c := p.next()
		switch digit := hexDigit(c); {
		case digit >= 0 && high:
			text, high = append(text, byte(digit<<4)), false
		case digit >= 0:
			text[len(text)-1] |= byte(digit)
			high = true
		case c == '>':
			return String(text), nil
		case c == endOfInput || !isSpace(byte(c)):
			return nil, p.fail("unreadable hexadecimal string")
		}
	}
}

func (p *parser) literalString() (Object, error) {
	var text []byte
	for open := 1; ; {
		c := p.next()
		switch c {
		case endOfInput:
			return nil, p.fail("unfinished string")
		case '(':
			open++
		case ')':
			if open--; open == 0 {
				return String(text), nil
			}
		case '\\':
			text = p.escape(text)
			continue
		}
		text = append(text, byte(c))
	}
}

func (p *parser) escape(text []byte) []byte {
	c := p.next()
	if i := strings.IndexByte("nrtbf", byte(c)); i >= 0 {
		return append(text, "\n\r\t\b\f"[i])
	}
	switch {
	case c == '\r':
		p.accept('\n')
		return text
	case c == '\n':
		return text
	case c >= '0' && c <= '7':
		c -= '0'
		for i := 0; i < 2 && p.peek() >= '0' && p.peek() <= '7'; i++ {
			c = c<<3 | (p.next() - '0')
		}
	}
	return append(text, byte(c))
}

// indirect reads "12 0 obj" and the object after it. It stops where a stream's data begins.
func (p *parser) indirect() (Ref, Object, error) {
	ref, ok := p.pair("obj")
	if !ok {
		return ref, nil, p.fail("no object")
	}
	if p.keyword("endobj") {
		return ref, nil, nil
	}
	object, err := p.object(0)
	if dict, ok := object.(Dict); ok && p.keyword("stream") {
		for p.peek() == ' ' {
			p.at++
		}
		p.accept('\r')
		p.accept('\n')
		object = &Stream{Dict: dict, ref: ref, offset: p.offset()}
	}
	return ref, object, err
}
