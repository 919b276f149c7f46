package machine

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/berth/berth/core/evidence"
	"github.com/berth/berth/core/ledger"
)

func line(path string) string {
	data, _ := os.ReadFile(path)
	return strings.TrimSpace(string(data))
}

// The places of some fields in statOf. See proc_pid_stat(5).
const (
	statState, statParent, statGroup, statSession = 0, 1, 2, 3
	statThreads, statStarted                      = 17, 19
)

// statOf is the fields that follow the command's name, which may itself hold spaces and brackets.
func statOf(pid int) []string {
	stat := line("/proc/" + strconv.Itoa(pid) + "/stat")
	return strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
}

// isZombie reports whether a process has ended. One whose first thread has ended before its others has not.
func isZombie(stat []string) bool { return stat[statState] == "Z" && stat[statThreads] == "1" }

// Sight tells what has a pid now. Only the kernel's own word counts as gone, since hidepid hides other users'
// processes.
func Sight(pid int) evidence.Sighting {
	s := evidence.Sighting{PID: pid}
	if pid <= 0 || pid > 1<<31-1 {
		return s
	}
	s.Gone = errors.Is(unix.Kill(pid, 0), unix.ESRCH)
	if s.Gone {
		return s
	}
	fields := statOf(pid)
	if self, _ := os.Readlink("/proc/self"); len(fields) <= statStarted || self != strconv.Itoa(os.Getpid()) {
		return s // hidden, or a /proc of another pid namespace
	}
	s.Gone = isZombie(fields)
	if !s.Gone {
		namespace, _ := os.Readlink("/proc/self/ns/pid")
		s.Seen = &ledger.Process{
			Host:      Named().Hostname,
			MachineID: machineID(),
			BootID:    line("/proc/sys/kernel/random/boot_id"),
			Namespace: namespace,
			Start:     fields[statStarted],
		}
	}
	return s
}

// machineID is a hash, because machine-id(5) asks that the id itself not be shared.
func machineID() string {
	sum := sha256.Sum256([]byte("berth " + line("/etc/machine-id")))
	return hex.EncodeToString(sum[:8])
}
