package store

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/orbit-tasks/orbit/internal/archive"
	"github.com/orbit-tasks/orbit/internal/jsonx"
)

// The first chunk of a backup is its manifest. Each other chunk is a table's number in the manifest
// and then rows, cell by cell: a number as a varint, and anything else as a varint length and bytes.

// chunkBytes is where a chunk ends, with cellBytes counted for each cell besides its value.
const chunkBytes, cellBytes = 1 << 20, 20

type manifest struct {
	Schema  int64     `json:"schema"`
	Cluster string    `json:"cluster"`
	TakenAt time.Time `json:"taken_at"`
	// Tables holds the layout of each.
	Tables []string `json:"tables"`
}

// Contents describes a backup, or as much of it as has been handled.
type Contents struct {
	Cluster string    `json:"cluster"`
	TakenAt time.Time `json:"taken_at"`
	Tasks   int64     `json:"tasks"`
	Rows    int64     `json:"rows"`
}

func (c *Contents) add(s *shape, rows int) {
	if c.Rows += int64(rows); s == &taskKeys.shape {
		c.Tasks += int64(rows)
	}
}

// kept is the tables that a backup holds: all but those that describe the database and its running nodes.
func kept() []*shape {
	return slices.DeleteFunc(slices.Clone(shapes), func(s *shape) bool { return s == &versions.shape || s == &presences.shape })
}

func (s *shape) layout() string { return s.name + "(" + strings.Join(fieldNames(s.fields), ", ") + ")" }

// ErrEmpty means that no node has ever run on a database.
var ErrEmpty = errors.New("no Orbit node has run on this database; check --db and --data")

// clusterID says why a database is not one of this version's clusters, or returns its id.
func (tx *Tx) clusterID() (string, error) {
	version, err := tx.schemaVersion()
	switch {
	case err != nil:
		return "", err
	case version == 0:
		return "", ErrEmpty
	case version != int64(len(migrations)):
		return "", fmt.Errorf("the database has schema version %d, and this program %d; use the orbit that the nodes run", version, len(migrations))
	}
	id, err := facts.first(tx, walk{where: []condition{equal("name", "id")}})
	if id == nil && err == nil {
		return "", ErrEmpty
	} else if err != nil {
		return "", err
	}
	return id.Value, nil
}

// CheckInUse says why the database is not that of a cluster of this version. It changes nothing.
func (s *Store) CheckInUse(ctx context.Context) error {
	_, err := s.glance(ctx, (*Tx).clusterID)
	return err
}

// Backup writes all rows as they are at one moment. It takes no lock, so nodes carry on.
func (s *Store) Backup(ctx context.Context, out io.Writer, progress func(Contents)) (contents Contents, err error) {
	tx, err := s.begin(ctx, forMaintenance, s.dialect.syntax().beginSnapshot)
	if err != nil {
		return contents, err
	}
	defer tx.Rollback()
	if contents.Cluster, err = tx.clusterID(); err != nil {
		return contents, err
	}
	now, err := tx.Now()
	if err != nil {
		return contents, err
	}
	contents.TakenAt = time.UnixMicro(now).UTC()
	listing := manifest{Schema: int64(len(migrations)), Cluster: contents.Cluster, TakenAt: contents.TakenAt}
	for _, table := range kept() {
		listing.Tables = append(listing.Tables, table.layout())
	}
	first, err := jsonx.Encode(listing)
	if err != nil {
		return contents, err
	}
	w, err := archive.NewWriter(out)
	if err == nil {
		err = w.Add(first)
	}
	for number, table := range kept() {
		if err != nil {
			return contents, err
		}
		err = tx.dump(table, number, func(chunk []byte, rows int) error {
			contents.add(table, rows)
			progress(contents)
			return errors.Join(ctx.Err(), w.Add(chunk))
		})
	}
	if err != nil {
		return contents, err
	}
	return contents, w.Finish()
}

// dump streams a table in chunks. They are in the order of its key, in which they also load fastest.
func (tx *Tx) dump(s *shape, number int, yield func(chunk []byte, rows int) error) error {
	cells, dest := make([]cell, len(s.fields)), make([]any, len(s.fields))
	for i, f := range s.fields {
		if dest[i] = &cells[i].bytes; f.kind == numberKind {
			dest[i] = &cells[i].number
		}
	}
	chunk, rows := binary.AppendVarint(nil, int64(number)), 0
	start := len(chunk)
	all := "SELECT " + strings.Join(fieldNames(s.fields), ", ") + " FROM " + s.name + " ORDER BY " + strings.Join(s.primary.columns, ", ")
	err := tx.query(plain(all), dest, func() error {
		for i, f := range s.fields {
			if f.kind == numberKind {
				chunk = binary.AppendVarint(chunk, cells[i].number)
			} else {
				chunk = append(binary.AppendVarint(chunk, int64(len(cells[i].bytes))), cells[i].bytes...)
			}
		}
		if rows++; len(chunk)+rows*len(cells)*cellBytes < chunkBytes {
			return nil
		}
		err := yield(chunk, rows)
		chunk, rows = chunk[:start], 0
		return err
	})
	if err != nil || rows == 0 {
		return err
	}
	return yield(chunk, rows)
}
