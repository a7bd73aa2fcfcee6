package pades

import (
	"cmp"
	"crypto"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/orbit-tasks/orbit/pades/internal/pdf"
)

// file is an open PDF: the caller's input, and whatever has been appended to it since.
type file struct {
	*pdf.Document
	content    pdf.Appended
	password   string
	digests    *digester
	fields     []pdf.Field
	signatures []*signature
	repaired   bool
}

func newFile(in io.ReaderAt, size int64, password string) *file {
	f := &file{content: pdf.Appended{File: in, Size: size}, password: password}
	f.digests = &digester{reader: &f.content, running: map[crypto.Hash]*runningHash{}}
	return f
}

// extend appends an increment, and reads the result afresh.
func (f *file) extend(increment []byte) (err error) {
	f.content.Tail = slices.Concat(f.content.Tail, increment)
	if f.Document, err = pdf.Open(f.content, f.length(), f.password); err != nil {
		return err
	}
	f.fields = f.Fields()
	f.signatures = f.findSignatures()
	return f.Err()
}

func (f *file) length() int64 { return f.content.Size + int64(len(f.content.Tail)) }

func (f *file) root() pdf.Ref {
	ref, _ := f.Trailer()["Root"].(pdf.Ref)
	return ref
}

// withFile runs a job on a file. If the file proves damaged and is unsigned, it runs the job again
// on the file with a repair appended.
func withFile[T any](in io.ReaderAt, size int64, password string, job func(*file) (T, error)) (result T, err error) {
	f := newFile(in, size, password)
	err = f.extend(nil)
	run := func() {
		if err == nil {
			result, err = job(f)
			// What could not be read looked absent, so any other outcome may rest on that.
			if f.Document != nil {
				err = cmp.Or(f.Err(), err)
			}
		}
	}
	if err == nil && len(f.signatures) == 0 {
		err = f.CheckOffsets()
	}
	if run(); errors.Is(err, pdf.ErrDamaged) {
		f, err = repair(in, size, password, err)
		run()
	}
	if err != nil {
		var none T
		return none, explain(err, password)
	}
	return result, nil
}

func repair(in io.ReaderAt, size int64, password string, damage error) (*file, error) {
	salvage, err := pdf.Rebuild(in, size, password)
	if err != nil {
		return nil, err
	}
	if salvage.Signed {
		return nil, fmt.Errorf("%w, and it is signed, so it cannot be repaired", damage)
	}
	increment, err := salvage.Repair()
	if err != nil {
		return nil, err
	}
	f := newFile(in, size, password)
	f.repaired = true
	return f, f.extend(increment)
}
