package machine

import (
	"errors"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/berth/berth/core/evidence"
	"github.com/berth/berth/core/ledger"
)

// Sight tells what has a pid now.
func Sight(pid int) evidence.Sighting {
	s := evidence.Sighting{PID: pid, Gone: pid > 0 && errors.Is(unix.Kill(pid, 0), unix.ESRCH)}
	boot, bootErr := unix.Sysctl("kern.bootsessionuuid")
	if info, err := unix.SysctlKinfoProc("kern.proc.pid", pid); pid > 0 && !s.Gone && err == nil && bootErr == nil {
		s.Seen = &ledger.Process{
			Host: Named().Hostname, BootID: boot, Start: strconv.FormatInt(info.Proc.P_starttime.Nano(), 10),
		}
	}
	return s
}
