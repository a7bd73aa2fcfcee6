package jsonx

import (
	"cmp"
	"encoding"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strconv"
	"strings"
	"time"
)

// explain rewords a JSON error for a caller who knows the fields but not the Go types behind them.
func explain(err error) error {
	if err == nil {
		return nil
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		cause := syntax.Err
		switch {
		case errors.Is(cause, jsontext.ErrDuplicateName):
			return fmt.Errorf("duplicate key %q", fieldName(syntax.JSONPointer))
		case errors.Is(cause, io.ErrUnexpectedEOF):
			cause = errors.New("it ends too early")
		}
		return placed(syntax.JSONPointer, fmt.Errorf("malformed JSON at byte %d: %w", syntax.ByteOffset, cause))
	}
	semantic, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return err
	}
	if errors.Is(semantic.Err, json.ErrUnknownName) {
		return fmt.Errorf("unknown field %q", fieldName(semantic.JSONPointer))
	}
	if semantic.Err == nil || isDuration(semantic.GoType) && semantic.JSONKind != '"' || semantic.GoType == reflect.TypeFor[time.Time]() || errors.Is(semantic.Err, strconv.ErrSyntax) {
		if want := expected(semantic.GoType); want != "" && semantic.JSONKind != 0 {
			return placed(semantic.JSONPointer, errors.New("must be "+want))
		}
	}
	if semantic.Err == nil {
		return err
	}
	return placed(semantic.JSONPointer, semantic.Err)
}

func placed(pointer jsontext.Pointer, err error) error {
	if pointer == "" {
		return err
	}
	return fmt.Errorf("%s: %w", fieldName(pointer), err)
}

// fieldName turns /tasks/3/type into tasks[3].type.
func fieldName(pointer jsontext.Pointer) string {
	var name strings.Builder
	for token := range pointer.Tokens() {
		if _, err := strconv.Atoi(token); err == nil {
			name.WriteString("[" + token + "]")
		} else {
			name.WriteString("." + token)
		}
	}
	return fmt.Sprintf("%.200s", strings.TrimPrefix(name.String(), "."))
}

func expected(t reflect.Type) string {
	switch {
	case t == nil:
		return ""
	case t == reflect.TypeFor[time.Time]():
		return `an RFC 3339 time, like "2030-01-31T09:00:00Z"`
	case isDuration(t):
		return `a string, like "30s"`
	case t.Kind() == reflect.String, reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return "a string"
	}
	kind := map[reflect.Kind]string{
		reflect.Bool: "true or false", reflect.Int: "a whole number", reflect.Int64: "a whole number",
		reflect.Float64: "a number", reflect.Slice: "an array", reflect.Map: "an object", reflect.Struct: "an object",
	}[t.Kind()]
	if example := compoundExample(t); example != "" {
		return kind + ", like " + example
	}
	return kind
}

// compoundExample returns JSON that fits an array or an object of type t, or "" if it knows none.
func compoundExample(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Struct:
		return structExample(t)
	case reflect.Slice:
		if element := cmp.Or(scalarExample(t.Elem()), structExample(t.Elem())); element != "" {
			return "[" + element + "]"
		}
	case reflect.Map:
		if value := scalarExample(t.Elem()); value != "" && t.Key().Kind() == reflect.String {
			return `{"name": ` + value + "}"
		}
	}
	return ""
}

// structExample shows the first two fields that hold a single value.
func structExample(t reflect.Type) string {
	if t.Kind() != reflect.Struct {
		return ""
	}
	var members []string
	for _, field := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if value := scalarExample(field.Type); name != "" && name != "-" && value != "" {
			members = append(members, strconv.Quote(name)+": "+value)
		}
	}
	if len(members) == 0 {
		return ""
	}
	return "{" + strings.Join(members[:min(len(members), 2)], ", ") + "}"
}

func scalarExample(t reflect.Type) string {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if isDuration(t) {
		return `"30s"`
	}
	return map[reflect.Kind]string{reflect.Bool: "true", reflect.Int: "5", reflect.Int64: "5", reflect.String: `"..."`}[t.Kind()]
}

func isDuration(t reflect.Type) bool { return t != nil && t.Name() == "Duration" }
