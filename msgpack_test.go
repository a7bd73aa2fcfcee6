package orbit_test

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/jsonx"
	"github.com/orbit-tasks/orbit/internal/wire"
)

// fill gives a value to every field down to a depth, so that one which the generated code lacks is missed.
func fill(v reflect.Value, depth int) {
	switch v.Interface().(type) {
	case time.Time:
		v.Set(reflect.ValueOf(time.UnixMicro(1_800_000_000_123_456).UTC()))
		return
	case json.RawMessage:
		v.SetBytes([]byte(`{"n":1.10}`))
		return
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), depth)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0), depth)
	case reflect.Map:
		element := reflect.New(v.Type().Elem()).Elem()
		fill(element, depth)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(reflect.ValueOf("名"), element)
	case reflect.Struct:
		for i := 0; i < v.NumField() && depth > 0; i++ {
			fill(v.Field(i), depth-1)
		}
	case reflect.String:
		v.SetString("合\x00")
	case reflect.Bool:
		v.SetBool(true)
	default:
		v.SetInt(-7)
	}
}

func readsAlike[T any](t *testing.T, depth int) {
	t.Helper()
	sent, got := new(T), map[wire.Format]*T{wire.JSON: new(T), wire.MessagePack: new(T)}
	fill(reflect.ValueOf(sent).Elem(), depth)
	for format, into := range got {
		buffer := jsonx.NewBuffer()
		if err := format.Encode(buffer, sent); err != nil {
			t.Fatal(err)
		}
		if err := format.Decode(buffer.Bytes(), into); err != nil {
			t.Fatal(err)
		}
		for length := range buffer.Len() {
			if format.Decode(buffer.Bytes()[:length], new(T)) == nil {
				t.Fatalf("%s: the first %d of %d bytes passed as whole", format, length, buffer.Len())
			}
		}
		// What was decoded must not point into the buffer.
		clear(buffer.Bytes())
	}
	if !reflect.DeepEqual(got[wire.JSON], got[wire.MessagePack]) {
		asJSON, _ := jsonx.Encode(got[wire.MessagePack])
		t.Errorf("%T differs by format; run go generate. MessagePack gave %s", sent, asJSON)
	}
}

func TestMessagePackCarriesWhatJSONDoes(t *testing.T) {
	const all = 9
	readsAlike[orbit.BatchResults](t, all)
	readsAlike[wire.Down[orbit.Lease, orbit.Answer]](t, all)
	readsAlike[wire.Down[orbit.Delivery, orbit.Answer]](t, all)
	readsAlike[orbit.Task](t, 0)
}
