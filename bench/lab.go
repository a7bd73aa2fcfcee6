package main

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/orbit-tasks/orbit/internal/testdb"
)

// lab is the programs and database servers that all runs share.
type lab struct {
	dir, orbit string
	servers    map[testdb.Kind]*testdb.Server
}

// The servers keep their default durability, and get memory as any production server would.
// MySQL's dedicated log writer threads are off, which is its setting for machines with few cores.
var serverArgs = map[testdb.Kind][]string{
	postgres: {"-c", "shared_buffers=2GB", "-c", "max_wal_size=8GB"},
	mysql:    {"--innodb-buffer-pool-size=2G", "--innodb-redo-log-capacity=1G", "--innodb-log-writer-threads=OFF"},
}

func newLab(ctx context.Context) (*lab, error) {
	dir, err := os.MkdirTemp("", "orbit-bench-")
	if err != nil {
		return nil, err
	}
	l := &lab{dir: dir, orbit: filepath.Join(dir, "orbit"), servers: map[testdb.Kind]*testdb.Server{}}
	build := exec.CommandContext(ctx, "go", "build", "-o", l.orbit, "./cmd/orbit")
	build.Dir = ".."
	if output, err := build.CombinedOutput(); err != nil {
		l.close()
		return nil, fmt.Errorf("building orbit; run this in the bench directory: %w\n%s", err, output)
	}
	return l, nil
}

func (l *lab) close() {
	for _, server := range l.servers {
		server.Close()
	}
	_ = os.RemoveAll(l.dir)
}

// cleanup is what ends a run, last first.
type cleanup []func()

func (c *cleanup) add(step func()) { *c = append(*c, step) }

func (c *cleanup) close() {
	for i := range slices.Backward(*c) {
		(*c)[i]()
	}
}

// database returns an empty database. It is dropped afterwards, so that its upkeep falls on no other run.
func (l *lab) database(kind testdb.Kind, after *cleanup) (db testdb.DB, err error) {
	db.Kind = kind
	if db.Dir, err = os.MkdirTemp(l.dir, "run-"); err != nil {
		return db, err
	}
	if after.add(func() { _ = os.RemoveAll(db.Dir) }); kind == sqlite {
		return db, nil
	}
	if l.servers[kind] == nil {
		server, err := testdb.Start(kind, serverArgs[kind]...)
		if err != nil {
			return db, err
		}
		l.servers[kind] = server
	}
	db.URL, err = l.servers[kind].NewDatabase()
	address, _ := url.Parse(db.URL)
	drop := "DROP DATABASE " + address.Path[1:]
	if kind == postgres {
		drop += " WITH (FORCE)"
	}
	after.add(func() { _ = l.servers[kind].Exec(drop) })
	return db, err
}

// serve starts a program on a free port, which stands for PORT in its arguments, and waits until it listens.
func serve(ctx context.Context, after *cleanup, program string, args ...string) (address string, pid int, err error) {
	port, err := testdb.FreePort()
	if err != nil {
		return "", 0, err
	}
	command := exec.Command(program)
	for _, arg := range args {
		command.Args = append(command.Args, strings.ReplaceAll(arg, "PORT", strconv.Itoa(port)))
	}
	command.Env, command.SysProcAttr = append(os.Environ(), "ORBIT_ADMIN_TOKEN="+adminToken), &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := command.Start(); err != nil {
		return "", 0, err
	}
	after.add(func() {
		_ = command.Process.Signal(syscall.SIGTERM)
		_ = command.Wait()
	})
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	address = fmt.Sprint("127.0.0.1:", port)
	return address, command.Process.Pid, until(ctx, func() (bool, error) {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil, nil
	})
}

// cpuOfFamily is the CPU time of this process and all below it: nodes, databases and their children.
func cpuOfFamily() time.Duration { return cpuOf(os.Getpid()) }

func cpuOf(pid int) (total time.Duration) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0
	}
	// After the name come, as the 12th to 15th fields, its own ticks and those of children that have ended.
	for _, field := range strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))[11:15] {
		ticks, _ := strconv.Atoi(field)
		total += time.Duration(ticks) * 10 * time.Millisecond
	}
	for _, child := range childrenOf(pid) {
		total += cpuOf(child)
	}
	return total
}

func childrenOf(pid int) (children []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		for field := range strings.FieldsSeq(string(text)) {
			child, _ := strconv.Atoi(field)
			children = append(children, child)
		}
	}
	return children
}
