package store

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

type postgres struct{ pools [purposes]*pgxpool.Pool }

const postgresNow = "(EXTRACT(EPOCH FROM clock_timestamp()) * 1000000)::bigint"

var postgresSyntax = syntax{
	beginWrite:    "BEGIN ISOLATION LEVEL READ COMMITTED",
	beginSnapshot: "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
	now:           postgresNow,
	lockRow:       "SELECT *, " + postgresNow + " FROM (SELECT %s FROM %s WHERE %s FOR UPDATE) AS locked",
	holdRow:       "SELECT 1 / COUNT(*) FROM (SELECT FROM %s FOR UPDATE) AS held /* fails if another node wrote first; Orbit then starts over */",
	forUpdate:     " FOR UPDATE",
	readOnly:      "pg_is_in_recovery()::int",
	lockSchema:    "SELECT 1::bigint FROM pg_advisory_lock(hashtext('orbit_schema'))",
	countTables:   "SELECT COUNT(to_regclass('%s'))",
	rewritesRows:  true,
	maxList:       10_000,
}

// PostgreSQL has no index hints, and a plan cached while a queue was empty would scan it once it is
// full. With these settings, the index that gives the ORDER BY is the only plan left. Before
// version 17 an index gives no order for a list of values, so sorting must stay on there.
const postgresSettings = `('enable_seqscan', 'off'), ('enable_bitmapscan', 'off'), ('jit', 'off'),
	('enable_sort', (current_setting('server_version_num')::int < 170000)::text),
	('enable_incremental_sort', 'off'), ('plan_cache_mode', 'force_generic_plan'),
	('default_toast_compression', (SELECT CASE WHEN 'lz4' = ANY(enumvals) THEN 'lz4' ELSE setting END FROM pg_settings WHERE name = 'default_toast_compression')),
	('synchronous_commit', CASE current_setting('synchronous_commit') WHEN 'off' THEN 'on' ELSE current_setting('synchronous_commit') END)`

const postgresWriterLimits = `, ('lock_timeout', '1s'), ('transaction_timeout', '5s'),
	('idle_in_transaction_session_timeout', '5s'), ('tcp_user_timeout', '5s')`

func openPostgres(databaseURL string, primary *primary) (*postgres, error) {
	d := &postgres{}
	for p, size := range poolSizes {
		config, err := pgxpool.ParseConfig(databaseURL)
		if err != nil {
			return nil, err
		}
		config.MaxConns = int32(size)
		config.PingTimeout = connectLimit
		if config.ConnConfig.ConnectTimeout == 0 {
			config.ConnConfig.ConnectTimeout = connectLimit
		}
		config.ConnConfig.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
		config.BeforeConnect = func(_ context.Context, config *pgx.ConnConfig) error {
			followPrimary(config, primary)
			forbidCancelRequests(config)
			return nil
		}
		settings := postgresSettings
		if purpose(p) == forWriting {
			settings += postgresWriterLimits
		}
		config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
			registerVectors(conn.TypeMap())
			_, err := conn.Exec(ctx, "SELECT set_config(name, value, false) FROM (VALUES "+settings+
				") AS wanted (name, value) WHERE current_setting(name, true) IS NOT NULL")
			return err
		}
		if d.pools[p], err = pgxpool.NewWithConfig(context.Background(), config); err != nil {
			return nil, err
		}
	}
	return d, nil
}

// followPrimary has a connection try the likeliest host first, and tell which one it reached.
func followPrimary(config *pgx.ConnConfig, primary *primary) {
	name := func(way *pgconn.FallbackConfig) string { return fmt.Sprint(way.Host, ":", way.Port) }
	ways := inOrder(primary, append([]*pgconn.FallbackConfig{{Host: config.Host, Port: config.Port, TLSConfig: config.TLSConfig}}, config.Fallbacks...), name)
	config.Host, config.Port, config.TLSConfig, config.Fallbacks = ways[0].Host, ways[0].Port, ways[0].TLSConfig, ways[1:]
	// The connection knows only its address, so the names are remembered as they resolve.
	names, lookup := map[string]string{}, config.LookupFunc
	config.LookupFunc = func(ctx context.Context, host string) ([]string, error) {
		addresses, err := lookup(ctx, host)
		for _, address := range addresses {
			names[address] = host
		}
		return addresses, err
	}
	config.AfterConnect = func(_ context.Context, conn *pgconn.PgConn) error {
		address, port, _ := net.SplitHostPort(conn.Conn().RemoteAddr().String())
		primary.reached(names[address] + ":" + port)
		return nil
	}
}

// forbidCancelRequests keeps pgx from dialling again to cancel a statement that it has given up on.
// Cancelling a COMMIT that waits for a standby would show its rows before they are replicated.
func forbidCancelRequests(config *pgx.ConnConfig) {
	var connected atomic.Bool
	dial, afterConnect := config.DialFunc, config.AfterConnect
	config.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		if connected.Load() {
			return nil, errors.ErrUnsupported
		}
		return dial(ctx, network, address)
	}
	config.AfterConnect = func(ctx context.Context, conn *pgconn.PgConn) error {
		connected.Store(true)
		return afterConnect(ctx, conn)
	}
}

func (d *postgres) reset() {
	for _, pool := range d.pools {
		pool.Reset()
	}
}

func (d *postgres) close() {
	for _, pool := range d.pools {
		pool.Close()
	}
}

func (*postgres) syntax() *syntax { return &postgresSyntax }

var postgresTypes = map[kind]string{numberKind: "bigint", nameKind: `text COLLATE "C"`, keyKind: "bytea", blobKind: "bytea"}

func (*postgres) createTable(s *shape) []statement {
	statements := []statement{
		plain(s.createStatement(postgresTypes, func(string) string { return "" }) + ")"),
		plain("COMMENT ON TABLE " + s.name + " IS " + quote(s.comment)),
	}
	for _, f := range s.fields {
		statements = append(statements, plain("COMMENT ON COLUMN "+s.name+"."+f.name+" IS "+quote(f.comment)))
	}
	for _, i := range s.indexes {
		// The predicate is always true, but only a statement that names the column proves it.
		// So no statement by primary key can be planned on this index.
		own := i.columns[0]
		if s.perQueue {
			own = i.columns[1]
		}
		statements = append(statements, plain(s.createIndex(&i)+" WHERE "+own+" IS NOT NULL"))
	}
	return statements
}

func (*postgres) useIndex(s *shape, _ *index) string { return s.name }

func (*postgres) deleteFrom(s *shape) string { return "DELETE FROM " + s.name }

func (*postgres) in(column string, values vector) condition {
	return condition{column + " = ANY(?)", []any{values}}
}

func (*postgres) atOrAfter(first, second string, a, b int64) condition {
	return rowAtOrAfter(first, second, a, b)
}

func rowAtOrAfter(first, second string, a, b int64) condition {
	return condition{"(" + first + ", " + second + ") >= (?, ?)", []any{a, b}}
}

var postgresArrays = map[kind]string{numberKind: "bigint[]", nameKind: "text[]", keyKind: "bytea[]", blobKind: "bytea[]"}

// insert sends one array for each column. COPY is no faster here, and no timeout ends a frozen one.
// A column with one value throughout is sent once: unnest pads it with nulls, which that value replaces.
func (*postgres) insert(b *batch, mode conflictMode) []statement {
	if b.len() == 1 {
		return []statement{{b.shape.insertInto() + "VALUES " + b.tuples(1) + b.shape.onConflict(mode), b.arguments(0, 1)}}
	}
	values, arrays, args := make([]string, len(b.columns)), make([]string, len(b.columns)), make([]any, len(b.columns))
	for i, column := range b.columns {
		f := b.shape.fields[i]
		array := "$" + strconv.Itoa(i+1) + "::" + postgresArrays[f.kind]
		values[i], arrays[i] = "COALESCE("+f.name+", (SELECT ("+array+")[1]))", "unnest("+array+") AS "+f.name
		// Keys differ, so some column always keeps its length.
		if args[i] = column; column.constant() {
			args[i] = column.slice(0, 1)
		}
	}
	return []statement{{b.shape.insertInto() + "SELECT " + strings.Join(values, ", ") + " FROM (SELECT " + strings.Join(arrays, ", ") + ") AS given" + b.shape.onConflict(mode), args}}
}

func postgresCode(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	}
	return ""
}

func (*postgres) contended(err error) bool {
	code := postgresCode(err)
	return code == "55P03" || code == "40P01" || code == "40001" || code == "22012"
}

func (*postgres) duplicate(err error) bool { return postgresCode(err) == "23505" }

// misconfigured covers the classes for authorization, a missing database or schema, and access rules.
func (*postgres) misconfigured(err error) bool {
	class := fmt.Sprintf("%.2s", postgresCode(err))
	return class == "28" || class == "3D" || class == "3F" || class == "42"
}

func (d *postgres) connect(ctx context.Context, p purpose) (session, error) {
	conn, err := d.pools[p].Acquire(ctx)
	if err != nil {
		return nil, err
	}
	return &postgresSession{conn: conn}, nil
}

type postgresSession struct {
	conn   *pgxpool.Conn
	queued pgx.Batch
}

func (s *postgresSession) send(statements ...statement) {
	for _, st := range statements {
		s.queued.Queue(numberPlaceholders(st), st.args...)
	}
}

// numbered remembers numberPlaceholders. Lists are arrays here, so there are few statements.
var numbered sync.Map

func numberPlaceholders(st statement) string {
	if len(st.args) == 0 {
		return st.sql
	} else if sql, known := numbered.Load(st.sql); known {
		return sql.(string)
	}
	parts := strings.Split(st.sql, "?")
	sql := append(make([]byte, 0, len(st.sql)+2*len(parts)), parts[0]...)
	for i, part := range parts[1:] {
		sql = append(strconv.AppendInt(append(sql, '$'), int64(i+1), 10), part...)
	}
	numbered.Store(st.sql, string(sql))
	return string(sql)
}

func (s *postgresSession) flush(ctx context.Context) error {
	queued := s.queued
	s.queued = pgx.Batch{}
	return s.conn.SendBatch(ctx, &queued).Close()
}

func (s *postgresSession) query(ctx context.Context, st statement, dest []any, each func() error) error {
	s.queued.Queue(numberPlaceholders(st), st.args...).Query(func(rows pgx.Rows) error {
		_, err := pgx.ForEachRow(rows, dest, each)
		return err
	})
	return s.flush(ctx)
}

func (s *postgresSession) release(reusable bool) {
	if !reusable {
		_ = s.conn.Conn().PgConn().Conn().Close()
		_ = s.conn.Conn().Close(context.Background())
	}
	s.conn.Release()
}
