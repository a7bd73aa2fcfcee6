package durable

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
)

func TestAFileIsWholeOrAsItWas(t *testing.T) {
	dir, errFull := t.TempDir(), errors.New("the disk is full")
	path := filepath.Join(dir, "file")
	for _, step := range []struct {
		publish          func(string, func(io.Writer) error) error
		text, left       string
		failure, wantErr error
	}{
		{publish: Create, text: "first", left: "first"},
		{publish: Create, text: "second", left: "first", wantErr: os.ErrExist},
		{publish: Replace, text: "half", left: "first", failure: errFull, wantErr: errFull},
		{publish: Replace, text: "third", left: "third"},
	} {
		err := step.publish(path, func(file io.Writer) error {
			_, err := io.WriteString(file, step.text)
			return errors.Join(err, step.failure)
		})
		left, _ := os.ReadFile(path)
		if files, _ := os.ReadDir(dir); !errors.Is(err, step.wantErr) || string(left) != step.left || len(files) != 1 {
			t.Errorf("writing %q gave %v, and left %q in %v", step.text, err, left, files)
		}
	}
}
