//go:build unix && !linux

package files

import "os"

// localLocks cannot see mount options here. On macOS a mount with nolocks fails the lock itself.
func localLocks(*os.File) string { return "" }
