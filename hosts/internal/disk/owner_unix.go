//go:build unix

package disk

import (
	"io/fs"
	"os"
	"syscall"
)

// Adopt gives a file the owner, group and mode of a model, as far as it may:
// only root can give a file away, and only a member can give it to a group.
func Adopt(f *os.File, model fs.FileInfo, mode fs.FileMode) {
	if st, ok := model.Sys().(*syscall.Stat_t); ok && f.Chown(int(st.Uid), int(st.Gid)) != nil {
		_ = f.Chown(-1, int(st.Gid))
	}
	_ = f.Chmod(mode)
}
