package store

import (
	"os"
	"path/filepath"
)

// Location is where a cluster's rows are: at a URL or, if that is empty, in SQLite in a directory.
type Location struct{ URL, Dir string }

// File is the path of the SQLite file.
func (l Location) File() string { return filepath.Join(l.Dir, "orbit.db") }

// Open prepares the store, and makes the SQLite file if there is none.
func (l Location) Open() (*Store, error) {
	if l.URL != "" {
		return Open(l.URL)
	}
	if err := os.MkdirAll(l.Dir, 0o700); err != nil {
		return nil, err
	}
	return OpenFile(l.File())
}
