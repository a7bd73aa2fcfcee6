// Package jsonx holds Orbit's JSON settings: strict on input, and users' values kept as spelled.
package jsonx

import (
	"bytes"
	jsonv1 "encoding/json"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"io"
)

var (
	output = json.JoinOptions(jsontext.PreserveRawStrings(true), json.Deterministic(true))
	strict = json.RejectUnknownMembers(true)
	// Users' own types follow encoding/json, except that text is never altered.
	user = json.JoinOptions(jsonv1.DefaultOptionsV1(), jsontext.EscapeForHTML(false), jsontext.EscapeForJS(false),
		jsontext.AllowInvalidUTF8(false), jsontext.AllowDuplicateNames(false), jsonv1.ReportErrorsWithLegacySemantics(false))
)

// Encode writes one of Orbit's own types.
func Encode(v any) ([]byte, error) {
	data, err := json.Marshal(v, output)
	return data, explain(err)
}

// Write is Encode to a writer.
func Write(w io.Writer, v any) error { return explain(json.MarshalWrite(w, v, output)) }

// Decode reads one of Orbit's own types and ignores fields that it does not know.
func Decode(data []byte, v any) error { return explain(json.Unmarshal(data, v)) }

// DecodeStrict is Decode, but an unknown field is an error.
func DecodeStrict(data []byte, v any) error { return explain(json.Unmarshal(data, v, strict)) }

// EncodeUser writes a user's value by the conventions of encoding/json.
func EncodeUser(v any) ([]byte, error) {
	data, err := json.Marshal(v, user)
	return data, explain(err)
}

// DecodeUser reads into a user's value by the conventions of encoding/json. No data reads as null.
func DecodeUser(data []byte, v any) error { return explain(json.Unmarshal(OrNull(data), v, user)) }

// Check says why data is not one well-formed JSON value.
func Check(data []byte) error { return Decode(data, new(jsontext.Value)) }

// OrNull returns null in place of no data.
func OrNull(data []byte) []byte {
	if len(data) == 0 {
		return []byte("null")
	}
	return data
}

// IsNull reports whether data is the JSON null.
func IsNull(data []byte) bool { return string(data) == "null" }

// Compact returns a well-formed value with no white space, and all else as it is spelled. No data stays none.
func Compact(data []byte) []byte {
	if len(data) == 0 {
		return data
	}
	compact, _ := jsontext.AppendFormat(nil, data, jsontext.PreserveRawStrings(true), jsontext.AllowDuplicateNames(true)) // On an error it is a plain copy.
	return compact
}

// Canonical returns data with sorted keys, no white space and one spelling for each string.
// Numbers keep their spelling: RFC 8785 would round 9007199254740993.
func Canonical(data []byte) ([]byte, error) {
	value := jsontext.Value(bytes.Clone(OrNull(data)))
	err := value.Canonicalize(jsontext.CanonicalizeRawInts(false), jsontext.CanonicalizeRawFloats(false))
	return value, explain(err)
}

// Same reports whether two well-formed values have one canonical form.
func Same(a, b []byte) bool {
	if bytes.Equal(a, b) {
		return true
	}
	left, errLeft := Canonical(a)
	right, errRight := Canonical(b)
	return errLeft == nil && errRight == nil && bytes.Equal(left, right)
}

// Deeper reports whether a well-formed value nests more than limit arrays and objects.
func Deeper(data []byte, limit int) bool {
	if bytes.Count(data, []byte("["))+bytes.Count(data, []byte("{")) <= limit {
		return false
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data))
	for decoder.StackDepth() <= limit {
		if _, err := decoder.ReadToken(); err != nil {
			return false
		}
	}
	return true
}

// TrimBOM removes the byte-order mark that some editors put before UTF-8.
func TrimBOM(data []byte) []byte { return bytes.TrimPrefix(data, []byte("\uFEFF")) }

// DecodeOutline is DecodeStrict, except that faults inside raw values are left for whoever decodes those.
func DecodeOutline(data []byte, v any) error {
	return explain(json.Unmarshal(data, v, strict, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)))
}
