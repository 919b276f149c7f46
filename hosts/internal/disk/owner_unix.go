//go:build unix

package disk

import (
	"io/fs"
	"os"
	"syscall"
)

// adopt does what it may: only root can give a file away, and only a member can give it to a group.
func adopt(f *os.File, model fs.FileInfo, mode fs.FileMode) {
	if st, ok := model.Sys().(*syscall.Stat_t); ok && f.Chown(int(st.Uid), int(st.Gid)) != nil {
		_ = f.Chown(-1, int(st.Gid))
	}
	_ = f.Chmod(mode)
}
