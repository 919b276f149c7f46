package files

import (
	"fmt"
	"os"
	"os/user"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// kernelHolder names the process of this machine that holds a flock on a file, be it berth or not.
func kernelHolder(path string) string {
	var st unix.Stat_t
	if unix.Stat(path, &st) != nil {
		return ""
	}
	// A line of proc_locks(5) reads "1: FLOCK ADVISORY WRITE PID MAJOR:MINOR:INODE 0 EOF".
	// The device is not compared, since btrfs and overlayfs give stat another.
	locks, _ := os.ReadFile("/proc/locks")
	for line := range strings.Lines(string(locks)) {
		fields := strings.Fields(line)
		if len(fields) < 6 || fields[1] != "FLOCK" || !strings.HasSuffix(fields[5], fmt.Sprintf(":%d", st.Ino)) {
			continue
		}
		if pid, _ := strconv.Atoi(fields[4]); pid > 0 {
			return describeProcess(pid)
		}
	}
	return ""
}

func describeProcess(pid int) string {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return fmt.Sprintf("pid %d", pid)
	}
	facts := map[string]string{}
	for line := range strings.Lines(string(status)) {
		if fields := strings.Fields(line); len(fields) > 1 {
			facts[fields[0]] = fields[1]
		}
	}
	account := "uid " + facts["Uid:"]
	if u, err := user.LookupId(facts["Uid:"]); err == nil {
		account = u.Username
	}
	description := fmt.Sprintf("pid %d (%s) of %s", pid, facts["Name:"], account)
	if strings.EqualFold(facts["State:"], "T") {
		description += ", now stopped"
	}
	return description
}
