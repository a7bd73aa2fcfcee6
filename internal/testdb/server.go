package testdb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	_ "github.com/go-sql-driver/mysql" // Registers "mysql".
	_ "github.com/jackc/pgx/v5/stdlib" // Registers "pgx".
)

// Server is a database server with default durability, in a directory that Close removes.
type Server struct {
	Kind Kind
	Port int
	// Dir holds the log, and the data under "data".
	Dir string
	// Args are added to the server's command line on each start.
	Args []string

	program   string
	process   *exec.Cmd
	exited    chan struct{}
	databases atomic.Int64
}

var programs = map[Kind]struct {
	name    string
	version *regexp.Regexp
	wanted  string
}{
	MySQL:    {"mysqld", regexp.MustCompile(`Ver (8\.4|9)\.`), "MySQL 8.4"},
	MariaDB:  {"mariadbd", regexp.MustCompile(`MariaDB`), "MariaDB"},
	Postgres: {"postgres", regexp.MustCompile(`\) (1[7-9]|[2-9]\d)`), "PostgreSQL 17 or later"},
}

var foundPrograms sync.Map

// findProgram returns the first server on PATH that is of the right product and version.
func findProgram(kind Kind) (string, error) {
	find, _ := foundPrograms.LoadOrStore(kind, sync.OnceValues(func() (string, error) { return searchPath(kind) }))
	return find.(func() (string, error))()
}

func searchPath(kind Kind) (string, error) {
	wanted := programs[kind]
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		path := filepath.Join(dir, wanted.name)
		if version, err := exec.CommandContext(context.Background(), path, "--version").Output(); err == nil && wanted.version.Match(version) {
			return path, nil
		}
	}
	return "", fmt.Errorf("tests on %s need its %s on PATH", wanted.wanted, wanted.name)
}

// Ports lie below the range that the system hands out by itself, so that one stays free while its
// server restarts.
const firstPort, portCount = 10_000, 22_000

var portStart, portsTried = rand.Int64N(portCount), atomic.Int64{}

// FreePort returns a loopback port that was free just now, and that it has not returned before.
func FreePort() (port int, err error) {
	for range 100 {
		port = firstPort + int((portStart+portsTried.Add(1))%portCount)
		var listener net.Listener
		if listener, err = net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port}); err == nil {
			return port, listener.Close()
		}
	}
	return 0, err
}

// Prepare makes a server's directory, with no data in it yet.
func Prepare(kind Kind, args ...string) (s *Server, err error) {
	s = &Server{Kind: kind, Args: args}
	if s.program, err = findProgram(kind); err != nil {
		return nil, err
	}
	if s.Dir, err = os.MkdirTemp("", "orbit-"+string(kind)+"-"); err != nil {
		return nil, err
	}
	return s, giveAway(s.Dir)
}

// Start initialises and starts a server.
func Start(kind Kind, args ...string) (*Server, error) {
	s, err := Prepare(kind, args...)
	if err != nil {
		return nil, err
	}
	if err = s.initialise(); err == nil {
		err = s.Resume()
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// DataDir is where the server keeps its data.
func (s *Server) DataDir() string { return filepath.Join(s.Dir, "data") }

// Command returns a command for one of the product's programs, run as the server is.
func (s *Server) Command(name string, args ...string) *exec.Cmd {
	path := filepath.Join(filepath.Dir(s.program), name)
	if _, err := os.Stat(path); err != nil {
		path = name
	}
	command := exec.CommandContext(context.Background(), path, args...)
	command.Dir, command.SysProcAttr = s.Dir, processSettings()
	return command
}

func (s *Server) initialise() error {
	command := map[Kind]*exec.Cmd{
		MySQL:    s.Command("mysqld", "--no-defaults", "--initialize-insecure", "--datadir="+s.DataDir(), "--innodb-flush-method=nosync"),
		MariaDB:  s.Command("mariadb-install-db", "--no-defaults", "--auth-root-authentication-method=normal", "--skip-test-db", "--datadir="+s.DataDir(), "--tmpdir="+s.Dir),
		Postgres: s.Command("initdb", "--username=root", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync", s.DataDir()),
	}[s.Kind]
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", command, err, output)
	}
	return nil
}

func (s *Server) arguments() []string {
	port := strconv.Itoa(s.Port)
	if s.Kind == Postgres {
		return append([]string{"-D", s.DataDir(), "-p", port, "-h", "127.0.0.1", "-k", "", "-c", "max_connections=500", "-c", "dynamic_shared_memory_type=mmap"}, s.Args...)
	}
	args := []string{
		"--no-defaults", "--datadir=" + s.DataDir(), "--port=" + port, "--bind-address=127.0.0.1",
		"--socket=" + filepath.Join(s.Dir, "socket"), "--tmpdir=" + s.Dir, "--max-connections=500", "--loose-mysqlx=OFF",
	}
	return append(args, s.Args...)
}

// Resume starts the server on its data and port, and waits until it answers.
func (s *Server) Resume() (err error) {
	if s.Port == 0 {
		if s.Port, err = FreePort(); err != nil {
			return err
		}
	}
	log, err := os.Create(filepath.Join(s.Dir, "log"))
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	process, exited := s.Command(filepath.Base(s.program), s.arguments()...), make(chan struct{})
	process.Stdout, process.Stderr = log, log
	if err := process.Start(); err != nil {
		return err
	}
	s.process, s.exited = process, exited
	go func() { _ = process.Wait(); close(exited) }()
	for deadline := time.After(3 * time.Minute); ; {
		if err = s.Exec("SELECT 1"); err == nil {
			return nil
		}
		select {
		case <-time.After(50 * time.Millisecond):
			continue
		case <-exited:
		case <-deadline:
		}
		output, _ := os.ReadFile(log.Name())
		return fmt.Errorf("%s did not start: %w\n%s", s.Kind, err, output)
	}
}

// Kill ends the server as a crash would. Resume starts it again.
func (s *Server) Kill() {
	if s.process == nil {
		return
	}
	if s.Kind == Postgres {
		s.killPostgres()
	} else {
		_ = s.process.Process.Kill()
	}
	<-s.exited
	s.process = nil
}

// Close kills the server and removes its data.
func (s *Server) Close() {
	s.Kill()
	_ = os.RemoveAll(s.Dir)
}

// URL is the address of one of the server's databases, as Orbit takes it.
func (s *Server) URL(database string) string {
	if s.Kind == Postgres {
		return fmt.Sprintf("postgres://root@127.0.0.1:%d/%s?sslmode=disable", s.Port, database)
	}
	return fmt.Sprintf("mysql://root@127.0.0.1:%d/%s", s.Port, database)
}

// Exec runs statements as the server's administrator.
func (s *Server) Exec(statements ...string) error {
	database := "mysql"
	if s.Kind == Postgres {
		database = "postgres"
	}
	db, err := Open(s.URL(database))
	if err != nil {
		return err
	}
	db.SetMaxOpenConns(1)
	for _, statement := range statements {
		if _, err = db.ExecContext(context.Background(), statement); err != nil {
			break
		}
	}
	return errors.Join(err, db.Close())
}

// NewDatabase makes an empty database and returns its URL.
func (s *Server) NewDatabase() (string, error) {
	name := fmt.Sprintf("test_%d", s.databases.Add(1))
	return s.URL(name), s.Exec("CREATE DATABASE " + name)
}

// Open returns a plain pool of connections for a URL of this package.
func Open(databaseURL string) (*sql.DB, error) {
	parsed, err := url.Parse(databaseURL)
	if err != nil {
		return nil, err
	}
	if parsed.Scheme == "postgres" {
		return sql.Open("pgx", databaseURL)
	}
	return sql.Open("mysql", fmt.Sprintf("%s@tcp(%s)%s?%s", parsed.User, parsed.Host, parsed.Path, parsed.RawQuery))
}
