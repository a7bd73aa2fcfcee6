// Package pades seals PDFs with PAdES signatures, and verifies them.
//
// A seal is an incremental update: [Sign] returns the bytes to append to its input, after reading
// them back. It reads only the objects that it needs and hashes the rest as a stream, so memory
// does not grow with the content of the file.
//
// An error that is a [*Refusal] will recur for the same request. Any other comes from the reader,
// the key or a server, and may pass.
package pades
