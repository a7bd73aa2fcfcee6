package pdf

import (
	"bytes"
	"errors"
	"fmt"
	"testing"
	"time"
)

func parse(text string) (Object, error) { return (&parser{buffer: []byte(text)}).object(0) }

func TestSyntax(t *testing.T) {
	for text, want := range map[string]Object{
		`(a(b)\)\101\0618\n\` + "\r\nc)": String("a(b))A18\nc"),
		"<4 1\n4>":                       String("A@"),
		"/A#20B#2":                       Name("A B#2"),
		"[1 2 R 3 4%c\n/R -.5 +7]":       Array{Ref{1, 2}, Int(3), Int(4), Name("R"), Real("-0.50"), Int(7)},
		"<</A<</B true>>/C null/D>>":     Dict{"A": Dict{"B": Bool(true)}},
	} {
		if got, err := parse(text); err != nil || !Equal(got, want) {
			t.Errorf("%q is %#v, %v", text, got, err)
		}
	}
}

func TestDates(t *testing.T) {
	d := &Document{}
	for _, text := range []string{"D:20270105200000+08'00'", "D:20270105120000Z00'00'", "D:20270105070000-05", "202701051200"} {
		if got := d.Date(String(text)); !got.Equal(time.Date(2027, 1, 5, 12, 0, 0, 0, time.UTC)) {
			t.Errorf("%s is %v", text, got)
		}
	}
}

func withXrefStream(stream *Stream) []byte {
	return append(Append([]byte("%PDF-1.5\n1 0 obj\n"), stream), "\nendobj\nstartxref\n9\n%%EOF"...)
}

func TestHostileStructureIsBounded(t *testing.T) {
	head := Dict{"Type": Name("XRef"), "W": Array{Int(1), Int(1), Int(1)}, "Size": Int(1)}
	bomb := Deflate(head, make([]byte, maxStreamBytes+1))
	looping := &Stream{Dict: head.Clone(), Data: []byte{0, 0, 0}}
	looping.Dict["Prev"] = Int(9)
	for name, c := range map[string]struct {
		file []byte
		want error
	}{
		"inflation":   {withXrefStream(bomb), ErrLimit},
		"loop":        {withXrefStream(looping), ErrDamaged},
		"huge number": {fmt.Appendf(nil, "%%PDF-1.5\nxref\n%d 1\n0000000009 00000 n \ntrailer<<>>startxref 9 %%%%EOF", 1<<40), ErrLimit},
	} {
		if _, err := Open(bytes.NewReader(c.file), int64(len(c.file)), ""); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

// FuzzObject checks that whatever is read is written so that it reads the same.
func FuzzObject(f *testing.F) {
	f.Add(`<< /A#20 [1 0 R -2.50 (x\051\r) <fe ff> null true] /B << /C /D >> >>`)
	f.Fuzz(func(t *testing.T, text string) {
		object, err := parse(text)
		if err != nil {
			return
		}
		written := Append(nil, object)
		if again, err := parse(string(written)); err != nil || !Equal(object, again) {
			t.Fatalf("%q is written as %q: %v", text, written, err)
		}
	})
}

// FuzzXrefStream reaches the rows and the predictors, which mutating compressed bytes rarely does.
func FuzzXrefStream(f *testing.F) {
	f.Add("<< /Type /XRef /Root 2 0 R /W [1 1 1] /Index [1 2] /DecodeParms << /Predictor 12 /Columns 3 >> >>", []byte{2, 1, 9, 0, 4, 1, 248, 0})
	f.Fuzz(func(t *testing.T, head string, rows []byte) {
		object, _ := parse(head)
		dict, _ := object.(Dict)
		file := withXrefStream(Deflate(dict, rows))
		if _, err := Open(bytes.NewReader(file), int64(len(file)), ""); err != nil &&
			!errors.Is(err, ErrDamaged) && !errors.Is(err, ErrLimit) && dict["Encrypt"] == nil {
			t.Fatal(err)
		}
	})
}
