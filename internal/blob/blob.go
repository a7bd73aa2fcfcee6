// Package blob keeps objects in a shared directory or an S3 bucket. An object is written once and
// never changed, so a store needs neither locks nor conditional writes.
package blob

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"strings"
)

// Store is a set of objects. A name is a relative path with forward slashes.
type Store interface {
	// Put returns once the object is durable. Readers see all of it or none of it.
	// A name is used again only for the same bytes.
	Put(ctx context.Context, name string, content *io.SectionReader) error
	// Open reads an object. The error for a missing one matches fs.ErrNotExist.
	Open(ctx context.Context, name string) (io.ReadCloser, error)
	// List yields the names under a folder, at any depth. The names of one folder come together.
	List(ctx context.Context, folder string) iter.Seq2[string, error]
	// Move renames an object.
	Move(ctx context.Context, from, to string) error
	// Delete removes an object, if it is there.
	Delete(ctx context.Context, name string) error
	// String says where the store is, without secrets.
	fmt.Stringer
}

// Open returns the store at a location: a directory, or an s3:// URL. It changes nothing there.
func Open(location string) (Store, error) {
	scheme, _, isURL := strings.Cut(location, "://")
	switch {
	case isURL && scheme == "s3":
		return openBucket(location)
	case isURL || location == "":
		return nil, fmt.Errorf("the store must be a directory, or look like %s", exampleBucket)
	}
	return &directory{root: location, disk: realDisk{}}, nil
}

func checkNames(names ...string) error {
	for _, name := range names {
		if !fs.ValidPath(name) || strings.Contains(name, `\`) {
			return fmt.Errorf("%q is not the name of an object", name)
		}
	}
	return nil
}
