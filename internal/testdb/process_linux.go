package testdb

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// nobody is the user that servers run as when the tests run as root, which PostgreSQL refuses.
const nobody = 65534

// processSettings also ends a server if the test process dies without closing it.
func processSettings() *syscall.SysProcAttr {
	settings := &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if os.Getuid() == 0 {
		settings.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return settings
}

func giveAway(dir string) error {
	if os.Getuid() != 0 {
		return nil
	}
	return os.Chown(dir, nobody, nobody)
}

// killPostgres sends SIGKILL to the server and to each of its children, which leave its process group.
func (s *Server) killPostgres() {
	server := s.process.Process
	if server.Signal(syscall.SIGSTOP) != nil {
		return
	}
	// A stopped server starts no children and reaps none, so their ids stay theirs.
	awaitState(server.Pid, "TZ")
	children, _ := os.ReadFile(fmt.Sprintf("/proc/%[1]d/task/%[1]d/children", server.Pid))
	var killed []int
	for child := range strings.FieldsSeq(string(children)) {
		if pid, err := strconv.Atoi(child); err == nil && syscall.Kill(pid, syscall.SIGKILL) == nil {
			killed = append(killed, pid)
		}
	}
	for _, pid := range killed {
		awaitState(pid, "Z")
	}
	// The seventh line of the lock file names a shared memory segment, which would outlive the server.
	lock, _ := os.ReadFile(filepath.Join(s.DataDir(), "postmaster.pid"))
	if lines := strings.Split(string(lock), "\n"); len(lines) > 6 {
		var key, id int
		if _, err := fmt.Sscan(lines[6], &key, &id); err == nil {
			_, _ = unix.SysvShmCtl(id, unix.IPC_RMID, nil)
		}
	}
	_ = server.Kill()
}

// awaitState waits until a process is in one of the states, or gone.
func awaitState(pid int, states string) {
	for ; ; time.Sleep(time.Millisecond) {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		if _, rest, _ := strings.Cut(string(stat), ") "); err != nil || rest == "" || strings.Contains(states, rest[:1]) {
			return
		}
	}
}
