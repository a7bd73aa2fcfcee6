package faults

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// NoLimit lifts the limit of [Process.LimitFiles].
const NoLimit = unix.RLIM_INFINITY

// LimitFiles makes the process's writes fail past a size of file, much as on a disk that is full.
func (p *Process) LimitFiles(bytes uint64) {
	p.t.Helper()
	if err := unix.Prlimit(p.Pid(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: NoLimit}, nil); err != nil {
		p.t.Fatal(err)
	}
}

// PeakMemory is the most bytes that the process has had resident.
func (p *Process) PeakMemory() int64 {
	p.t.Helper()
	var kilobytes int64
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Pid()))
	if _, rest, _ := strings.Cut(string(status), "VmHWM:"); err == nil {
		_, err = fmt.Sscan(rest, &kilobytes)
	}
	if err != nil {
		p.t.Fatal(err)
	}
	return kilobytes << 10
}
