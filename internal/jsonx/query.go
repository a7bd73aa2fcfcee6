package jsonx

import (
	"fmt"
	"net/url"
	"reflect"
	"strings"
)

// A query string is declared as a struct with JSON tags, so that one type serves the SDK, the
// server and the OpenAPI file. Fields are written as strings or lists of strings.

// EncodeQuery writes such a struct as a query string.
func EncodeQuery(v any) (string, error) {
	data, err := Encode(v)
	if err != nil {
		return "", err
	}
	var fields map[string]any
	if err := Decode(data, &fields); err != nil {
		return "", err
	}
	values := url.Values{}
	for name, field := range fields {
		list, ok := field.([]any)
		if !ok {
			list = []any{field}
		}
		for _, value := range list {
			values.Add(name, fmt.Sprint(value))
		}
	}
	return values.Encode(), nil
}

// DecodeQuery reads a query string into a pointer to such a struct. An empty value counts as absent.
func DecodeQuery(query string, v any) error {
	values, err := url.ParseQuery(query)
	if err != nil {
		return err
	}
	declared := Fields(reflect.TypeOf(v).Elem())
	fields := map[string]any{}
	for name, list := range values {
		field, known := declared[name]
		switch {
		case !known:
			return fmt.Errorf("unknown parameter %.200q", name)
		case len(list) == 1 && list[0] == "":
		case field.Type.Kind() == reflect.Slice:
			fields[name] = list
		case len(list) > 1:
			return fmt.Errorf("%s is given more than once", name)
		default:
			fields[name] = list[0]
		}
	}
	data, err := Encode(fields)
	if err != nil {
		return err
	}
	return Decode(data, v)
}

// Fields returns a struct's fields by their JSON names.
func Fields(t reflect.Type) map[string]reflect.StructField {
	fields := map[string]reflect.StructField{}
	for _, field := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			fields[name] = field
		}
	}
	return fields
}
