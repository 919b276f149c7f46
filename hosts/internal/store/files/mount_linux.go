package files

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

const lustreMagic = 0x0BD00BD0

// localLocks returns the mount option under which a lock on a network file system succeeds without reaching the server.
func localLocks(f *os.File) string {
	var fs unix.Statfs_t
	var st unix.Stat_t
	if unix.Fstatfs(int(f.Fd()), &fs) != nil || unix.Fstat(int(f.Fd()), &st) != nil ||
		!slices.Contains([]uint32{unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, lustreMagic}, uint32(fs.Type)) {
		return ""
	}
	mounts, _ := os.ReadFile("/proc/self/mountinfo")
	return localLockOption(string(mounts), fmt.Sprintf("%d:%d", unix.Major(st.Dev), unix.Minor(st.Dev)))
}

func localLockOption(mountinfo, device string) string {
	for line := range strings.Lines(mountinfo) {
		if fields := strings.Fields(line); len(fields) > 3 && fields[2] == device {
			for option := range strings.SplitSeq(fields[len(fields)-1], ",") {
				if slices.Contains([]string{"nolock", "local_lock=all", "local_lock=flock", "localflock", "nobrl"}, option) {
					return option
				}
			}
		}
	}
	return ""
}
