package store

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/orbit-tasks/orbit/internal/archive"
	"github.com/orbit-tasks/orbit/internal/jsonx"
)

// ErrNotEmpty means that a restore would mix two histories.
var ErrNotEmpty = errors.New("the target is not empty, and nothing was changed; restore into a new database or data directory, before any node starts on it")

// Archive is a backup that is being read.
type Archive struct {
	Contents
	chunks *archive.Reader
	tables []*shape
}

// OpenArchive reads the start of a backup, and checks that it has the tables of this version.
func OpenArchive(in io.Reader) (*Archive, error) {
	chunks, err := archive.NewReader(in)
	if err != nil {
		return nil, err
	}
	first, err := chunks.Next()
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	var listing manifest
	if jsonx.Decode(first, &listing) != nil {
		return nil, archive.ErrDamaged
	}
	a := &Archive{Cluster: listing.Cluster, TakenAt: listing.TakenAt, chunks: chunks}
	known := kept()
	for _, layout := range listing.Tables {
		if i := slices.IndexFunc(known, func(s *shape) bool { return s.layout() == layout }); i >= 0 {
			a.tables = append(a.tables, known[i])
		}
	}
	if listing.Schema != int64(len(migrations)) || len(a.tables) != len(known) || len(listing.Tables) != len(known) {
		return nil, fmt.Errorf("the backup's tables (schema version %d) are not those of this program; restore it with the orbit that made it, and then upgrade", listing.Schema)
	}
	return a, nil
}

// each reads the rest of the backup. Only a nil result says that all of it was sound.
func (a *Archive) each(ctx context.Context, progress func(Contents), use func(*batch) error) error {
	for ctx.Err() == nil {
		chunk, err := a.chunks.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		rows := a.decode(chunk)
		if rows == nil {
			return archive.ErrDamaged
		}
		if err := use(rows); err != nil {
			return err
		}
		a.add(rows.shape, rows.len())
		progress(a.Contents)
	}
	return ctx.Err()
}

// decode returns the rows of a chunk, or nil if it is malformed.
func (a *Archive) decode(chunk []byte) *batch {
	number, width := binary.Varint(chunk)
	if width <= 0 || width == len(chunk) || number < 0 || number >= int64(len(a.tables)) {
		return nil
	}
	rows := &batch{a.tables[number], make([]vector, len(a.tables[number].fields))}
	for chunk = chunk[width:]; len(chunk) > 0; {
		for i, f := range rows.shape.fields {
			if number, width = binary.Varint(chunk); width <= 0 || rows.len()*len(rows.columns)*cellBytes > 2*chunkBytes {
				return nil
			}
			column := &rows.columns[i]
			if chunk = chunk[width:]; f.kind == numberKind {
				column.numbers = append(column.numbers, number)
			} else if number < 0 || number > int64(len(chunk)) {
				return nil
			} else {
				column.bytes, chunk = append(column.bytes, chunk[:number]), chunk[number:]
			}
		}
	}
	return rows
}

// Verify reads the rest of the backup and stores nothing.
func (a *Archive) Verify(ctx context.Context, progress func(Contents)) error {
	return a.each(ctx, progress, func(*batch) error { return nil })
}

// Restore loads a backup into an empty database in one transaction, so a failure leaves it empty.
// A node that starts meanwhile waits for the schema lock.
func (s *Store) Restore(ctx context.Context, from *Archive, progress func(Contents)) error {
	if err := s.Migrate(ctx); err != nil {
		return err
	}
	syntax := s.dialect.syntax()
	tx, err := s.begin(ctx, forMaintenance, syntax.beginWrite)
	if err != nil {
		return err
	}
	// Closing the connection frees the schema lock, and rolls back what has not committed.
	tx.broken = true
	defer tx.release()
	if locked, err := tx.number(plain(syntax.lockSchema)); err != nil {
		return err
	} else if locked != 1 {
		return ErrContended
	}
	for _, table := range kept() {
		if used, err := tx.number(plain("SELECT 1 FROM " + table.name + " LIMIT 1")); err != nil {
			return err
		} else if used != 0 {
			return ErrNotEmpty
		}
	}
	if err := from.each(ctx, progress, func(rows *batch) error {
		tx.session.send(s.dialect.insert(rows, failOnConflict)...)
		return tx.session.flush(tx.ctx)
	}); err != nil {
		return fmt.Errorf("nothing was restored: %w", err)
	}
	// The usual limit of a commit is too short for one of this size.
	tx.session.send(plain("COMMIT"))
	if err := tx.session.flush(context.WithoutCancel(ctx)); err != nil {
		return fmt.Errorf("%w, so either all is restored or nothing; run the restore again, which refuses if all is there: %w", ErrCommitUnknown, err)
	}
	return nil
}
