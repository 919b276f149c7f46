package files

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

const lustreMagic, zfsMagic = 0x0BD00BD0, 0x2FC12FC1

// mountOf fails on a file system where neither lock can keep two machines apart.
func mountOf(f *os.File) (mount, error) {
	var fs unix.Statfs_t
	if err := unix.Fstatfs(int(f.Fd()), &fs); err != nil {
		return mount{}, err
	}
	switch uint32(fs.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, zfsMagic,
		unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC, unix.CEPH_SUPER_MAGIC:
		return mount{sharesLocks: true}, nil
	case unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, lustreMagic:
		return mount{sharesLocks: true}, checkMount(f)
	case unix.FUSE_SUPER_MAGIC:
		if err := refresh(f); err != nil {
			return mount{}, fmt.Errorf("this kernel cannot ask FUSE for a file's true size: %w", err)
		}
		return mount{knowsFilesByName: true}, checkMount(f)
	}
	return mount{}, nil
}

// refresh drops the size that the kernel remembers, which on FUSE and NFS may predate another machine's write.
func refresh(f *os.File) error {
	var ignored unix.Statx_t
	return unix.Statx(int(f.Fd()), "", unix.AT_EMPTY_PATH|unix.AT_STATX_FORCE_SYNC, unix.STATX_BASIC_STATS, &ignored)
}

func checkMount(f *os.File) error {
	var st unix.Stat_t
	if err := unix.Fstat(int(f.Fd()), &st); err != nil {
		return err
	}
	mountinfo, _ := os.ReadFile("/proc/self/mountinfo")
	return checkMountInfo(string(mountinfo), fmt.Sprintf("%d:%d", unix.Major(st.Dev), unix.Minor(st.Dev)))
}

// localLockOptions make a lock on a network file system succeed without reaching its server. These file systems
// rely on that lock to bring their caches up to date, so a claim cannot stand in for it.
var localLockOptions = []string{"nolock", "local_lock=all", "local_lock=flock", "localflock", "nobrl"}

// cachingDrivers are the FUSE drivers that answer from a cache of their own, or rename by copying.
var cachingDrivers = []string{
	"sshfs", "rclone", "s3fs", "gcsfuse", "goofys", "geesefs", "mountpoint-s3", "blobfuse", "blobfuse2", "curlftpfs",
}

// checkMountInfo reads the format of proc_pid_mountinfo(5), whose lines end in the type, the source and the options.
func checkMountInfo(mountinfo, device string) error {
	for line := range strings.Lines(mountinfo) {
		fields := strings.Fields(line)
		if len(fields) < 10 || fields[2] != device {
			continue
		}
		last := len(fields) - 1
		kind := fields[last-2]
		source := fields[last-1]
		options := fields[last]
		for option := range strings.SplitSeq(options, ",") {
			if slices.Contains(localLockOptions, option) {
				return fmt.Errorf("its mount option %s keeps locks from other machines", option)
			}
		}
		// A driver gives its name as the subtype, or else at the start of the source.
		driver, hasSubtype := strings.CutPrefix(kind, "fuse.")
		if !hasSubtype {
			driver, _, _ = strings.Cut(source, "#")
		}
		if strings.HasPrefix(kind, "fuse") && slices.Contains(cachingDrivers, driver) {
			return fmt.Errorf("%s may hide what other machines have written", driver)
		}
	}
	return nil
}
