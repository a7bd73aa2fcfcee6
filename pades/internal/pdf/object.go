// Package pdf reads a PDF lazily and appends incremental updates to it.
package pdf

import (
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strconv"
)

// Object is a PDF value. The null object is nil.
type Object interface{ appendTo(out []byte) []byte }

type (
	// Bool is a boolean.
	Bool bool
	// Int is an integer.
	Int int64
	// Real is a real number. It keeps its spelling, so that a rewritten object equals its original.
	Real string
	// Name is a name, without the slash.
	Name string
	// String is a string of bytes, decrypted.
	String string
	// Array is an array.
	Array []Object
	// Dict is a dictionary. Those that a Document returns are shared: change a Clone.
	Dict map[Name]Object
	// Ref refers to an indirect object. The zero Ref refers to none.
	Ref struct{ Num, Gen int }
)

// Stream is a dictionary with data. A new stream holds its encoded Data; one that was read only
// knows where its data lies.
type Stream struct {
	Dict Dict
	Data []byte

	ref    Ref
	offset int64
}

// Slot is room in an update for a value that is known only once the update is encoded.
type Slot struct {
	Width int
	// Offset is where in the increment the room was left.
	Offset int
}

func (s *Slot) appendTo(out []byte) []byte {
	s.Offset = len(out)
	return append(out, slices.Repeat([]byte{' '}, s.Width)...)
}

// Number makes a number with the precision that page coordinates need.
func Number(value float64) Real { return Real(strconv.FormatFloat(value, 'f', 4, 64)) }

// Numbers makes an array of numbers.
func Numbers(values ...float64) Array {
	array := make(Array, len(values))
	for i, value := range values {
		array[i] = Number(value)
	}
	return array
}

// Clone returns a shallow copy that is never nil.
func (d Dict) Clone() Dict {
	clone := make(Dict, len(d)+2)
	maps.Copy(clone, d)
	return clone
}

// Equal compares two objects without following references. Streams are equal only to themselves.
func Equal(a, b Object) bool {
	switch a := a.(type) {
	case Array:
		b, ok := b.(Array)
		return ok && slices.EqualFunc(a, b, Equal)
	case Dict:
		b, ok := b.(Dict)
		return ok && maps.EqualFunc(a, b, Equal)
	case Int, Real:
		x, _ := toFloat(a)
		y, ok := toFloat(b)
		return ok && x == y
	}
	return a == b
}

func toFloat(object Object) (float64, bool) {
	switch number := object.(type) {
	case Int:
		return float64(number), true
	case Real:
		value, err := strconv.ParseFloat(string(number), 64)
		if err != nil {
			return 0, true // Viewers read a malformed number as zero.
		}
		return value, true
	}
	return 0, false
}

// Append writes an object in PDF syntax.
func Append(out []byte, object Object) []byte {
	if object == nil {
		return append(out, "null"...)
	}
	return object.appendTo(out)
}

func (b Bool) appendTo(out []byte) []byte { return strconv.AppendBool(out, bool(b)) }
func (i Int) appendTo(out []byte) []byte  { return strconv.AppendInt(out, int64(i), 10) }
func (r Real) appendTo(out []byte) []byte { return append(out, r...) }
func (r Ref) appendTo(out []byte) []byte  { return fmt.Appendf(out, "%d %d R", r.Num, r.Gen) }

func (n Name) appendTo(out []byte) []byte {
	out = append(out, '/')
	for _, c := range []byte(n) {
		if c == '#' || c < '!' || c > '~' || !isRegular(c) {
			out = fmt.Appendf(out, "#%02X", c)
		} else {
			out = append(out, c)
		}
	}
	return out
}

func (s String) appendTo(out []byte) []byte {
	if slices.ContainsFunc([]byte(s), func(c byte) bool { return c < ' ' || c > '~' || c == '(' || c == ')' || c == '\\' }) {
		return append(hex.AppendEncode(append(out, '<'), []byte(s)), '>')
	}
	return append(append(append(out, '('), s...), ')')
}

func (a Array) appendTo(out []byte) []byte {
	out = append(out, '[')
	for i, item := range a {
		if i > 0 {
			out = append(out, ' ')
		}
		out = Append(out, item)
	}
	return append(out, ']')
}

func (d Dict) appendTo(out []byte) []byte {
	out = append(out, "<<"...)
	for _, key := range slices.Sorted(maps.Keys(d)) {
		out = Append(append(key.appendTo(append(out, ' ')), ' '), d[key])
	}
	return append(out, " >>"...)
}

func (s *Stream) appendTo(out []byte) []byte {
	dict := s.Dict.Clone()
	dict["Length"] = Int(len(s.Data))
	out = append(dict.appendTo(out), "\nstream\n"...)
	return append(append(out, s.Data...), "\nendstream"...)
}
