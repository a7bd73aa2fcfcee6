package testdb

import (
	"os"
	"syscall"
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
