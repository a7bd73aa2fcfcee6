package store

import (
	"database/sql"
	"database/sql/driver"
)

// What the dialects on database/sql share.

func scanRows(rows *sql.Rows, dest []any, each func() error) error {
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		if err := rows.Scan(dest...); err != nil {
			return err
		}
		if err := each(); err != nil {
			return err
		}
	}
	return rows.Err()
}

func releaseConn(conn *sql.Conn, reusable bool) {
	if !reusable {
		_ = conn.Raw(func(any) error { return driver.ErrBadConn })
	}
	_ = conn.Close()
}
