package main

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"testing"
	"testing/fstest"
)

func TestWindowsArchiveHoldsTheFiles(t *testing.T) {
	data, err := zipped(fstest.MapFS{"orbit_v1/orbit.exe": {Data: []byte("MZ")}})
	if err != nil {
		t.Fatal(err)
	}
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	if content, err := fs.ReadFile(archive, "orbit_v1/orbit.exe"); string(content) != "MZ" || err != nil {
		t.Errorf("the program is %q, %v", content, err)
	}
}
