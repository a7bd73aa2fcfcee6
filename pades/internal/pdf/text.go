package pdf

import (
	"bytes"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

var utf16 = unicode.UTF16(unicode.BigEndian, unicode.UseBOM)

// docEncoding is where PDFDocEncoding departs from Latin-1, from 0x80.
var docEncoding = []rune("•†‡…—–ƒ⁄‹›−‰„“”‘’‚™ﬁﬂŁŒŠŸŽıłœšž\uFFFD€")

// Text resolves a string that is meant for people.
func (d *Document) Text(object Object) string {
	data := d.String(object)
	if bytes.HasPrefix(data, []byte("\xFE\xFF")) || bytes.HasPrefix(data, []byte("\xFF\xFE")) {
		text, _ := utf16.NewDecoder().Bytes(data) // It replaces what is invalid.
		return string(text)
	}
	if utf8.Valid(data) {
		return strings.TrimPrefix(string(data), "\uFEFF")
	}
	text := make([]rune, len(data))
	for i, c := range data {
		if text[i] = rune(c); c >= 0x80 && c <= 0xA0 {
			text[i] = docEncoding[c-0x80]
		}
	}
	return string(text)
}

// Text encodes a string that is meant for people.
func Text(text string) String {
	if strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		text, _ = utf16.NewEncoder().String(strings.ToValidUTF8(text, "\uFFFD")) // Valid text always encodes.
	}
	return String(text)
}

// Date encodes a time.
func Date(t time.Time) String { return String(t.UTC().Format("D:20060102150405+00'00'")) }

// Date resolves a time. It is zero if unreadable.
func (d *Document) Date(object Object) time.Time {
	text := strings.ReplaceAll(strings.TrimPrefix(d.Text(object), "D:"), "'", "")
	text, _, _ = strings.Cut(text, "Z")
	for _, layout := range []string{"20060102150405-0700", "20060102150405-07", "20060102150405", "200601021504", "20060102"} {
		if t, err := time.Parse(layout, text); err == nil {
			return t.UTC()
		}
	}
	return time.Time{}
}
