package store

import "context"

// statement is SQL with ? placeholders. Its arguments are int64, []byte, or slices of them.
type statement struct {
	sql  string
	args []any
}

func plain(sql string) statement { return statement{sql: sql} }

// session is one database connection.
type session interface {
	// send queues statements. They travel with the next query or flush, to save round trips.
	send(statements ...statement)
	flush(ctx context.Context) error
	// query scans each row into dest and calls each.
	query(ctx context.Context, st statement, dest []any, each func() error) error
	// release gives the connection back, or closes it, which ends any transaction on it.
	release(reusable bool)
}

// purpose selects a connection's limits.
type purpose int

const (
	// forWriting connections are ended by the database if their holder stalls for 5 s.
	forWriting purpose = iota
	forReading
	// forMaintenance connections have no limits.
	forMaintenance
	// forPolling is one connection that no crowd of readers can take.
	forPolling
	purposes
)

// poolSizes lets three nodes fit PostgreSQL's default of 100 connections.
var poolSizes = [purposes]int{forWriting: 16, forReading: 8, forMaintenance: 2, forPolling: 1}

// syntax is where the databases spell one thing differently.
type syntax struct {
	// beginWrite starts at READ COMMITTED; beginSnapshot starts a consistent read.
	beginWrite, beginSnapshot string
	// now is the database's clock in microseconds, read when it is evaluated.
	now string
	// lockRow is a format of columns, table and condition. It reads the clock once it has the lock.
	lockRow   string
	forUpdate string
	// holdRow is a format of a table with its WHERE. It locks that row and gives no result to read. If there is
	// no such row it fails, by arithmetic, since no database has a plain way to do that.
	holdRow string
	// readOnly is 1 on a server that has stopped being the primary.
	readOnly string
	// lockSchema returns 1 once no other node is migrating. The lock ends with the connection.
	lockSchema string
	// countTables is a format that counts the tables of one name.
	countTables string
	// rewritesRows is set where a change writes the whole row anyway, and deleting and inserting is the faster way.
	rewritesRows bool
	// maxList bounds the values of one IN list.
	maxList int
}

// dialect is all that differs between the databases: connections, syntax, bulk writes and errors.
type dialect interface {
	connect(ctx context.Context, p purpose) (session, error)
	// reset closes the idle connections.
	reset()
	close()
	syntax() *syntax

	createTable(s *shape) []statement
	// useIndex names the table for a statement that must walk this index, whatever the statistics say.
	useIndex(s *shape, i *index) string
	in(column string, values vector) condition
	// atOrAfter compares a pair of columns with a pair of values.
	atOrAfter(first, second string, a, b int64) condition
	insert(b *batch, mode conflictMode) []statement
	deleteFrom(s *shape) string

	// contended reports whether err is a deadlock, a lock timeout or a failed holdRow, after which nothing has committed.
	contended(err error) bool
	// duplicate reports whether err is the refusal of a row whose primary key is taken.
	duplicate(err error) bool
	// misconfigured reports whether err is one that waiting does not cure, such as a wrong password.
	misconfigured(err error) bool
}

// conflictMode says what an insert does with a row whose key is taken.
type conflictMode int

const (
	failOnConflict conflictMode = iota
	replaceOnConflict
	skipOnConflict
)
