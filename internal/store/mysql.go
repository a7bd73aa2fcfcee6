package store

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
)

// mySQL serves MariaDB too.
type mySQL struct{ pools [purposes]*sql.DB }

// NOW() would be read before a lock wait.
const mysqlNow = "CAST(UNIX_TIMESTAMP(SYSDATE(6)) * 1000000 AS SIGNED)"

var mysqlSyntax = syntax{
	beginWrite:    "BEGIN",
	beginSnapshot: "START TRANSACTION READ ONLY",
	now:           mysqlNow,
	lockRow:       "SELECT %s, " + mysqlNow + " FROM %s WHERE %s FOR UPDATE",
	holdRow:       "SELECT 9223372036854775807 + (1 - COUNT(*)) INTO @held FROM %s FOR UPDATE",
	forUpdate:     " FOR UPDATE",
	readOnly:      "CONCAT(@@read_only) NOT IN ('0', 'OFF')",
	lockSchema:    "SELECT COALESCE(GET_LOCK(LEFT(CONCAT('orbit.', DATABASE()), 64), 60), 0)",
	countTables:   "SELECT COUNT(*) FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = '%s'",
	maxList:       2000,
}

// MySQLConfig returns the driver's settings for a mysql:// URL. Its query may hold any of the
// driver's options, such as tls=true. Addr is the URL's comma-separated list of hosts.
func MySQLConfig(parsed *url.URL) (*mysql.Config, error) {
	config, err := mysql.ParseDSN("/?" + parsed.RawQuery)
	if err != nil {
		return nil, fmt.Errorf("options of the database URL: %w", err)
	}
	config.User, config.Addr, config.DBName = parsed.User.Username(), parsed.Host, strings.TrimPrefix(parsed.Path, "/")
	config.Passwd, _ = parsed.User.Password()
	if config.DBName == "" {
		return nil, errors.New("the database URL names no database; write it like mysql://user:pass@host:3306/orbit")
	}
	// The driver derives the name to verify from the address, which was not known when it parsed the options.
	config.TLS = nil
	config.Timeout = cmp.Or(config.Timeout, connectLimit)
	config.Logger = &mysql.NopLogger{}
	return config, nil
}

func openMySQL(parsed *url.URL, primary *primary) (*mySQL, error) {
	base, err := MySQLConfig(parsed)
	if err != nil {
		return nil, err
	}
	base.InterpolateParams, base.MultiStatements, base.RejectReadOnly = true, true, true
	d := &mySQL{}
	for p, size := range poolSizes {
		connector := &writableHost{primary: primary, isolation: "REPEATABLE READ", limit: base.Timeout}
		settings := map[string]string{"time_zone": "'+00:00'", "sql_mode": "'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION'", "autocommit": "1"}
		if purpose(p) == forWriting {
			connector.isolation = "READ COMMITTED"
			maps.Copy(settings, map[string]string{"innodb_lock_wait_timeout": "1", "wait_timeout": "5", "net_write_timeout": "5", "net_read_timeout": "5"})
		}
		maps.Copy(settings, base.Params)
		for host := range strings.SplitSeq(base.Addr, ",") {
			config := base.Clone()
			config.Addr, config.Params = host, settings
			next, err := mysql.NewConnector(config)
			if err != nil {
				return nil, err
			}
			connector.hosts = append(connector.hosts, mysqlHost{next, host})
		}
		d.pools[p] = sql.OpenDB(connector)
		d.pools[p].SetMaxOpenConns(size)
		d.pools[p].SetMaxIdleConns(size)
	}
	// The server drops a writer after 5 idle seconds; do not hand one out that is about to go.
	d.pools[forWriting].SetConnMaxIdleTime(3 * time.Second)
	return d, nil
}

// writableHost connects to whichever host is the primary.
type writableHost struct {
	primary   *primary
	hosts     []mysqlHost
	isolation string
	limit     time.Duration
}

type mysqlHost struct {
	driver.Connector
	address string
}

func (c *writableHost) Driver() driver.Driver { return c.hosts[0].Driver() }

func (c *writableHost) Connect(ctx context.Context) (driver.Conn, error) {
	var failures []error
	for _, host := range inOrder(c.primary, c.hosts, func(host mysqlHost) string { return host.address }) {
		conn, err := c.try(ctx, host)
		if err == nil {
			c.primary.reached(host.address)
			return conn, nil
		}
		failures = append(failures, err)
	}
	return nil, errors.Join(failures...)
}

func (c *writableHost) try(ctx context.Context, host driver.Connector) (driver.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, c.limit)
	defer cancel()
	conn, err := host.Connect(ctx)
	if err != nil {
		return nil, err
	}
	if err := c.prepare(ctx, conn); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

func (c *writableHost) prepare(ctx context.Context, conn driver.Conn) error {
	rows, err := conn.(driver.QueryerContext).QueryContext(ctx, "SET SESSION TRANSACTION ISOLATION LEVEL "+c.isolation+"; SELECT 1 FROM DUAL WHERE NOT ("+mysqlSyntax.readOnly+")", nil)
	if err != nil {
		return err
	}
	if rows.Next(make([]driver.Value, 1)) != nil {
		err = errors.New("the server is read-only")
	}
	return errors.Join(err, rows.Close())
}

func (d *mySQL) reset() {
	for p, pool := range d.pools {
		pool.SetMaxIdleConns(0)
		pool.SetMaxIdleConns(poolSizes[p])
	}
}

func (d *mySQL) close() {
	for _, pool := range d.pools {
		_ = pool.Close()
	}
}

func (*mySQL) syntax() *syntax { return &mysqlSyntax }

var mysqlTypes = map[kind]string{
	numberKind: "BIGINT DEFAULT 0", nameKind: "VARBINARY(255) DEFAULT ''", keyKind: "VARBINARY(255) DEFAULT ''", blobKind: "MEDIUMBLOB DEFAULT ('')",
}

func (*mySQL) createTable(s *shape) []statement {
	parts := []string{s.createStatement(mysqlTypes, func(comment string) string { return " COMMENT " + quote(comment) })}
	for _, i := range s.indexes {
		parts = append(parts, fmt.Sprintf("  KEY %s (%s)", s.indexName(&i), strings.Join(i.columns, ", ")))
	}
	return []statement{plain(strings.Join(parts, ",\n") + "\n) ENGINE = InnoDB ROW_FORMAT = DYNAMIC COMMENT = " + quote(s.comment))}
}

func (*mySQL) useIndex(s *shape, i *index) string {
	if i.name == "" {
		return s.name + " FORCE INDEX (PRIMARY)"
	}
	return s.name + " FORCE INDEX (" + s.indexName(i) + ")"
}

// deleteFrom uses the form that takes an index hint: a scan would wait for other queues' rows.
func (d *mySQL) deleteFrom(s *shape) string {
	return "DELETE " + s.name + " FROM " + d.useIndex(s, &s.primary)
}

func (*mySQL) in(column string, values vector) condition { return inList(column, values, values.len()) }

// inList repeats the last value to make a list of the given length.
func inList(column string, values vector, length int) condition {
	args := make([]any, length)
	for i := range args {
		args[i] = values.at(min(i, values.len()-1))
	}
	return condition{column + " IN (" + placeholders(length) + ")", args}
}

// atOrAfter avoids a row comparison, for which MySQL finds no range.
func (*mySQL) atOrAfter(first, second string, a, b int64) condition {
	return condition{"(" + first + " > ? OR " + first + " = ? AND " + second + " >= ?)", []any{a, a, b}}
}

// insert leaves the columns that are empty throughout to their defaults. Parsing values is much of the server's work.
func (*mySQL) insert(b *batch, mode conflictMode) []statement {
	given := &batch{shape: &shape{name: b.shape.name}}
	for i, column := range b.columns {
		if i < b.shape.keyLength || !column.empty() {
			given.columns, given.shape.fields = append(given.columns, column), append(given.shape.fields, b.shape.fields[i])
		}
	}
	values, args := given.tuples(b.len()), given.arguments(0, b.len())
	switch key := b.shape.fields[0].name; mode {
	case replaceOnConflict:
		values += " ON DUPLICATE KEY UPDATE " + b.shape.assignments("@ = VALUES(@)")
	case skipOnConflict:
		values += " ON DUPLICATE KEY UPDATE " + key + " = " + key
	}
	return []statement{{given.shape.insertInto() + "VALUES " + values, args}}
}

func isMySQLError(err error, numbers ...uint16) bool {
	refusal, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && slices.Contains(numbers, refusal.Number)
}

// contended covers a lock wait timeout, a deadlock, MariaDB's "record has changed" and an overflow.
func (*mySQL) contended(err error) bool { return isMySQLError(err, 1205, 1213, 1020, 1690) }

func (*mySQL) duplicate(err error) bool { return isMySQLError(err, 1062) }

// misconfigured covers denied access, an unknown database and an unknown setting.
func (*mySQL) misconfigured(err error) bool {
	return isMySQLError(err, 1044, 1045, 1049, 1130, 1142, 1193, 1698)
}

func (d *mySQL) connect(ctx context.Context, p purpose) (session, error) {
	conn, err := d.pools[p].Conn(ctx)
	if err != nil {
		return nil, err
	}
	return &mysqlSession{conn: conn}, nil
}

type mysqlSession struct {
	conn   *sql.Conn
	queued []statement
}

func (s *mysqlSession) send(statements ...statement) { s.queued = append(s.queued, statements...) }

// packet sends all but the last packet of the queued statements, and returns that one. Escaping can
// double a packet's values, and MariaDB refuses one above 16 MiB.
func (s *mysqlSession) packet(ctx context.Context) (text string, args []any, err error) {
	queued := s.queued
	s.queued = nil
	var texts []string
	size := 0
	for _, st := range queued {
		bytes := st.size()
		if size += bytes; size > maxStatementBytes && len(texts) > 0 {
			if _, err := s.conn.ExecContext(ctx, strings.Join(texts, ";"), args...); err != nil {
				return "", nil, err
			}
			texts, args, size = nil, nil, bytes
		}
		texts, args = append(texts, st.sql), append(args, st.args...)
	}
	return strings.Join(texts, ";"), args, nil
}

func (st statement) size() int {
	size := len(st.sql) + 20*len(st.args)
	for _, arg := range st.args {
		if bytes, ok := arg.([]byte); ok {
			size += len(bytes)
		}
	}
	return size
}

func (s *mysqlSession) flush(ctx context.Context) error {
	text, args, err := s.packet(ctx)
	if err == nil {
		_, err = s.conn.ExecContext(ctx, text, args...)
	}
	return err
}

func (s *mysqlSession) query(ctx context.Context, st statement, dest []any, each func() error) error {
	s.send(st)
	text, args, err := s.packet(ctx)
	if err != nil {
		return err
	}
	rows, err := s.conn.QueryContext(ctx, text, args...)
	if err != nil {
		return err
	}
	return scanRows(rows, dest, each)
}

func (s *mysqlSession) release(reusable bool) { releaseConn(s.conn, reusable) }
