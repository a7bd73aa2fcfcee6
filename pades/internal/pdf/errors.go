package pdf

import (
	"errors"
	"fmt"
)

// What can be wrong with a file. Any other error comes from its reader.
var (
	ErrNotPDF      = errors.New("not a PDF")
	ErrTruncated   = errors.New("the file is cut short")
	ErrDamaged     = errors.New("the file is damaged")
	ErrLimit       = errors.New("the file is too complex")
	ErrPassword    = errors.New("the password does not open the file")
	ErrCertificate = errors.New("the file is encrypted for certain certificates")
	ErrEncryption  = errors.New("the file's encryption is not supported")
)

// Limits that keep time and memory in proportion to the job.
const (
	maxNesting     = 200
	maxObjects     = 1<<23 - 1 // The limit of ISO 32000-1, annex C.
	maxSections    = 100_000
	maxObjectBytes = 16 << 20
	maxStreamBytes = 128 << 20
	// maxInflated bounds what all object streams and cross-reference streams of a file expand to,
	// beyond the size of the file.
	maxInflated = 256 << 20
)

func damaged(what string, offset int64) error {
	return fmt.Errorf("%w: %s at byte %d", ErrDamaged, what, offset)
}

func overLimit(what string, limit int) error {
	return fmt.Errorf("%w: it has more than %d %s", ErrLimit, limit, what)
}
