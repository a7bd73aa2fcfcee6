package main

import (
	"crypto/sha256"
	"database/sql"
	"encoding/base64"
	"encoding/binary"
	"fmt"

	_ "modernc.org/sqlite" // The counts that do not fit in memory.

	"github.com/orbit-tasks/orbit/internal/jsonx"
)

type lineDigest [sha256.Size]byte

// digestLine ignores white space and the order of keys.
func digestLine(text []byte) (lineDigest, error) {
	canonical, err := jsonx.Canonical(text)
	return sha256.Sum256(canonical), err
}

// lineKeys gives each line of a file an idempotency key, made of its content and of how many equal
// lines came before it. A line so keeps its key when others are corrected, added, removed or moved.
// Stored tasks hold these keys: a change in how they are made would submit old files again.
type lineKeys struct {
	batch string
	seen  lineCounts
}

func (k *lineKeys) next(digest lineDigest) (string, error) {
	// Two lines that share these 64 bits share a count, and still get different keys.
	count, err := k.seen.add(int64(binary.BigEndian.Uint64(digest[:])))
	if err != nil {
		return "", fmt.Errorf("counting lines in a temporary file: %w", err)
	}
	key := sha256.Sum256(append(binary.BigEndian.AppendUint64(digest[:], uint64(count)), k.batch...))
	return "line-" + base64.RawURLEncoding.EncodeToString(key[:18]), nil
}

// countsInMemory is how many different lines are counted in memory, in about 20 MB.
const countsInMemory = 1 << 19

// lineCounts counts equal lines. Past countsInMemory it goes on in a temporary SQLite database.
type lineCounts struct {
	memory map[int64]int64
	disk   *sql.DB
	upsert *sql.Stmt
}

// add counts a line, and returns how often it has now been seen.
func (c *lineCounts) add(line int64) (count int64, err error) {
	if c.memory == nil {
		c.memory = map[int64]int64{}
	}
	if c.memory[line] > 0 || len(c.memory) < countsInMemory {
		c.memory[line]++
		return c.memory[line], nil
	}
	if c.upsert == nil {
		if err := c.openDisk(); err != nil {
			return 0, err
		}
	}
	err = c.upsert.QueryRow(line).Scan(&count)
	return count, err
}

func (c *lineCounts) openDisk() (err error) {
	// A database with no name belongs to its one connection, and SQLite removes it even after a crash.
	if c.disk, err = sql.Open("sqlite", ""); err != nil {
		return err
	}
	c.disk.SetMaxOpenConns(1)
	_, err = c.disk.Exec(`PRAGMA journal_mode = OFF; PRAGMA cache_size = -16000;
		CREATE TABLE seen (line INTEGER PRIMARY KEY, count INTEGER); BEGIN`)
	if err == nil {
		c.upsert, err = c.disk.Prepare(`INSERT INTO seen VALUES (?, 1) ON CONFLICT DO UPDATE SET count = count + 1 RETURNING count`)
	}
	return err
}

func (c *lineCounts) close() {
	if c.disk != nil {
		_ = c.disk.Close()
	}
}
